"""Sizes past which input is refused at once. docs/limits.md gives the reasons."""

SMALLEST, LARGEST = 1e-50, 1e50  # a column's root mean square, a scale; their fourth powers must be floats
SHORT_SIDE = 10_000  # the lesser of rows and columns: the decomposition is cubic in it
CELLS = 500_000_000  # numbers in any one array that the library builds (4 GB)
LEVELS = 100_000  # of one categorical column
DENSE_LEVELS = 2_000  # of a category that the exact engine, or the report's section on shrinkage, decomposes
COUPLED = 5_000  # independent columns beside the largest category, where several scales vary: each point is cubic in it
SCALES = 100  # learned at once
VERIFY_COLUMNS = 5_000  # NUTS and ArviZ work coefficient by coefficient
WORKBOOK_BYTES = 1_000_000_000  # unpacked; a workbook cannot be streamed
LINE_CHARACTERS = 50_000_000  # one line of a text file
FORMULA_CHARACTERS, FORMULA_DEPTH = 100_000, 50
TRIAL_COLUMNS = 500  # up to which the report fits a remedy before it offers it
TRIAL_SCALES = 20  # likewise, for a remedy that adds smooths; past it, Student-t noise is not offered
