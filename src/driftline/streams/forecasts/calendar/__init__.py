"""A forecast's calendar: its grid, the steps that are closed, and the days that differ."""
