"""The options of the commands that read from and write to databases."""

from typing import Annotated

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
