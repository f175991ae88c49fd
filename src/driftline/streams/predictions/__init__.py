"""One series of `driftline predict`."""
