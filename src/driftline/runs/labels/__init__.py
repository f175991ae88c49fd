"""Targets in a table of their own, and the record of what became of each label."""
