"""From an address and a way to open the stream to a running service, and its orderly end."""

import os
import signal
import socket
from collections.abc import Callable
from contextlib import closing

import uvicorn
from fastapi import FastAPI

from driftline.service.app import create_app
from driftline.service.guard import is_loopback
from driftline.service.served import ServedStream, warm_up
from driftline.service.worker import Worker

# Within systemd's and Kubernetes's patience, with time left to save.
_DRAIN_SECONDS = 15


def serve(
    open_stream: Callable[[], ServedStream],
    *,
    host: str,
    port: int,
    token: str | None,
    save_every: float,
    on_ready: Callable[[str], None],
    respell: Callable[[str], str] = str,
) -> None:
    """Until SIGTERM or SIGINT. `on_ready` gets the URL, once no request has to wait."""
    with _bound(host, port, has_token=token is not None) as listener:
        address, port = listener.getsockname()[:2]
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        with closing(Worker(open_stream, save_every)) as worker:
            warm_up(worker.job)
            is_public = not is_loopback(address)
            app = create_app(worker, token=token, is_public=is_public, respell=respell)
            _run(app, listener, lambda: on_ready(url))


def _bound(host: str, port: int, *, has_token: bool) -> socket.socket:
    """It does not listen yet, so a client is refused at once until the service is ready."""
    if not (has_token or is_loopback(host)):
        raise ValueError(f"`host={host!r}` is open to other machines, so it needs `token_file`")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        # Only with its protocol named does asyncio turn off Nagle's 40 ms of waiting.
        family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.socket(family, kind, protocol or socket.IPPROTO_TCP)
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(address)
        except OSError:
            listener.close()
            raise
    except OSError as error:
        raise ValueError(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another `port` or `host`"
        ) from None
    return listener


def _run(app: FastAPI, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    server = uvicorn.Server(config)
    # Uvicorn raises the signal again once it has drained, which must not cut the save short.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)
    listener.listen(config.backlog)
    on_ready()
    server.run([listener])
