"""The options of the commands that read from and write to databases."""

from typing import Annotated, Any

import typer

Query = Annotated[
    str | None,
    typer.Option(
        "--query",
        metavar="SQL",
        help="With a database's URL as FILE, the SELECT that gives the table, in order of time.",
    ),
]
OutTable = Annotated[
    str | None,
    typer.Option(
        "--out-table",
        metavar="NAME",
        help="With a database's URL as --out, the table that takes the rows.",
    ),
]


def source_and_sink(
    file: str, query: str | None, out: str | None, out_table: str | None
) -> tuple[Any, Any]:
    """What `open_run` reads and what `send_to` writes: each a file's name or in a database."""
    from driftline.tables.databases.out_table import as_output
    from driftline.tables.databases.query import as_source

    return as_source(file, query), as_output(out, out_table)
