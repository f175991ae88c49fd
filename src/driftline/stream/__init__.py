"""A table through models: column roles, the clock, late labels, checkpoints and scores."""
