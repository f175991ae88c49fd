"""One series of `driftline predict`, `run_table` or `Stream`."""
