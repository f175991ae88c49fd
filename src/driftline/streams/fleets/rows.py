"""A row of a fleet's database: a state, a compressed one, or a pointer to a shard's file."""

import zlib

from driftline.state.container import damaged
from driftline.streams.fleets.shards import Shards

# A young series, which is its rows, shrinks to a third. A grown one's matrices hardly shrink.
_MOST_PACKED = 2**17
_ZLIB_START = b"\x78"


def packed(data: bytes) -> bytes:
    return zlib.compress(data, 1) if len(data) <= _MOST_PACKED else data


def state_in(row: bytes, shards: Shards | None, name: str) -> bytes:
    """The state that a row of the database holds, or points to."""
    try:
        return unpacked(row if shards is None else shards.follow(row, name))
    except zlib.error as error:
        raise damaged(name, str(error)) from None


def unpacked(row: bytes) -> bytes:
    if row.startswith(_ZLIB_START):
        unpacker = zlib.decompressobj()
        row = unpacker.decompress(row, _MOST_PACKED + 1)
        if not unpacker.eof:
            raise zlib.error("its packed bytes do not end")
    return row
