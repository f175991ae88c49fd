"""The guide's own pipeline, against a real broker on loopback."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from service_support import items, serving

GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "going-live.md"


@contextmanager
def running(command):
    with subprocess.Popen(command, start_new_session=True, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.mqtt
def test_the_guides_pipeline_feeds_the_model(tmp_path):
    broker = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not (broker and all(map(shutil.which, ["mosquitto_sub", "curl", "bash"]))):
        pytest.skip("needs Mosquitto, its clients and curl on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (config := tmp_path / "broker.conf").write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type error\n"
    )

    def publish(topic, message, *options):
        command = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(port), "-q", "1", "-t", topic]
        return subprocess.run([*command, "-m", message, *options], timeout=60).returncode == 0

    with ExitStack() as stack:
        server = stack.enter_context(serving(tmp_path / "s.state", "--target", "y"))
        stack.enter_context(running([broker, "-c", config]))
        first, *rest = items(6, labelled=False)
        wait_until(lambda: publish("plant/rows", json.dumps(first), "--retain"))
        script = re.search(r"```sh\n(mosquitto_sub .*?)```", GUIDE.read_text("utf-8"), re.S)[1]
        script = script.replace("-h broker.example.com", f"-h 127.0.0.1 -p {port}")
        assert "example.com" not in script
        script = script.replace("http://127.0.0.1:8000", server.url)
        stack.enter_context(running(["bash", "-c", f"export no_proxy=127.0.0.1\n{script}"]))
        wait_until(lambda: server.health()["rows"] == 1)
        for message in ["not JSON", *map(json.dumps, [*rest, first])]:
            assert publish("plant/rows", message)
        assert publish("plant/labels", '{"id": "r2", "value": 50.5}')
        wait_until(lambda: server.health() == {"rows": 6, "learned": 1})
