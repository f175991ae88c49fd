"""Compressed text, which may be several streams joined."""

import bz2
import io
import lzma
import zlib
from typing import IO, Any

COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ": "xz"} | {
    b"BZh%d1AY" % level: "bzip2" for level in range(1, 10)
}
_CHUNK_BYTES = 1 << 16
_CHUNKS_CHECKED = 1000


class Unpacked(io.BufferedIOBase):
    """Damage in any stream is bad input. `bz2.open` and `lzma.open` take it for the file's end."""

    def __init__(self, name: str, file: IO[bytes], compression: str) -> None:
        self._name, self._file, self._compression = name, file, compression
        self._stream = self._new_stream()
        self._is_damaged = False

    def read(self, size: int | None = -1) -> bytes:
        """Some bytes, no more than `size`; none only at the end."""
        try:
            return self._next(size if size and size > 0 else _CHUNK_BYTES)
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            self._is_damaged = True
            raise ValueError(f"{self._name} is damaged or cut short: {error}") from None

    read1 = read

    def blame_damage(self, kind: type[BaseException] | None, *_: object) -> None:
        """Damage garbles rows before a checksum shows it, so after a bad row, read on to one."""
        if kind is ValueError and not self._is_damaged:
            for _chunk in range(_CHUNKS_CHECKED):
                if not self.read():
                    break

    def _new_stream(self) -> Any:
        if self._compression == "gzip":
            return zlib.decompressobj(16 + zlib.MAX_WBITS)
        return lzma.LZMADecompressor() if self._compression == "xz" else bz2.BZ2Decompressor()

    def _next(self, size: int) -> bytes:
        while True:
            if self._stream.eof:
                if not (packed := self._after_padding(self._stream.unused_data)):
                    return b""
                self._stream = self._new_stream()
            elif getattr(self._stream, "needs_input", True):
                packed = getattr(self._stream, "unconsumed_tail", b"")
                packed = packed or self._file.read(_CHUNK_BYTES)
                if not packed:
                    raise EOFError("it ends in the middle of its data")
            else:
                packed = b""
            if unpacked := self._stream.decompress(packed, size):
                return unpacked

    def _after_padding(self, packed: bytes) -> bytes:
        while not packed.lstrip(b"\0"):
            if not (packed := self._file.read(_CHUNK_BYTES)):
                break
        return packed.lstrip(b"\0")
