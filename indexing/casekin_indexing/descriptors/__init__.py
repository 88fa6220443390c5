"""Functions from an outlined slice to a vector or a series, one to a file."""
