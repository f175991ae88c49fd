"""A series that is forecast: its grid, its seasons and its backtest."""
