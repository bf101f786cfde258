"""Ridge at a given λ, on arrays: the decomposition, leverages, refinement, and what a penalty does."""
