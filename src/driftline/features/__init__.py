"""From names to columns; lags and calendar terms; online scaling."""
