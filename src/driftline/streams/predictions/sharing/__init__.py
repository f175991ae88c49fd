"""What the series of `predict` learn from each other."""
