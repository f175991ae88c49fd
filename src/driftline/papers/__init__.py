"""The papers' experiments, and a verdict on each of their claims."""
