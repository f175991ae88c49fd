"""Rows gathered by their step, and reduced to one: `long`, `aggregate` and `gaps`."""
