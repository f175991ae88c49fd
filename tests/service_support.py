"""A real `driftline serve` on loopback, and rows to give it."""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import numpy as np

HOSTILE = '</script><img src=x onerror="window.ran=1">"\\\x1b[31m'


class Server:
    def __init__(self, state, *options):
        command = [sys.executable, "-m", "driftline", "serve", "--state", str(state), *options]
        command += [] if "--port" in options else ["--port", "0"]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")
        self.state, self.log = state, []
        for line in self.process.stderr:
            self.log.append(line)
            if ready := re.search(r"ready at (\S+:(\d+))", line):
                break
        else:
            raise AssertionError(f"the server ended with {self.process.wait()}: {self.log}")
        self.url, self.port = ready[1], int(ready[2])
        self._reader = threading.Thread(target=self.log.extend, args=[self.process.stderr])
        self._reader.start()
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def post(self, route, body):
        answer = self.client.post(route, json=body)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def health(self):
        return self.client.get("/health").json()

    def stop(self, how=signal.SIGTERM):
        if self.process.poll() is None:
            os.kill(self.process.pid, how)
        status = self.process.wait(120)
        self._reader.join()
        self.process.stderr.close()
        self.client.close()
        return status


@contextmanager
def serving(state, *options):
    server = Server(state, *options)
    try:
        yield server
    finally:
        server.stop(signal.SIGKILL)


def items(count, *, start=0, labelled=True, prefix="r", **cells):
    """Bodies for /predict, the same for the same numbers."""
    made = []
    for number in range(start, start + count):
        a, b, noise = np.random.default_rng(number).normal(size=3).tolist()
        target = {"y": 50 + 3 * a - b + 0.3 * noise} if labelled else {}
        made.append({"id": f"{prefix}{number}", "row": {"a": a, "b": b, **target, **cells}})
    return made
