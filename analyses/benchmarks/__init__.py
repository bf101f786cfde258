"""Timings beside other libraries, as ratios within one run."""
