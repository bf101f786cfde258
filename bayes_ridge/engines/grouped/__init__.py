"""The engine for several scales that vary apart: importance sampling on Sobol points, with w integrated out."""
