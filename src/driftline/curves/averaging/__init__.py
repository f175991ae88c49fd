"""The averages that drive the order parameters."""
