"""The options of the commands that run models over a table: columns, clock, fleet and state.

Each defaults to None, which leaves it to the state file, or else to the job's own default.
"""

import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftline._checks import one_of
from driftline.cli.options.tables import read_options
from driftline.cli.printing.terminal import column_names, comma_list

if TYPE_CHECKING:
    from driftline.runs.run_options import RunOptions
    from driftline.tables.opening import ReadOptions


_READING = ("missing", "encoding", "separator", "decimal", "header", "sheet", "categories")
_SHAPING = ("sort", "aggregate", "gaps", "long", "wide")
_OPERATING = ("state", "workers", "cluster", "max_memory", "save_every")
_PLAIN_SETTINGS = (
    "target",
    "time_format",
    "time_zone",
    "step",
    "holidays",
    "by",
    "effort",
    "level",
    "seed",
)


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A table: CSV or similar text, JSON Lines, Parquet or xlsx; - is standard input. "
        "Or a database's URL, with --query.",
    ),
]
Target = Annotated[list[str], _option("--target", "COL", "The column to predict.")]
Ignore = Annotated[str | None, _option("--ignore", "A,B", "Columns to leave out.")]
Time = Annotated[
    str | None,
    _option(
        "--time", "COL[,COL]", "The time of each row: one column, or its parts, such as year,month."
    ),
]
Step = Annotated[
    str | None,
    _option(
        "--step",
        "SPAN",
        "Such as 15min, or 1B for working days. Found if not given.",
    ),
]
Holidays = Annotated[
    str | None,
    _option("--holidays", "US|DE-BY", "Learn the effect of this place's public holidays."),
]
Minimum = Annotated[float | None, _option("--min", "V", "The lowest possible target, such as 0.")]
Maximum = Annotated[float | None, _option("--max", "V", "The highest possible target.")]
Effort = Annotated[str | None, _option("--effort", "NAME", "fast, default or best.")]
Level = Annotated[
    float | None, _option("--level", "P", "The interval's probability. [default: 0.9]")
]
Quantiles = Annotated[
    str | None, _option("--quantiles", "P,P", "Further quantiles to write, such as 0.1,0.5.")
]
Seed = Annotated[int | None, _option("--seed", "N", "The seed of the random numbers. [default: 0]")]
By = Annotated[
    str | None, _option("--by", "A[,B]", "Keep one model for each value of these columns.")
]
Share = Annotated[
    bool | None,
    typer.Option(
        "--share/--no-share",
        help="Let the young series of --by learn from the others.",
        show_default=False,
    ),
]
Workers = Annotated[
    int | None,
    _option("--workers", "N", "Threads for --by, or for several targets. [default: one a core]"),
]
Cluster = Annotated[
    str | None, _option("--cluster", "ADDRESS", "Run the models on this Dask scheduler's workers.")
]
MaxMemory = Annotated[
    float | None,
    _option(
        "--max-memory",
        "MB",
        "Memory for the models of --by; the rest wait on disk. [default: 1000]",
    ),
]
State = Annotated[
    Path | None,
    _option(
        "--state",
        "FILE",
        "Go on from this file, if it exists, and save to it. No row is learned twice.",
    ),
]
SaveEvery = Annotated[
    float | None, _option("--save-every", "SECONDS", "How often to save the state. [default: 30]")
]
Out = Annotated[
    str | None,
    _option(
        "--out",
        "FILE",
        "Write the rows here: .csv, .tsv, .jsonl or a database's URL; - is standard output.",
    ),
]
BadRows = Annotated[
    str | None,
    _option("--bad-rows", "stop|skip", "With skip, warn of a row that cannot be read, and go on."),
]
Append = Annotated[
    bool, typer.Option("--append", help="Add the new rows to --out instead of replacing it.")
]
Plot = Annotated[Path | None, _option("--plot", "FILE", "Draw a figure: .png, .svg or .pdf.")]
Json = Annotated[bool, typer.Option("--json", help="Print the summary as one JSON object.")]


def prepare(
    arguments: dict[str, Any], **own_settings: Any
) -> tuple[dict[str, Any], "ReadOptions", "RunOptions"]:
    """What `open_run` needs, from a command's `arguments` by name and the settings of its own."""
    from driftline.runs.paths import check_paths
    from driftline.runs.run_options import RunOptions
    from driftline.tables.options import BAD_ROWS

    def chosen(*names: str) -> dict[str, Any]:
        return {name: arguments[name] for name in names}

    arguments = arguments | {"target": only_target(arguments["target"])}
    settings = _given(
        **chosen(*_PLAIN_SETTINGS),
        **{name: column_names(arguments[name]) for name in ("features", "ignore", "time")},
        lags=comma_list("--lags", arguments["lags"], int) or None,
        quantiles=comma_list("--quantiles", arguments["quantiles"], float) or None,
        min=arguments["minimum"],
        max=arguments["maximum"],
        **own_settings,
    )
    options = read_options(**chosen(*_READING, *_SHAPING))
    if arguments["bad_rows"] is not None:
        skips = one_of("--bad-rows", arguments["bad_rows"], BAD_ROWS) == "skip"
        options = replace(options, skip_bad_lines=skips)
    labels: dict[str, Any] = {name: arguments.get(name) for name in ("labels", "labels_out")}
    on_main_thread = threading.current_thread() is threading.main_thread()
    run_options = RunOptions(
        **_given(**chosen(*_OPERATING)), signals=on_main_thread, labels=labels["labels"]
    )
    check_paths(arguments["file"], **chosen("out", "append", "state", "plot"), **labels)
    if arguments["plot"] is not None:
        from driftline.plots.figures import check_figure_path

        check_figure_path(arguments["plot"])
    return settings, options, run_options


def only_target(targets: list[str] | None) -> str | None:
    if targets and len(targets) > 1:
        raise ValueError("this command takes one --target; give each a run of its own")
    return targets[0] if targets else None


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
