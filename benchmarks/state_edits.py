"""Seeded edits of state files, each with its checksum renewed: no crash, hang or traceback.

python benchmarks/state_edits.py [END [START]]

It needs `fork`: a child tries the edits in turn, and another takes over if it dies.
"""

import multiprocessing
import signal
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from edited_states import originals, try_edit

PATIENCE = 20  # Seconds, where an edit takes a fraction of one.


def try_edits(states, seeds, results):
    for seed in seeds:
        signal.alarm(PATIENCE)
        with tempfile.TemporaryDirectory() as folder:
            try:
                results.send(try_edit(states, seed, Path(folder)))
            except Exception:
                print(f"seed {seed}: {traceback.format_exc(limit=-2)}", flush=True)
                results.send("failed")


def main(end=2000, start=0):
    with tempfile.TemporaryDirectory() as folder:
        states = originals(Path(folder))
    counts, context = Counter(), multiprocessing.get_context("fork")
    while (seed := start + counts.total()) < end:
        results, sender = context.Pipe(duplex=False)
        child = context.Process(target=try_edits, args=(states, range(seed, end), sender))
        child.start()
        sender.close()
        try:
            while True:
                counts[results.recv()] += 1
                if counts.total() % 100 == 0:
                    print(dict(counts), flush=True)
        except EOFError:
            child.join()
        if child.exitcode:
            fate = "hung" if child.exitcode == -signal.SIGALRM else "crashed"
            print(f"seed {start + counts.total()}: {fate}", flush=True)
            counts[fate] += 1
    print(dict(counts))
    return bool(counts.keys() - {"refused", "worked"})


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
