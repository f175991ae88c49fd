import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from driftline.cli.app import app
from driftline.curves import estimate_similarity

RANDOM = np.random.default_rng(0)
GROUPS = np.repeat(np.arange(40), 5)
ROWS = (50 + RANDOM.normal(size=(40, 3))[GROUPS] + RANDOM.normal(size=(200, 3))).round(4)


def plan(options, *paths):
    arguments = ["plan", "--rule", "hebb", "--error", "0.05", *options.split(), *map(str, paths)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture
def table(tmp_path):
    lines = ["id,site,a,b,c,note", ",,1,2,3,no site"]
    for place, (group, row) in enumerate(zip(GROUPS, ROWS, strict=True)):
        lines.append(",".join(map(str, [place, f"s{group}", *row, "ok"])))
    (tmp_path / "rows.csv").write_text("\n".join(lines) + "\n")
    return tmp_path / "rows.csv"


@pytest.mark.parametrize(("similarity", "limit"), [(0.6, "13"), (0, "none")])
def test_the_limit_is_a_size_or_none(similarity, limit):
    assert f"stops paying: {limit} " in plan(f"--similarity {similarity} --dimension 99").stdout


def test_rows_on_standard_output_leave_the_summary_to_standard_error():
    result = plan("--similarity 0.6 --dimension 100 --batch 1,64 --max-steps 1000 --out -")
    assert result.stdout.splitlines()[:2] == ["batch,steps,examples,cost", "1,,,"]
    assert "does not reach the target" in result.stderr


@pytest.mark.parametrize("european", [False, True])
def test_the_similarity_comes_from_grouped_rows(table, european):
    if european:
        table.write_text(table.read_text().replace(",", ";").replace(".", ","), encoding="utf-16")
    summary = json.loads(plan("--group site --ignore id --json --data", table).stdout)
    assert summary["similarity"] == pytest.approx(estimate_similarity(ROWS, GROUPS).similarity)
    assert (summary["dimension"], summary["data"]["rows"]) == (3, 200)


def test_the_summary_says_what_was_read_and_assumed(table):
    printed = plan("--group site --features a,b --data", table).stdout
    for phrase in (
        "Inputs: a, b.",
        "Not used: id, c, note.",
        "having no group: 1.",
        "within a group",
        "between groups",
        "Gaussian inputs and a linear teacher",
    ):
        assert phrase in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--data", "needs --group"),
        ("--group site --similarity 0.5 --data", "takes the place of --similarity"),
        ("--group sit --data", "did you mean 'site'"),
        ("--group site --features note --data", "row 1, column 'note'"),
        ("--group site --label a --data", "column 'a' must hold two classes, but has"),
        ("--group site --label note --drift 0.1 --data", "needs a known teacher"),
        ("--rate quick --data", "must be a number or best"),
        ("--similarity 0.5 --out", "give --similarity and --dimension"),
    ],
)
def test_a_wrong_call_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        plan(options, table)


def test_the_best_rate_stands_beside_the_given_one():
    options = "--rule perceptron --error 0.01 --similarity 0.6 --dimension 100"
    summary = json.loads(plan(f"{options} --schedule --json").stdout)
    assert (summary["cheapest"], summary["best_cheapest"]) == (853, 1)
    assert summary["schedule"]["steps"] < summary["rows"][0]["best_steps"] < 25_501
    tuned = plan(f"{options} --rate best --batch 1 --out -").stdout.splitlines()
    assert tuned[0] == "batch,steps,examples,cost,rate"
    assert float(tuned[1].split(",")[-1]) == summary["rows"][0]["best_rate"]


def test_a_refusal_says_when_another_rate_would_do():
    with pytest.raises(ValueError, match=r"the floor is 0.2.* `rate='best'` reaches it"):
        plan("--rule adatron --error 0.2 --similarity 0.8 --dimension 100 --shared-labels")


def labelled_table(folder, label_of):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(3000), 4)
    parents = random.normal(size=(3000, 30))[groups]
    rows = 0.8 * parents + 0.6 * random.normal(size=parents.shape)
    frame = pd.DataFrame(3 * rows + 5).round(3).add_prefix("x")
    frame["source"], frame["kind"] = groups, np.where(label_of(rows, parents) > 0, "yes", "no")
    frame.to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"


@pytest.mark.parametrize(("shared", "error"), [(False, 0.1), (True, 0.24)])
def test_training_on_rows_that_meet_the_assumptions_confirms_the_plan(tmp_path, shared, error):
    path = labelled_table(tmp_path, lambda rows, parents: (parents if shared else rows).sum(1))
    options = f"--error {error} --group source --label kind --batch 1,4,8 --json"
    summary = json.loads(plan(f"{options} --plot {tmp_path / 'plan.png'} --data", path).stdout)
    assert (summary.get("labels") == "shared", summary["dimension"]) == (shared, 30)
    for row in summary["rows"][:2]:
        # The error of a share of 750 held-out groups, of 4 rows each.
        allowed = 4 * np.sqrt(error * (1 - error) / 750) / (1 if shared else 2)
        assert row["measured_error"] == pytest.approx(error, abs=allowed)
        assert 0.5 < row["measured_steps"] / row["steps"] < 2
    assert summary["rows"][2]["measured_steps"] is None


def test_an_error_that_no_linear_model_reaches_is_refused(tmp_path):
    path = labelled_table(tmp_path, lambda rows, _: rows[:, 0] + 2 * rows[:, 1] * rows[:, 2])
    with pytest.raises(ValueError, match=r"for a linear model here: logistic regression gets [23]"):
        plan("--group source --label kind --data", path)


def test_rows_that_beat_the_theorys_floor_are_trained_on_without_it(tmp_path):
    path = labelled_table(tmp_path, lambda _, parents: parents[:, 0])
    frame = pd.read_csv(path)
    frame["x0"] += np.where(frame["kind"] == "yes", 10, -10)  # The classes lie far apart.
    frame.to_csv(path, index=False)
    summary = json.loads(plan("--group source --label kind --rate best --json --data", path).stdout)
    assert [list(row) for row in summary["rows"]] == [["batch", "rate", "measured_steps"]] * 3
    assert all(row["measured_steps"] < 10_000 for row in summary["rows"])
    assert "The theory predicts no steps" in " ".join(summary["notes"])
