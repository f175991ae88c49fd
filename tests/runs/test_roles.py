from stream_support import fleet, predict, saved

import driftline as dl
from driftline.runs.intake.roles import as_in_header


def test_a_name_is_respelt_only_where_one_header_matches():
    settings = {"target": "y", "features": ("a", "A", "aB", "c"), "by": None, "effort": "y"}
    assert as_in_header(settings, ("Y", "a", "A", "AB", "Ab")) == settings | {"target": "Y"}


def test_names_in_another_case_serve_on_the_first_run_and_later(tmp_path):
    frame = fleet(rows=10).rename(columns=str.upper)
    options = ("--time", "when", "--by", "Site", "--features", "flow", "--state", tmp_path / "s")
    for rows in (15, 30):
        summary = predict(saved(frame[:rows], tmp_path / "in.csv"), *options).summary
        assert (summary["target"], summary["features"], summary["rows"]) == ("Y", ["FLOW"], 15)


def test_categories_are_named_as_other_columns_are(tmp_path):
    frame = fleet(rows=10).assign(**{"Line,  no": [1, 2, 3] * 10})
    options = ("--categories", '"line,  NO"', "--features", '"Line,  no"')
    effects = predict(saved(frame, tmp_path / "in.csv"), *options).summary["effects"]
    assert {each["feature"] for each in effects} == {f"Line, no={level}" for level in (1, 2, 3)}


def test_a_frames_names_may_have_stray_spaces():
    frame = fleet(rows=10).rename(columns={"when": "when ", "y": " y"})
    rows = dl.run_table(frame, target=" y", time="when ", by="site")
    assert rows["when"].equals(frame["when "])
