"""The one thread that owns the stream. It takes requests in groups, and answers once on disk."""

import asyncio
import logging
import queue
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from driftline.service.served import Draft, ServedStream

REFUSALS = (ValueError, TypeError, KeyError)

_STORAGE_ERRORS = (OSError, sqlite3.Error)
_IDLE_SECONDS = 0.5
# However long a save takes, saves by the clock take at most this share of the time.
_SAVING_SHARE = 0.1

log = logging.getLogger("driftline")


class UnavailableError(Exception):
    """The state cannot be written just now."""


@dataclass
class _Task:
    call: Callable[[ServedStream], Any]
    keys: Callable[[ServedStream], set[str]] | None
    future: "asyncio.Future[Any]"
    draft: Draft | None = None
    result: Any = None


class Worker:
    """`version` rises with each change. `trouble` says why changes are refused, while they are."""

    def __init__(self, open_stream: Callable[[], ServedStream], save_every: float) -> None:
        self._open, self._save_every = open_stream, save_every
        self._stream: ServedStream | None = open_stream()
        self.job = self._stream.job
        self.version = self._saved_version = 0
        self.trouble: str | None = None
        self._saved_at, self._saving_took = time.monotonic(), 0.0
        self._inbox: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self._replays = ThreadPoolExecutor(2, "replay")
        self._replaying: set[str] = set()
        self._parked: list[_Task] = []
        self._thread = threading.Thread(target=self._work, name="stream")
        self._thread.start()

    async def read(self, call: Callable[[ServedStream], Any]) -> Any:
        return await self.change(call, None)

    async def change(
        self, call: Callable[[ServedStream], Any], keys: Callable[[ServedStream], set[str]] | None
    ) -> Any:
        """What `call` gives, once it is on disk. `keys` names the series that it would change."""
        future = asyncio.get_running_loop().create_future()
        self._inbox.put(_Task(call, keys, future))
        return await future

    def close(self) -> None:
        """Finish what has been asked, and save."""
        self._inbox.put(None)
        self._thread.join()
        self._replays.shutdown()
        if self._stream is None:
            raise OSError(f"{self.trouble}; all that was acknowledged is in its journal")
        self._stream.close()

    def _work(self) -> None:
        is_closing = False
        while not is_closing or self._replaying:
            arrived: list[_Task | None] = []
            with suppress(queue.Empty):
                arrived.append(self._inbox.get(timeout=_IDLE_SECONDS))
            if self.trouble is not None:
                self._save_if_due(0.0)
            arrived += [self._inbox.get() for _ in range(self._inbox.qsize())]
            is_closing |= None in arrived
            self._answer(deque(filter(None, arrived)))
            if self.version != self._saved_version:
                self._save_if_due(self._save_every)

    def _answer(self, tasks: deque[_Task]) -> None:
        done = []
        while tasks:
            task = tasks.popleft()
            if task.draft is not None:
                self._replaying -= task.draft.keys
                tasks.extendleft(reversed(self._parked))
                self._parked = []
            try:
                if self._attempt(task):
                    done.append(task)
            except Exception as error:
                task.result = self._explained(error)
                done.append(task)
        changes = [task for task in done if task.keys and not isinstance(task.result, Exception)]
        if changes:
            self.version += 1
            try:
                self._open_stream().commit()
            except Exception as error:
                failure = self._explained(error)
                for task in changes:
                    task.result = failure
        if done:
            with suppress(RuntimeError):  # The loop has closed, and nobody waits.
                done[0].future.get_loop().call_soon_threadsafe(_settle, done)

    def _attempt(self, task: _Task) -> bool:
        """False if the task is to come round again, after a replay."""
        stream = self._open_stream()
        if task.keys is not None:
            if self.trouble is not None:
                raise UnavailableError(self.trouble)
            if self._replaying and task.draft is None and self._replaying & task.keys(stream):
                self._parked.append(task)
                return False
        task.result = draft = task.call(stream)
        if not isinstance(draft, Draft):
            return True
        self._replaying |= draft.keys
        replay = self._replays.submit(draft.replay)

        def adopt(stream: ServedStream) -> Any:
            replay.result()
            return stream.adopt(draft)

        replay.add_done_callback(lambda _: self._inbox.put(replace(task, call=adopt, draft=draft)))
        return False

    def _open_stream(self) -> ServedStream:
        if self._stream is None:
            raise UnavailableError(self.trouble)
        return self._stream

    def _explained(self, error: Exception) -> Exception:
        """What the client is to hear. A stream that can no longer be trusted is given up."""
        stream = self._stream
        # SQLite may have rolled back series that the stream takes for written.
        is_sound = stream is None or (stream.is_whole and not isinstance(error, sqlite3.Error))
        if is_sound and isinstance(error, (*REFUSALS, UnavailableError)):
            return error
        if not isinstance(error, _STORAGE_ERRORS):
            log.error("a request failed", exc_info=error)
            if is_sound:
                return error
        if stream is not None and not is_sound:
            self._stream = None
            stream.abandon()
        return self._note_trouble(error)

    def _note_trouble(self, error: Exception) -> UnavailableError:
        trouble = f"the state cannot be written: {getattr(error, 'strerror', None) or error}"
        if self.trouble is None:
            log.error("%s; answering 503 until it can", trouble)
        self.trouble = trouble
        return UnavailableError(trouble)

    def _save_if_due(self, pause: float) -> None:
        """Only a whole save ends trouble: after a failed sync, the journal proves nothing."""
        began = time.monotonic()
        if began - self._saved_at < max(pause, self._saving_took / _SAVING_SHARE):
            return
        try:
            self._stream = self._stream or self._open()
            self._stream.save()
        except Exception as error:
            self._note_trouble(error)
            self._explained(error)
        else:
            if self.trouble is not None:
                log.warning("the state can be written again")
                self.version += 1
            self.trouble, self._saved_version = None, self.version
        self._saved_at = time.monotonic()
        self._saving_took = self._saved_at - began


def _settle(tasks: list[_Task]) -> None:
    for task in tasks:
        if task.future.done():
            continue
        if isinstance(task.result, Exception):
            task.future.set_exception(task.result)
        else:
            task.future.set_result(task.result)
