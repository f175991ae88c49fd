"""Learning curves for batches of correlated examples."""
