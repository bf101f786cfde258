"""The public functions and their labelled results: validation, names and storage."""
