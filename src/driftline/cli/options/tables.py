"""The options of every command that reads a table.

A command takes each as a parameter whose default is None, and hands them to `read_options`.
"""

from typing import TYPE_CHECKING, Annotated

import typer

from driftline.cli.printing.terminal import column_names

if TYPE_CHECKING:
    from driftline.tables.opening import ReadOptions

Missing = Annotated[
    list[str] | None,
    typer.Option(
        "--missing",
        metavar="VALUE",
        help="A number or word that stands for a missing value, such as -999. May be repeated.",
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        metavar="NAME",
        help="The text encoding, if not UTF-8, UTF-16 or Windows-1252.",
    ),
]
Separator = Annotated[
    str | None,
    typer.Option(
        "--separator",
        metavar="CHAR",
        help="What separates the columns: a character, 'tab' or 'space'. Found if not given.",
    ),
]
Decimal = Annotated[
    str | None,
    typer.Option("--decimal", metavar="MARK", help="The decimal mark, . or , Found if not given."),
]
Header = Annotated[
    int | None,
    typer.Option(
        "--header",
        metavar="LINE",
        help="The line that holds the column names, or 0 if none does. Found if not given.",
    ),
]
Sheet = Annotated[
    str | None,
    typer.Option("--sheet", metavar="NAME", help="The sheet to read in an xlsx workbook."),
]
Categories = Annotated[
    str | None,
    typer.Option(
        "--categories",
        metavar="A,B",
        help="Columns to read as categories even where they hold numbers.",
    ),
]
TimeFormat = Annotated[
    str | None,
    typer.Option(
        "--time-format",
        metavar="FORMAT",
        help="How times are written: day-first, month-first, a pattern such as "
        "'%d/%m/%Y %H:%M', epoch, epoch-ms, excel or number. Found if not given.",
    ),
]
TimeZone = Annotated[
    str | None,
    typer.Option(
        "--time-zone",
        metavar="ZONE",
        help="The zone of local times, such as Europe/Rome, so that daylight-saving changes "
        "are understood.",
    ),
]
Sort = Annotated[
    bool,
    typer.Option("--sort", help="Sort the rows by time first. Newest first needs no option."),
]
Aggregate = Annotated[
    str | None,
    typer.Option(
        "--aggregate",
        metavar="HOW",
        help="Make one row of each step's: the target's sum, mean, min, max, first, last or count.",
    ),
]
Gaps = Annotated[
    str | None,
    typer.Option(
        "--gaps",
        metavar="WHAT",
        help="What a step without rows means: missing, or zero. [default: missing]",
    ),
]
Long = Annotated[
    str | None,
    typer.Option(
        "--long",
        metavar="NAME,VALUE",
        help="The table has a row for each tag and time; these columns hold the tag and its value.",
    ),
]
Wide = Annotated[
    bool,
    typer.Option(
        "--wide",
        help="The table has a column for each date; they become the columns time and value.",
    ),
]


def read_options(
    *,
    missing: list[str] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    categories: str | None = None,
    sort: bool = False,
    aggregate: str | None = None,
    gaps: str | None = None,
    long: str | None = None,
    wide: bool = False,
) -> "ReadOptions":
    from driftline.tables.opening import ReadOptions

    return ReadOptions(
        missing=tuple(missing or ()),
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header=header,
        sheet=sheet,
        categories=column_names(categories) or (),
        sort=sort,
        aggregate=aggregate,
        gaps=gaps,
        long=column_names(long) or (),
        wide=wide,
    )
