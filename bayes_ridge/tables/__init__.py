"""From files and data frames to a numeric design."""
