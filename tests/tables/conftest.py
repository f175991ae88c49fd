import math
from types import SimpleNamespace

import pytest

from driftline.tables.opening import ReadOptions, open_table


def contents(table, size):
    """Every column by its kind, with None for a missing value."""
    columns = {name: [] for name in table.columns}
    for block in table.blocks(size):
        for name, values in columns.items():
            if table.format.kinds[name] in ("number", "empty"):
                values += [None if math.isnan(x) else x for x in block.numbers(name).tolist()]
            else:
                values += block.texts(name)
    summary = "; ".join(table.format.describe())
    return SimpleNamespace(columns=columns, summary=summary, table=table, format=table.format)


@pytest.fixture
def drain():
    return lambda table: contents(table, 1000)


@pytest.fixture
def read(tmp_path):
    """Save text or bytes, and read them back as a table."""

    def read(content, *, saved=None, size=1000, **options):
        path = tmp_path / "plant.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_table(path, ReadOptions(**options), saved) as table:
            return contents(table, size)

    return read
