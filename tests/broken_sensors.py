"""Sensors that are sound, and ways for one to break. Benchmarks use them too."""

import numpy as np
from scipy.signal import lfilter

ONSET = 1000


def smooth(generator, shape, correlation):
    """Columns of unit variance."""
    gain = np.sqrt(1 - correlation**2)
    return lfilter([gain], [1, -correlation], generator.normal(size=shape), axis=0)


def plant(seed, rows, smoothness=0.0, width=6):
    """Sensors of about 50 ± 5, which two hidden causes move together."""
    generator = np.random.default_rng(seed)
    angles = np.linspace(0, np.pi, width, endpoint=False)
    causes = smooth(generator, (rows, 2), smoothness) @ [np.cos(angles), np.sin(angles)]
    return 50 + 5 * (causes + 0.1 * generator.normal(size=(rows, width)))


FAULTS = {
    "freezes": lambda values: np.full_like(values, values[0]),
    "reads 0": np.zeros_like,
    "goes missing": lambda values: np.full_like(values, np.nan),
    "times 100": lambda values: 100 * values,
    "times 0.001": lambda values: values / 1000,
    "shifts by half a deviation": lambda values: values + 2.5,
    "runs backwards": lambda values: 100 - values,
}


def broken(fault, seed, smoothness=0.0):
    """The first sensor is at fault for 200 rows from `ONSET`."""
    features = plant(seed, ONSET + 400, smoothness)
    features[ONSET : ONSET + 200, 0] = FAULTS[fault](features[ONSET : ONSET + 200, 0])
    return features


def _gappy(seed, rows):
    features = plant(seed, rows)
    return np.where(np.random.default_rng([seed, 1]).random(features.shape) < 0.1, np.nan, features)


def _flags_and_clocks(seed, rows):
    hours = np.arange(rows)
    flags = smooth(np.random.default_rng(seed), (rows, 3), 0.95) > [0, 1, 2]
    return np.column_stack([flags, hours, hours % 24, hours // 24 % 7, np.sin(hours / 1400)])


STEADY = {
    "related": plant,
    "smooth": lambda seed, rows: plant(seed, rows, 0.98),
    "independent and smooth": lambda seed, rows: smooth(
        np.random.default_rng(seed), (rows, 6), 0.98
    ),
    "50 columns": lambda seed, rows: plant(seed, rows, 0.5, 50),
    "heavy-tailed": lambda seed, rows: np.random.default_rng(seed).standard_t(3, (rows, 6)),
    "skewed": lambda seed, rows: np.exp(smooth(np.random.default_rng(seed), (rows, 6), 0.9)),
    "coarsely rounded": lambda seed, rows: np.round(plant(seed, rows, 0.98) / 2),
    "a tenth missing": _gappy,
    "flags and clocks": _flags_and_clocks,
}
