"""A run's forecasts: gathered from its series, rolled up, and handed over as a frame."""
