"""The member that runs the networks of `Regressor` on a series' own lags."""
