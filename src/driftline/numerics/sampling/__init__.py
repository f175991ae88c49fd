"""Random numbers and resampling."""
