import numpy as np
import pytest
from stream_support import plant, predict, saved

from driftline.runs.audit import Audit

ROWS = 300
A, B, NOISE = np.random.default_rng(0).normal(size=(3, ROWS))
Y = 20 + A + B + 0.1 * NOISE
SPARSE = np.where(np.arange(ROWS) % 10 == 0, Y, np.nan)


def warnings(targets, keys=None, **features):
    audit = Audit("y")
    keys = np.zeros(len(targets), int) if keys is None else keys
    for part in np.array_split(np.arange(len(targets)), 7):
        audit.watch(keys[part], targets[part], {name: v[part] for name, v in features.items()})
    return audit.warnings()


def with_value(values, value, rows=(7, 90, 200)):
    values = values.copy()
    values[list(rows)] = value
    return values


@pytest.mark.parametrize(
    ("targets", "features", "words"),
    [
        (Y, {"copy": Y}, "'copy' gives the target away"),
        (Y, {"fahrenheit": np.round(1.8 * Y + 32, 1)}, "'fahrenheit' gives"),
        (Y, {"power": np.exp(Y)}, "'power' gives"),
        (Y, {"part": B, "rest": Y - B}, "'part' and 'rest' together give"),
        (Y, {"id": np.arange(ROWS) + 5.0}, "'id' counts the rows"),
        (SPARSE, {"lab": np.where(np.isnan(SPARSE), np.nan, B)}, "'lab' is present only"),
        (Y, {"b": with_value(B, -999)}, "pass `missing=-999`"),
        (Y, {"b": with_value(B, 9999, [3])}, "pass `missing=9999`"),
        (with_value(Y, -200), {}, "-200 in 'y'"),
        (Y, {"tag": np.array([f"t{i}" for i in range(ROWS)], object)}, "more than 64 categories"),
    ],
)
def test_each_kind_of_self_deception_is_named(targets, features, words):
    (warning,) = warnings(targets, a=A, **features)
    assert words in warning


def test_a_counter_within_each_series_is_found():
    (warning,) = warnings(Y, keys=np.arange(ROWS) % 3, step=np.arange(ROWS) // 3 * 1.0)
    assert "'step' counts the rows" in warning


@pytest.mark.parametrize(
    ("targets", "features"),
    [
        (Y, {"b": B}),
        (SPARSE, {"b": B}),
        (np.cumsum(1 + Y), {"yesterday": np.cumsum(1 + Y) - Y}),
        (Y, {"flag": (B > 2).astype(float), "hour": np.arange(ROWS) % 24.0}),
        (Y, {"pressure": np.round(1010 + 4 * B).clip(999)}),
        (Y, {"rain": np.maximum(B, 0), "constant": np.ones(ROWS), "void": np.full(ROWS, np.nan)}),
        (np.ones(ROWS), {"b": B}),
        (np.full(ROWS, np.nan), {"b": B}),
    ],
)
def test_ordinary_columns_raise_no_warning(targets, features):
    assert warnings(targets, a=A, **features) == []


def test_an_outage_of_every_column_accuses_none():
    out = np.where(np.arange(ROWS) % 10 == 0, np.nan, 0.0)
    assert warnings(Y + out, a=A + out, b=B + out) == []


@pytest.mark.parametrize(("option", "bound"), [("--min", 10), ("--max", 12)])
def test_targets_beyond_a_bound_are_pointed_out(tmp_path, option, bound):
    source = saved(plant(), tmp_path / "in.csv")
    (warning,) = predict(source, "--time", "when", option, bound).summary["warnings"]
    assert f"beyond {option} {bound}," in warning
