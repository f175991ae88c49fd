import bz2
import gzip
import lzma

import pytest

from driftline.tables.limits import LONGEST_LINE, MOST_COLUMNS, SAMPLE_ROWS

HEADER = "time,flow,grade,y\n"
BODY = (
    "2024-03-01,1234.5,north,-2\n2024-03-02,987.25,south,3.5\n"
    "2024-03-03,2000,north,4\n2024-03-04,15.5,east,0.125\n"
)
CLEAN = HEADER + BODY
EXPECTED = {
    "time": ["2024-03-01", "2024-03-02", "2024-03-03", "2024-03-04"],
    "flow": [1234.5, 987.25, 2000, 15.5],
    "grade": ["north", "south", "north", "east"],
    "y": [-2, 3.5, 4, 0.125],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned": CLEAN.replace(",", "    ").replace("\n", " \n  "),
    "decimal commas": EUROPEAN,
    "decimal commas between spaces": EUROPEAN.replace(";", " "),
    "thousands points": EUROPEAN.replace("1234", "1.234").replace("2000", "2.000"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("2000", '"2,000"'),
    "typographic minus": CLEAN.replace(",-2", ",−2"),
    "accountant's minus": CLEAN.replace(",-2", ",(2)"),
    "trailing minus": CLEAN.replace(",-2", ",2-"),
    "quoted": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN[:-1],
    "dos end": CLEAN + "\x1a",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator in rows only": HEADER + BODY.replace("\n", ",\n"),
    "leading empty column": "," + CLEAN.replace("\n", "\n,"),
    "sep line": "sep=;\n" + EUROPEAN,
    "title": "Plant 4, hourly means\n\n" + CLEAN,
    "padded title": "Plant 4,,,\n,,,\n" + CLEAN,
    "title with commas": "Flows, grades, and so on, March\n" + EUROPEAN,
    "details": "Site,North\nInterval,60\nExported,2024-03-05\nRows,4\nBy,me\nAt,1\n" + CLEAN,
    "comments": '# a, "b\n' * 300 + CLEAN.replace("\n2024-03-03", "\n# restart, 2\n2024-03-03"),
    "names in a comment": "# made by hand\n# " + CLEAN,
    "groups above": "When,Process,,Lab\n" + CLEAN,
    "units": HEADER + ",m³/h,,°C\n" + BODY,
    "sparse units": HEADER + ",,,[kg]\n" + BODY,
    "dashes for units": HEADER + ",-,,-\n" + BODY,
    "logger": "TOA5,CR1000,1234\n" + HEADER + "TS,l/s,,degC\n,Avg,Smp,Avg\n" + BODY,
    "database": HEADER + "----,----,-----,-\n" + BODY + "\n(4 rows affected)\n",
    "totals": CLEAN + "Total,4237.25,,5.625\nPrinted by,me,on,Monday\n",
    "padded footer": CLEAN + "4 rows selected,,,\n",
    "joined files": CLEAN.replace("\n2024-03-03", f"\n\ufeff{HEADER}2024-03-03"),
    "joined early": CLEAN.replace("\n2024-03-02", f"\n{HEADER}2024-03-02"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "quick bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_it_is_saved_reads_like_the_clean_one(read, form):
    assert read(FORMS[form]).columns == EXPECTED


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("decimal commas", "text separated by semicolons; decimal commas"),
        ("title", "2 lines above the table skipped"),
        ("units", "skipped below the header: 'm³/h | °C'"),
        ("totals", "skipped at the end: 'Total | 4237.25 | 5.625' and 1 more"),
        ("utf-16", "encoding utf-16"),
    ],
)
def test_the_summary_says_what_was_decided(read, form, words):
    assert words in read(FORMS[form]).summary


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2.5\n3,4\n", {"1": [1, 3], "2": [2.5, 4]}),
        ("1,5;2,5\n3,5;4\n", {"1": [1.5, 3.5], "2": [2.5, 4]}),
        ("a,1\nb,2\n", {"1": ["a", "b"], "2": [1, 2]}),
        ("NA,NA\n1,2\n3,4\n", {"1": [None, 1, 3], "2": [None, 2, 4]}),
        ("Scaled data (u,v,w)\n 1e-001  2\n 3  4\n", {"1": [0.1, 3], "2": [2, 4]}),
        ("flow rate\n1,5\n2,25\n", {"flow rate": [1.5, 2.25]}),
        ("y\n1\n\n3\n\n", {"y": [1, None, 3]}),
        ("1.5\n2.5\n", {"1": [1.5, 2.5]}),
        ("a,b\n1,5\n", {"a": [1], "b": [5]}),
        ("a,b\n", {"a": [], "b": []}),
        ("a,b", {"a": [], "b": []}),
        ("m,s\nx,y\nz,w\n", {"m": ["x", "z"], "s": ["y", "w"]}),
        (",y\n0,1.5\n1,2\n", {"1": [0, 1], "y": [1.5, 2]}),
        ("0,1\n.5,1.5\n2.5,3\n", {"0": [0.5, 2.5], "1": [1.5, 3]}),
        ("y,400,410\n1,2,3\n4,5,6\n", {"y": [1, 4], "400": [2, 5], "410": [3, 6]}),
        ("a,a,,a (2)\n1,2,3,4\n", {"a": [1], "a (3)": [2], "3": [3], "a (2)": [4]}),
        ('"Flow\n(m3)",y\n1,2\n', {"Flow (m3)": [1], "y": [2]}),
        ('y,note\n1,x\n2,"a,\n""b"""', {"y": [1, 2], "note": ["x", 'a, "b"']}),
        ("tags,y\na;b,1\nc;d,2\n", {"tags": ["a;b", "c;d"], "y": [1, 2]}),
        ("pump name,y\nP 12,5\nQ 13,6\n", {"pump name": ["P 12", "Q 13"], "y": [5, 6]}),
        ("id,y\n#1,5\n#2,6\n", {"id": ["#1", "#2"], "y": [5, 6]}),
        ("x,y\n#N/A,5\n2,6\n", {"x": [None, 2], "y": [5, 6]}),
        ("error,y\n1,5\n2,6\n", {"error": [1, 2], "y": [5, 6]}),
        ("stat,y\nmax,1\nmin,2\nmax,3\n", {"stat": ["max", "min", "max"], "y": [1, 2, 3]}),
    ],
)
def test_headers_and_separators_of_awkward_tables(read, text, expected):
    assert read(text).columns == expected


def test_options_overrule_what_would_be_found(read):
    assert read("2023,2024\n1,2\n", header=1).columns == {"2023": [1], "2024": [2]}
    assert read("a,b\nc,d\n", header=0).columns == {"1": ["a", "c"], "2": ["b", "d"]}
    assert read("a:b\n1:2\n", separator=":").columns == {"a": [1], "b": [2]}
    assert read("ток,y\n1,2\n".encode("cp1251"), encoding="cp1251").columns["ток"] == [1]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("rows_before", [1, 30 * SAMPLE_ROWS])
def test_the_first_accent_may_come_anywhere(read, encoding, rows_before):
    text = "site,y\n" + "Nord,1\n" * rows_before + "Süd 5°,2\n"
    assert read(text.encode(encoding)).columns["site"][-1] == "Süd 5°"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("sign", "°µé€–±ß½’")
def test_one_sign_among_digits_tells_the_encoding(read, encoding, sign):
    assert list(read(f"T {sign},y\n0.5,2\n".encode(encoding)).columns) == [f"T {sign}", "y"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_characters_and_line_ends_may_straddle_reads(read, encoding, shift):
    text = f"{'n' * (shift + 1)},y\r\n" + "東京,1\r\n" * 9000
    assert read(text.encode(encoding)).columns == {
        "n" * (shift + 1): ["東京"] * 9000,
        "y": [1] * 9000,
    }


def test_last_rows_with_only_a_label_like_the_others_are_no_footer(read):
    result = read("batch,y\n" + "".join(f"B-{n},{n}.5\n" for n in range(9)) + "B-9,\nB-10,\nEnd,\n")
    assert result.columns["batch"][-2:] == ["B-9", "B-10"]
    assert "skipped at the end: 'End'" in result.summary


def test_a_skipped_row_is_placed_by_the_row_after_it(read):
    assert "the first before row 1" in read("a,y\n,\n1,2\n3,4\n5,6\n").summary


def test_rows_that_end_early_are_filled_and_reported(read):
    result = read("a,b,y\n1,2,3\n4,5\n6,7,8\n9,10,11\n")
    assert result.columns["y"] == [3, None, 8, 11]
    assert "end early, with the rest read as missing: 1, the first at row 2" in result.summary


@pytest.mark.parametrize("cut", range(1, len("2024-03-05,12.5,west,")))
@pytest.mark.parametrize("start", [HEADER, CLEAN])
def test_a_growing_file_keeps_its_half_written_line_for_later(read, start, cut):
    saved = read(CLEAN).format
    result = read(start + "2024-03-05,12.5,west,"[:cut], saved=saved)
    assert result.columns == read(start, saved=saved).columns
    assert "last line was left unread" in result.summary


@pytest.mark.parametrize("tail", ["\x1a", "\0" * 50])
def test_what_dos_or_a_power_cut_leaves_at_the_end_is_no_line(read, tail):
    assert read(CLEAN + tail).summary == read(CLEAN).summary


def test_a_visibly_cut_last_line_is_reported_in_any_file(read):
    for ending in ("2024-03-05,12", '2024-03-05,12,"we'):
        result = read(CLEAN + ending)
        assert result.columns == EXPECTED
        assert "last line was left unread" in result.summary
    assert "may be cut short: '1,2'" in read("x,y\n" + "1,2.25\n" * 20 + "1,2").summary


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("# nothing\n\n", "holds no table"),
        (CLEAN + "2024-03-05,12,5,west,6\n", "row 5: 5 cells where the table has 4"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "row 1: 4 cells where the table has 2"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n1 2 3\n", "row 2: 2 cells"),
        (CLEAN + '2024-03-05,1,"west,6\n' + BODY, "line 6: a quote is not closed"),
        (CLEAN + "Total,1,,2\n" + BODY.replace("north,-2", "north,x"), "row 6, column 'y'"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
        ("é,y\n".encode() + b"1,2\n" * 30_000 + b"\xe9,3\n", "line 30002: .* pass `encoding`"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "an xls or password-protected workbook"),
        ("1," * MOST_COLUMNS + "1\n", "10,001 columns; the limit is 10,000"),
        ("x" * (LONGEST_LINE + 1), "line 1: longer than the limit"),
        ("a,y\n" + "x" * 200_000 + ",1\n", "passes the limit of 131,072"),
    ],
    ids=lambda value: value if len(value) < 45 and isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    "options", [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "klingon"}, {"header": -1}]
)
def test_a_bad_option_is_refused_by_name(read, options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}"):
        read(CLEAN, **options)
