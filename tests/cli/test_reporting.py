from driftline.cli.printing.reporting import format_table, print_table


def test_numbers_go_right_and_text_left():
    rows = [("東京", 12345, 0.123456), ("b", 7, float("nan"))]
    assert format_table(("name", "rows", "error"), rows).splitlines() == [
        "name    rows   error",
        "----  ------  ------",
        "東京  12,345  0.1235",
        "b          7       -",
    ]


def test_users_text_cannot_steer_the_terminal(capsys):
    print_table(("a\x1b[2J",), [("[red]b\n",)], to_stderr=True)
    assert capsys.readouterr().err.splitlines()[::2] == [r"a\x1b[2J", r"[red]b\n"]


def test_long_text_wraps_and_loses_no_word():
    lines = format_table(("claim", "n"), [("word " * 30, 1)], width=40).splitlines()
    assert max(map(len, lines)) <= 40
    assert " ".join(lines).count("word") == 30


def test_a_narrow_terminal_cuts_no_number():
    rows = [("a long name", 123_456_789, 987_654_321)]
    text = format_table(("name", "rows in all", "rows learned"), rows, width=12)
    assert {"123,456,789", "987,654,321", "a", "long", "name"} <= set(text.split())
