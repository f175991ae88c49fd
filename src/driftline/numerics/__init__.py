"""Random numbers, vector mathematics, resampling and distributions."""
