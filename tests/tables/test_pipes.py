import os
import sys
from types import SimpleNamespace

import pytest

from driftline.tables.limits import LIVE_SAMPLE_ROWS
from driftline.tables.opening import open_table

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot poll a pipe")


@pytest.fixture
def feed(monkeypatch):
    """The writing end of standard input. It stays open, so a needless wait would never end."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb", buffering=0) as sink:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=source))
        yield sink


@pytest.mark.parametrize(
    ("header", "row"),
    [(b"# log\nx,y\n", b"1,%d\n"), (b"x;y\r", b"a;%d\r"), (b"", b'{"x": 1, "y": %d}\n')],
)
def test_each_row_is_given_as_it_arrives(feed, header, row):
    feed.write(header + row % 0 * LIVE_SAMPLE_ROWS)
    with open_table("-") as table:
        blocks = table.blocks(1000)
        assert len(next(blocks)) == LIVE_SAMPLE_ROWS
        line = row % 12345
        feed.write(row % 7 + line[:-3])
        assert next(blocks).numbers("y").tolist() == [7]
        feed.write(line[-3:])
        block = next(blocks)
        assert (block.rows.tolist(), block.numbers("y").tolist()) == ([12], [12345])
        assert table.progress() is None
        feed.close()
        assert list(blocks) == []


def test_with_a_saved_format_one_row_is_enough(feed, read):
    saved = read("x;y\n1,5;2\n").format
    feed.write(b"1,234;5\n")
    with open_table("-", saved=saved) as table:
        assert table.sample.numbers("x").tolist() == [1.234]


def test_a_silent_pipe_can_be_stopped_without_reading_half_a_line(feed):
    feed.write(b"x,y\n" + b"1,2\n" * LIVE_SAMPLE_ROWS + b"1,2")
    with open_table("-") as table:
        assert sum(map(len, table.blocks(4, stop=lambda: True))) == LIVE_SAMPLE_ROWS


def test_a_pipe_may_end_before_the_sample_is_full(feed):
    feed.write(b"x,y\n1,2\n3,4")
    feed.close()
    with open_table("-") as table:
        assert table.sample.numbers("y").tolist() == [2, 4]
