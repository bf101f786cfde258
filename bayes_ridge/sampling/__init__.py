"""PyMC models of the posterior, their mode, NUTS on them, and draws in the form that ArviZ reads."""
