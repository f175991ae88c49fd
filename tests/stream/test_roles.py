from stream_support import fleet, predict, saved

from driftline.stream.roles import as_in_header


def test_a_name_is_respelt_only_where_one_header_matches():
    settings = {"target": "y", "features": ("a", "A", "aB", "c"), "by": None, "effort": "y"}
    assert as_in_header(settings, ("Y", "a", "A", "AB", "Ab")) == settings | {"target": "Y"}


def test_names_in_another_case_serve_on_the_first_run_and_later(tmp_path):
    frame = fleet(rows=10).rename(columns=str.upper)
    options = ("--time", "when", "--by", "Site", "--features", "flow", "--state", tmp_path / "s")
    for rows in (15, 30):
        summary = predict(saved(frame[:rows], tmp_path / "in.csv"), *options).summary
        assert (summary["target"], summary["features"], summary["rows"]) == ("Y", ["FLOW"], 15)
