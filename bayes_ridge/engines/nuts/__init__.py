"""The engine for noise that is not Normal, equal and independent: NUTS on the PyMC model."""
