"""The demo's stream, live: learn the early polls from a table, then serve the rest, a day a second.

python examples/serve.py out
"""

import argparse
import csv
import json
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from demo import write_polls

DRIFTLINE = [sys.executable, "-m", "driftline"]
HISTORY_DAYS = 700
LABEL_DELAY = 2


def post(url: str, body: object) -> None:
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    build_opener(ProxyHandler({})).open(request).close()


def feed(url: str, days: list[dict[str, str]]) -> None:
    for number, day in enumerate(days):
        polls = {name: float(day[name]) for name in day if name not in ("date", "approval")}
        post(f"{url}/predict", {"id": day["date"], "row": {"date": day["date"], **polls}})
        if number >= LABEL_DELAY:
            known = days[number - LABEL_DELAY]
            post(f"{url}/label", {"id": known["date"], "value": float(known["approval"])})
        time.sleep(1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the table and the state go")
    parser.add_argument("--port", default="8000")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    table, state = arguments.folder / "history.csv", arguments.folder / "serve-demo.state"
    write_polls(table)
    header, *lines = table.read_text(encoding="utf-8").splitlines()
    table.write_text("\n".join([header, *lines[:HISTORY_DAYS], ""]), encoding="utf-8")
    state.unlink(missing_ok=True)
    learn = ["predict", table, "--target", "approval", "--time", "date", "--state", state]
    subprocess.run([*DRIFTLINE, *learn], check=True)
    command = [*DRIFTLINE, "serve", "--state", state, "--port", arguments.port]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        with suppress(KeyboardInterrupt):
            for line in server.stderr:
                print(line, end="", file=sys.stderr, flush=True)
                if url := line.partition("ready at ")[2].strip():
                    print("Open that address. Ctrl-C stops it.", flush=True)
                    with suppress(OSError):  # Someone else has sent later rows.
                        feed(url, list(csv.DictReader([header, *lines[HISTORY_DAYS:]])))
        server.terminate()
        print(server.stderr.read(), end="", file=sys.stderr)
    return server.returncode


if __name__ == "__main__":
    sys.exit(main())
