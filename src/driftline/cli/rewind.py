"""`driftline rewind`: make a state forget what came after a time or a row."""

from pathlib import Path
from typing import Annotated

import typer

from driftline.cli.options.streams import Json
from driftline.cli.printing.predictions import counted, joined, print_sections
from driftline.cli.printing.terminal import announced_compilation, print_json


def command(
    state: Annotated[Path, typer.Argument(metavar="STATE", help="A state of driftline predict.")],
    to: Annotated[
        str | None, typer.Option(metavar="TIME", help="Keep the rows up to and at this time.")
    ] = None,
    to_row: Annotated[
        int | None, typer.Option(metavar="N", help="Keep the rows up to and with this number.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Forget the rows after a time or a row, so that they are new again. No output is cut."""
    from driftline.runs.live.stream import Stream

    state.stat()  # A missing file is the error, not the lack of a target.
    with announced_compilation(), Stream(state=state) as stream:
        forgotten = stream.rewind(to, to_row=to_row)
        summary = stream.summary()
    result = {
        "forgotten": forgotten,
        "rows": summary["rows"],
        "last_time": summary.get("last_time"),
    }
    if as_json:
        print_json(result)
        return
    kept = joined(counted(result["rows"], "row"), result["last_time"], between=", up to ")
    print_sections([f"Forgot {counted(forgotten, 'row')}. The state now has {kept}."])
