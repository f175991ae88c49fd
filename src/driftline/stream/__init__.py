"""Only a path that release 0.1's pickles of `RiverRegressor` name. They do not load without it.

The fixture `river-regressor.pickle` is one. Nothing imports this package; the code is in `streams`.
"""
