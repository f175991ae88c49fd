"""Series without tables: the clock, lags, the event log, scores and fleets."""
