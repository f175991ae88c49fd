"""Many series in one state."""
