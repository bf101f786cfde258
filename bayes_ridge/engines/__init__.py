"""The ways to integrate a model's scales out. `interface.py` is all that the rest of the package knows of them."""
