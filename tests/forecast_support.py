"""A shop's daily demand, and `driftline forecast` run on it."""

import numpy as np
import pandas as pd
from stream_support import driftline, saved

TIME = ("--time", "day")
INPUTS = ("--features", "price,offer")


def demand(rows=80, *, future=0, seed=0, freq="D", start="2024-01-15"):
    """The last `future` rows come on top of `rows`, and have no target."""
    rng = np.random.default_rng(seed)
    count = rows + future
    noise, price, offer = rng.normal(size=(count, 3)).T
    y = 50 + 5 * np.sin(2 * np.pi * np.arange(count) / 7) - 4 * price + 3 * (offer > 1) + noise / 2
    return pd.DataFrame(
        {
            "day": pd.date_range(start, periods=count, freq=freq),
            "y": np.where(np.arange(count) < rows, y.round(2), np.nan),
            "price": price.round(2),
            "offer": np.where(offer > 1, "coupon", "plain"),
        }
    )


def shops(keys=("a", "b", "c"), rows=40, **options):
    parts = [demand(rows, seed=seed, **options).assign(shop=key) for seed, key in enumerate(keys)]
    return pd.concat(parts).sort_values("day", kind="stable").reset_index(drop=True)


def forecast(frame, *options, status=0):
    """Five steps ahead unless the options say otherwise, from a file in the current folder."""
    source = frame if isinstance(frame, str) else saved(frame, "in.csv")
    fixed = ("--target", "y", "--horizon", 5, "--effort", "fast", "--json")
    outcome = driftline("forecast", source, *fixed, *options)
    assert outcome.status == status, outcome.err
    return outcome


def steps(frame, *options):
    return pd.DataFrame(forecast(frame, *options).summary["forecast"])
