"""Seeded properties: what a program writes reads back, and no bytes break a reader."""

import csv
import gzip
import io
import json
from datetime import date, datetime, timedelta

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from reader_properties import PROPERTIES, SEEDS, block_of, opened

from driftline.tables.output import write_table
from driftline.tables.times.stamps import StampFormat

seeded = settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
NAMES = ["flow", "remark", "level"]
floats = st.floats(allow_nan=False, allow_infinity=False)
words = st.text("abé \"';,|\t\n#", max_size=8).map(lambda text: f"x{text}z")
rows = st.lists(st.tuples(floats, words, st.integers(-(10**9), 10**9)), min_size=4, max_size=12)


def assert_reads_as(data, expected, **options):
    with opened(data, **options) as table:
        assert list(table.columns) == NAMES
        block = table.sample
        columns = block.numbers("flow").tolist(), block.cells("remark"), block.numbers("level")
        assert list(zip(*columns, strict=True)) == expected


@seeded
@given(
    rows,
    st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_text_reads_back(rows, marks, line_end, quoting, encoding, packed):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=marks[0], lineterminator=line_end, quoting=quoting)
    writer.writerows([NAMES, *((repr(x).replace(".", marks[1]), *rest) for x, *rest in rows)])
    data = text.getvalue().encode(encoding)
    assert_reads_as(gzip.compress(data) if packed else data, rows, decimal=marks[1])


@seeded
@given(rows, st.booleans())
def test_json_lines_read_back(rows, escaped):
    lines = [json.dumps(dict(zip(NAMES, row, strict=True)), ensure_ascii=escaped) for row in rows]
    assert_reads_as("\n".join(lines).encode(), rows)


@settings(seeded, max_examples=10)
@given(rows)
def test_a_workbook_reads_back(rows):
    rows = [(float(f"{x / 2:.15g}"), *rest) for x, *rest in rows]
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (NAMES, *rows):
        book.active.append(row)
    book.save(file)
    assert_reads_as(file.getvalue(), rows)


@seeded
@given(rows, st.sampled_from([".csv", ".tsv", ".jsonl"]))
def test_our_own_output_reads_back(tmp_path, rows, suffix):
    rows = [(x, text.replace("\t", " "), count) for x, text, count in rows]
    path = (tmp_path / "out").with_suffix(suffix)
    write_table(path, dict(zip(NAMES, zip(*rows, strict=True), strict=True)))
    assert_reads_as(path.read_bytes(), rows, decimal=".")


@seeded
@given(
    st.dates(date(1970, 1, 1), date(2060, 1, 1)),
    st.sampled_from(
        [
            ("%Y-%m-%dT%H:%M:%S", 5),
            ("%d.%m.%Y %H:%M", 20),
            ("%m/%d/%y %I:%M %p", 20),
            ("%d %b %Y;%H:%M", 7),
            ("%Y;%m;%d;%H", 20),
            ("%G-W%V", 168),
            ("%G%V", 168),
            ("%G;W%V", 168),
        ]
    ),
)
def test_times_read_back(day, written):
    pattern, hours = written
    monday = datetime(day.year, day.month, day.day) - timedelta(day.weekday())
    moments = [monday + timedelta(hours=hours * step) for step in range(60)]
    names = tuple("abcd"[: pattern.count(";") + 1])
    sample = block_of(names, [moment.strftime(pattern).split(";") for moment in moments])
    instants = StampFormat.decide(sample, names).parse(sample).instants
    assert instants.astype("datetime64[us]").tolist() == moments


@pytest.mark.parametrize("target", PROPERTIES)
@seeded
@given(data=st.data())
def test_no_edit_of_a_table_breaks_a_reader(target, data):
    seed = data.draw(st.sampled_from(SEEDS[target]))
    start = data.draw(st.integers(0, len(seed)))
    end = data.draw(st.integers(start, min(len(seed), start + 3)))
    inserted = data.draw(st.text('019,.;:"-\n \te/W', max_size=3)).encode()
    PROPERTIES[target](seed[:start] + inserted + seed[end:])
