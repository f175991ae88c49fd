"""`driftline report`: the service's page, as one file."""

from pathlib import Path
from typing import Annotated

import typer

from driftline._extras import require
from driftline.cli.printing.terminal import announced_compilation, notice


def command(
    state: Annotated[
        Path, typer.Argument(metavar="STATE", help="A file from predict, serve or a Stream.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="Where to write the page.")],
    key: Annotated[
        list[str] | None,
        typer.Option(
            "--key",
            metavar="KEY",
            help="Draw this series of a fleet. May be repeated. [default: the 12 worst]",
        ),
    ] = None,
) -> None:
    """Write a page that shows how a model is doing, to open or send on without a network."""
    for module in ("pydantic_core", "plotly"):
        require(module, extra="serve", purpose="this command")

    from driftline.service.page.document import write_report

    if out.resolve() == state.resolve():
        raise ValueError(f"--out would overwrite the state, {state}")
    if out.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--out names a web page, so it ends in .html, unlike {out}")
    with announced_compilation():
        write_report(state, out, key or [])
    notice(f"wrote {out}")
