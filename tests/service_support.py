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
from prometheus_client.parser import text_string_to_metric_families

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


def graded(batch, names=("low", "fair", HOSTILE)):
    """With a class, `grade`, that follows the features."""
    for item in batch:
        item["row"]["grade"] = names[np.digitize(item["row"]["a"] + item["row"]["b"] / 3, (0, 1))]
    return batch


def samples(server):
    """The metrics, each by its name and its labels' values."""
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


def check_schema(server, folder):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis as s; s()", "run"]
    command += [f"{server.url}/openapi.json", "--checks", f"{checks},response_schema_conformance"]
    command += ["--max-examples", "20", "--seed", "0", "--phases", "fuzzing"]
    command += ["--suppress-health-check", "all"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=600)
    assert result.returncode == 0, result.stdout
