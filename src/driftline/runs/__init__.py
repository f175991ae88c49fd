"""Rows through the series, from a table or a program: intake, resuming, output and summaries."""
