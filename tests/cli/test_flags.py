import re
from pathlib import Path

import pytest
import typer.main
from stream_support import driftline, plant, refusal, saved

import driftline as dl
from driftline.cli.app import app
from driftline.cli.printing.flags import learn_flags, messages_with_flags, with_flags

SOURCE = Path(dl.__file__).parent


@pytest.fixture(autouse=True)
def flags():
    learn_flags(typer.main.get_command(app))


def test_no_flag_is_spelt_outside_the_command_line():
    spelt = [
        f"{path.relative_to(SOURCE)}: {line.strip()}"
        for path in SOURCE.rglob("*.py")
        if SOURCE / "cli" not in path.parents
        for line in path.read_text(encoding="utf-8").splitlines()
        if re.search(r"(?<![-\w])--[a-z{]", line)
    ]
    assert not spelt, "write `time_zone` or `lags=2`; the command line turns it into a flag"


@pytest.mark.parametrize(
    ("library", "command"),
    [
        (
            "the run's `time_zone` needs `time`'s column",
            "the run's --time-zone needs --time's column",
        ),
        (
            "pass `missing='no value'` or `missing=-999`",
            "pass --missing 'no value' or --missing -999",
        ),
        ("`missing='a`b'`", "--missing 'a`b'"),
        ("`lags=(1, 24)`, `seasons=()`", "--lags 1,24, --seasons none"),
        ("`time=['day, local', 'hour']`", """--time '"day, local",hour'"""),
        ("`calendar=False`, `backtest=True`", "--no-calendar, --backtest"),
        ("`bounds[0]=0` is above `bounds[1]`", "--min 0 is above --max"),
        ("no column '`time`' in `by`", "no column '`time`' in --by"),
        ("call `learn_one`, or `driftline inspect`", "call `learn_one`, or `driftline inspect`"),
    ],
)
def test_keywords_become_flags(library, command):
    assert with_flags(library) == command


def test_only_the_messages_of_a_summary_are_respelt():
    summary = {"warnings": ["`by`"], "bad_series": [{"key": "`by`", "problem": "`step`"}]}
    expected = {"warnings": ["--by"], "bad_series": [{"key": "`by`", "problem": "--step"}]}
    assert messages_with_flags(summary) == expected


def test_one_mistake_names_a_keyword_in_python_and_a_flag_in_the_command(tmp_path):
    with pytest.raises(ValueError, match="`time_zone` needs `time`"):
        dl.run_table(plant(), target="y", time_zone="UTC")
    path = saved(plant(), tmp_path / "plant.csv")
    assert "--time-zone needs --time" in refusal(path, "--time-zone", "UTC")


def test_a_warning_names_flags_on_the_terminal_and_in_json(tmp_path):
    outcome = driftline("predict", saved(plant(), tmp_path / "a.csv"), "--target", "y", "--json")
    assert "pass --time when" in outcome.err
    assert any("pass --time when" in warning for warning in outcome.summary["warnings"])
