"""Formulas as data: their syntax, their terms, and the only functions that they can call. Nothing is ever run."""
