from driftline.papers.claims import Claim, verdict_of, write_verdicts


def test_a_claim_holds_only_if_all_its_parts_do():
    assert verdict_of(True, True) == "held"
    assert verdict_of(True, False) == "partly held"
    assert verdict_of(False) == "did not hold"


def test_bars_and_line_breaks_do_not_break_the_table(tmp_path):
    path = tmp_path / "verdicts.md"
    write_verdicts(path, "Paper", [Claim("|γ| grows", "held", "1 to\n2")], notes=["Ten seeds."])
    assert path.read_text(encoding="utf-8").splitlines() == [
        "# Paper",
        "",
        "| claim | verdict | evidence |",
        "| --- | --- | --- |",
        r"| \|γ\| grows | held | 1 to 2 |",
        "",
        "Ten seeds.",
    ]
