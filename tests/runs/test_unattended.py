"""The command as a process: kills, signals and pipes."""

import signal
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
from stream_support import (
    PATIENCE,
    driftline,
    fleet,
    plant,
    predict,
    read_rows,
    saved,
    size_of,
    start_predict,
    wait_until,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

APPEND = ("--state", "state", "--out", "out.csv", "--append")
OUT = Path("out.csv")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unbroken(source, *options):
    predict(source, *options, "--out", "whole.csv")
    return Path("whole.csv").read_bytes()


@pytest.mark.parametrize(
    ("by", "save_every"),
    [((), 0), ((), 1000), (("--by", "site", "--time", "when", "--max-memory", "1"), 0)],
)
def test_killed_runs_add_up_to_an_unbroken_one(by, save_every):
    # A fleet's batch is about 5,000 rows here, and one must be saved before the second kill.
    source = saved(fleet("abcdef", 2500) if by else plant(6000), "in.csv")
    options = (*by, "--lags", "1,2", "--no-calendar")
    whole = unbroken(source, *options)
    for share in (0.2, 0.5):
        with start_predict(source, *options, *APPEND, "--save-every", save_every) as process:
            wait_until(lambda share=share: size_of(OUT) > share * len(whole))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    skipped = predict(source, *options, *APPEND).summary["skipped"]
    assert (skipped > 0) == (save_every == 0)
    assert OUT.read_bytes() == whole
    assert {path.name for path in Path().iterdir()} == {"in.csv", "whole.csv", "out.csv", "state"}


def test_a_signal_saves_what_was_done():
    source = saved(plant(6000), "in.csv")
    whole = unbroken(source)
    with start_predict(source, *APPEND, stderr=PIPE) as process:
        wait_until(lambda: size_of(OUT) > 1000)
        process.terminate()
        assert "stopped by SIGTERM" in process.stderr.read()
    assert process.returncode == 1
    assert driftline("inspect", "state", "--json").summary["rows"] == len(read_rows(OUT)) < 6000
    predict(source, *APPEND)
    assert OUT.read_bytes() == whole


def test_a_signal_without_a_state_leaves_no_half_written_output():
    with start_predict(saved(plant(30_000), "in.csv"), "--out", OUT, stderr=PIPE) as process:
        wait_until(lambda: any(size_of(path) > 1000 for path in Path().glob(".out*")))
        process.terminate()
        assert "stopped by SIGTERM" in process.stderr.read()
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


@pytest.mark.parametrize("by", [(), ("--by", "site")], ids=["one", "fleet"])
def test_a_live_pipe_is_answered_row_by_row_and_saved_on_interrupt(by):
    frame = fleet(rows=10)
    expected = unbroken(saved(frame, "in.csv"), *by).decode().splitlines(keepends=True)
    lines = frame.to_csv(index=False).splitlines(keepends=True)
    with start_predict(
        "-", *by, "--out", "-", "--state", "state", stdin=PIPE, stdout=PIPE, stderr=PIPE
    ) as process:
        for start, end in [(0, 11), *((row, row + 1) for row in range(11, len(lines)))]:
            process.stdin.writelines(lines[start:end])
            process.stdin.flush()
            assert [process.stdout.readline() for _ in range(start, end)] == expected[start:end]
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == ""
        assert "30 predicted" in process.stderr.read()
    assert predict("in.csv", "--state", "state").summary["skipped"] == 30


def test_another_stream_on_a_pipe_is_answered_without_waiting_for_the_saved_count():
    predict(saved(plant(500), "in.csv"), "--state", "state")
    with start_predict("-", "--out", "-", "--state", "state", stdin=PIPE, stdout=PIPE) as process:
        process.stdin.write(plant(12, seed=1).to_csv(index=False))
        process.stdin.flush()
        assert [process.stdout.readline() for _ in range(13)][-1].startswith("512,")
    assert process.returncode == 0


def test_a_closed_pipe_ends_quietly():
    source = saved(plant(5000).drop(columns="when"), "in.csv")
    predict(source)  # so that there is no compilation to announce
    with start_predict(source, "--out", "-", stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline().startswith("row,")
        process.stdout.close()
        assert process.stderr.read() == ""
        assert process.wait(PATIENCE) == 0
