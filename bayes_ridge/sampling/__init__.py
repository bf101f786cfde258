"""The model in coordinates where it is round, its mode by `find_MAP`, and NUTS on it."""
