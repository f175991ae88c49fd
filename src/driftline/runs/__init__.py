"""A table through a stream: intake, resuming, output and summaries."""
