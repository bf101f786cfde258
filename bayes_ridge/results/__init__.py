"""What users get from a fit, written once for any engine."""
