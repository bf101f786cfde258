"""The report: one self-contained HTML page whose sentences are computed from the numbers."""
