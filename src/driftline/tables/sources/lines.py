"""Lines of text from a file or a live pipe."""

import codecs
import io
import select
import sys
import time
from collections.abc import Callable, Iterator
from itertools import chain

from driftline.tables.cells.kinds import quoted
from driftline.tables.limits import LIVE_PATIENCE_SECONDS, LONGEST_LINE

_CHUNK_BYTES = 1 << 16
_POLL_SECONDS = 0.1
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


class Lines:
    """Decoded lines, each ending in "\\n" but perhaps the last, with a look at those ahead."""

    def __init__(
        self,
        name: str,
        stream: io.BufferedIOBase,
        *,
        encoding: str | None,
        live: bool,
        notes: dict[str, str],
    ) -> None:
        self.name = name
        self.live = live
        self.ahead: list[str] = []
        self.count = 0
        self.ended = False
        self.unfinished = ""
        self.unfinished_was_read = False
        self.stop: Callable[[], bool] = lambda: False
        self._stream = stream
        self._notes = notes
        self._encoding = encoding
        self._decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
        self._after_return = False
        self._started = False
        self._patient_until = time.monotonic() + LIVE_PATIENCE_SECONDS

    def __iter__(self) -> Iterator[str]:
        """The complete lines. What follows the last line end stays in `unfinished`."""
        return chain.from_iterable(self._batches())

    def _batches(self) -> Iterator[list[str]]:
        while self.ahead or not self.ended:
            batch, self.ahead = self.ahead, []
            yield batch
            if not self.ahead:
                self.read_more()

    def would_wait(self, lines_used: int) -> bool:
        """Whether a reader that has used so many lines would have to wait for the next."""
        while self.live and not self.ended and lines_used >= self.count:
            if not self._has_bytes(max(0.0, self._patient_until - time.monotonic())):
                return True
            self.read_more()
        return False

    def read_more(self) -> None:
        if self.ended:
            return
        while self.live and sys.platform != "win32" and not self._has_bytes(_POLL_SECONDS):
            if self.stop():
                self.ended, self.unfinished = True, ""
                return
        chunk = self._stream.read1(_CHUNK_BYTES)
        self.ended = not chunk
        text = self._decode(chunk)
        if text and not self._started:
            text, self._started = text.removeprefix("\ufeff"), True
        # A line counts as ended at its "\r", without waiting for a "\n" that may follow.
        if self._after_return and text:
            text, self._after_return = text.removeprefix("\n"), False
        self._after_return |= text.endswith("\r")
        lines = io.StringIO(self.unfinished + text, newline=None).readlines()
        if lines and len(lines[0].rstrip("\n")) > LONGEST_LINE:
            raise ValueError(
                f"{self.name}, line {self.count + 1}: longer than the limit of "
                f"{LONGEST_LINE:,} characters"
            )
        self.unfinished = lines.pop() if lines and not lines[-1].endswith("\n") else ""
        self.ahead += lines
        self.count += len(lines)

    def _has_bytes(self, seconds: float) -> bool:
        if not self._started:
            return True  # the first bytes sit in the stream's buffer, where select cannot see them
        # Windows cannot poll a pipe, so there each read is answered on its own.
        return sys.platform != "win32" and bool(select.select([self._stream], [], [], seconds)[0])

    def _decode(self, chunk: bytes) -> str:
        if self._decoder is None:
            # ASCII reads the same either way, so the choice waits for a byte that tells.
            if chunk.isascii() and (self._started or b"\0" not in chunk[:2]):
                return chunk.decode("ascii")
            while chunk[-1] > 0x7F and (rest_of_character := self._stream.read1(2)):
                chunk += rest_of_character
            self._encoding = self._detect(chunk)
            self._decoder = codecs.getincrementaldecoder(self._encoding)()
        try:
            return self._decoder.decode(chunk)
        except UnicodeError as error:
            line = self.count + 1 + chunk[: getattr(error, "start", 0)].count(b"\n")
            raise ValueError(
                f"{self.name}, line {line}: not {self._encoding} text; pass `encoding`"
            ) from None

    def _detect(self, chunk: bytes) -> str:
        from chardet import detect

        found = detect(chunk, include_encodings=_ENCODINGS)["encoding"]
        if found is None:
            raise ValueError(
                f"{self.name} is not UTF-8, UTF-16 or Windows-1252 text; pass `encoding`"
            )
        encoding = codecs.lookup(found).name
        if not encoding.startswith("utf-8"):
            self._notes["encoding"] = f"encoding {encoding}"
        return encoding


def unread_line_note(line: str, *, may_be_whole: bool) -> str:
    remedy = "; if it is whole, add a line end" if may_be_whole else ""
    return f"the last line was left unread, as it may be half written: {quoted(line)}{remedy}"
