import json

import numpy as np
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
        ("--similarity 0.5 --out", "give --similarity and --dimension"),
    ],
)
def test_a_wrong_call_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        plan(options, table)
