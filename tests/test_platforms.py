"""What differs on Windows and macOS, imitated on any system."""

import errno
import io
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from stream_support import PROGRAM, plant, predict, read_rows, saved

from driftline import _atomic
from driftline.tables.limits import LIVE_SAMPLE_ROWS
from driftline.tables.opening import open_table


def test_no_file_is_renamed_while_it_is_open(tmp_path, monkeypatch):
    opened, renamed, real_open, real_replace = [], [], Path.open, Path.replace

    def noted_open(path, *arguments, **keywords):
        opened.append((path.resolve(), real_open(path, *arguments, **keywords)))
        return opened[-1][1]

    def replace_as_windows_does(source, target):
        if {source.resolve(), target.resolve()} & {
            path for path, file in opened if not file.closed
        }:
            raise PermissionError(errno.EACCES, "in use by another process", str(source))
        renamed.append(target.name)
        return real_replace(source, target)

    source = saved(plant(30), tmp_path / "in.csv")
    monkeypatch.setattr(Path, "open", noted_open)
    monkeypatch.setattr(Path, "replace", replace_as_windows_does)
    predict(source, "--state", tmp_path / "a.state", "--out", tmp_path / "out.csv")
    assert {"a.state", "out.csv"} <= set(renamed)
    assert len(read_rows(tmp_path / "out.csv")) == 30


class WindowsPipe(io.BufferedReader):
    def seekable(self):
        return True


def test_a_pipe_that_claims_to_seek_is_still_live(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as sink:
        sink.write(b"x,y\n" + b"1,2\n" * LIVE_SAMPLE_ROWS)
    with WindowsPipe(io.FileIO(reading)) as pipe:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe))
        with open_table("-") as table:
            assert table.live


@pytest.fixture
def macos(monkeypatch):
    """`_atomic` as it loads there, with the calls that it makes of the system."""
    system = mock.Mock(F_FULLFSYNC=51)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(sys.modules, "fcntl", system)
    monkeypatch.setattr(os, "fsync", system.fsync)
    return SimpleNamespace(**runpy.run_path(_atomic.__file__)), system


def test_on_macos_a_saved_file_is_flushed_through_the_drives_cache(macos, tmp_path):
    atomic, system = macos
    with atomic.atomic_path(tmp_path / "a.state") as temporary:
        temporary.write_text("new")
    system.fcntl.assert_called_with(mock.ANY, 51)
    system.fsync.assert_not_called()


def test_on_macos_only_a_file_system_without_a_full_flush_gets_a_plain_one(macos):
    atomic, system = macos
    system.fcntl.side_effect = OSError(errno.ENOTSUP, "not supported")
    atomic.sync_file(7)
    system.fsync.assert_called_once_with(7)
    system.fcntl.side_effect = OSError(errno.EIO, "the disk failed")
    with pytest.raises(OSError, match="the disk failed"):
        atomic.sync_file(7)


def printed_in_cp1252(*arguments):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = subprocess.run([*PROGRAM, *map(str, arguments)], capture_output=True, env=environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.decode("cp1252")


def test_help_prints_in_an_encoding_without_greek():
    assert "--similarity" in printed_in_cp1252("curve", "--help")


def test_a_columns_name_prints_in_an_encoding_that_lacks_its_letters(tmp_path):
    source = saved(plant(30).rename(columns={"y": "ΔP"}), tmp_path / "in.csv")
    assert r"\u0394P, from flow" in printed_in_cp1252("predict", source, "--target", "ΔP")
