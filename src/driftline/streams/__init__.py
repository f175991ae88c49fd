"""Series without tables: the clock, lags, waiting labels, scores and fleets."""
