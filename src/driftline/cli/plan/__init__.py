"""`driftline plan`: the work to reach a target error at each batch size."""

import math
import sys
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftline._text import printable
from driftline.cli.options import curves as shared
from driftline.cli.options import tables
from driftline.cli.printing.flags import with_flags
from driftline.cli.printing.reporting import print_table
from driftline.cli.printing.terminal import (
    announced_compilation,
    column_names,
    comma_list,
    print_json,
)

if TYPE_CHECKING:
    from driftline.cli.plan.findings import Findings
    from driftline.curves import RateSchedule

_SCHEDULE_SHARES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)  # Of its steps.


def command(
    rule: shared.Rule,
    error: Annotated[float, typer.Option(help="The target error, such as 0.01.")],
    similarity: Annotated[
        float | None, typer.Option(help="a, from 0 to 1. Two inputs of one batch correlate a².")
    ] = None,
    dimension: Annotated[
        int | None, typer.Option(help="N, the number of features. With --data, its columns.")
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="Estimate a from this table's rows.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that names each row's batch.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="Train on this column's two classes as well.")
    ] = None,
    features: Annotated[
        str | None, typer.Option(metavar="A,B", help="The inputs; by default all numeric columns.")
    ] = None,
    ignore: Annotated[
        str | None, typer.Option(metavar="A,B", help="Columns to leave out, such as an id.")
    ] = None,
    batch: Annotated[
        str | None, typer.Option(metavar="K[,K]", help="The sizes to list; by default 1,2,4,...")
    ] = None,
    fresh_cost: Annotated[
        float, typer.Option(help="The price of a new parent, where a correlated copy costs 1.")
    ] = 1.0,
    max_steps: Annotated[int | None, typer.Option(help="The most steps you can afford.")] = None,
    rate: shared.Rate = "1",
    schedule: Annotated[
        bool, typer.Option("--schedule", help="Show the best varying rate at the cheapest size.")
    ] = False,
    drift: shared.Drift = 0.0,
    label_noise: shared.LabelNoise = 0.0,
    decay: shared.Decay = 0.0,
    shared_labels: shared.SharedLabels = False,
    parents: shared.Parents = 1,
    start_overlap: shared.StartOverlap = 0.0,
    start_length: shared.StartLength = 1.0,
    missing: tables.Missing = None,
    encoding: tables.Encoding = None,
    separator: tables.Separator = None,
    decimal: tables.Decimal = None,
    header: tables.Header = None,
    sheet: tables.Sheet = None,
    out: shared.Out = None,
    plot: shared.Plot = None,
    as_json: shared.Json = False,
) -> None:
    """The steps and examples to reach an error, and where a larger batch stops paying."""
    from driftline import curves
    from driftline.cli.plan import findings, rows
    from driftline.curves.planning import target_tilt
    from driftline.curves.setting import make_setting
    from driftline.tables.opening import open_table
    from driftline.tables.output import write_table

    reading, asked_rate = None, shared.rate_option(rate)
    if data is not None:
        if similarity is not None or group is None:
            raise ValueError("--data needs --group COL, and takes the place of --similarity")
        if label is not None and (drift or start_overlap or rule.lower() == "optimal"):
            raise ValueError(
                "--label cannot train with --drift, --start-overlap or the optimal rule, "
                "as each needs a known teacher"
            )
        options = tables.read_options(
            missing=missing,
            encoding=encoding,
            separator=separator,
            decimal=decimal,
            header=header,
            sheet=sheet,
        )
        roles = rows.Roles(group, label, column_names(features) or (), column_names(ignore) or ())
        with open_table(data, options) as table:
            reading = rows.read_rows(table, roles, real_labels=rule.lower() == "lms")
        similarity = reading.estimate.similarity
        dimension = reading.estimate.dimension if dimension is None else dimension
    elif group or label or features or ignore:
        raise ValueError("--group, --label, --features and --ignore need --data FILE")
    if similarity is None or dimension is None:
        raise ValueError("give --similarity and --dimension, or --data and --group")
    labelled, notes = (reading.labelled, reading.notes) if reading else (None, [])
    if labelled is not None and labelled.shares_labels and not shared_labels:
        shared_labels = True
        notes.append("The rows of each group have one label, so the plan is for shared labels.")
    problem: dict[str, Any] = {"similarity": similarity, "drift": drift, "label_noise": label_noise}
    problem |= {"decay": decay, "labels": "shared" if shared_labels else "teacher"}
    problem |= {"parents": parents, "start_overlap": start_overlap, "start_length": start_length}
    planner = partial(
        curves.plan,
        rule,
        dimension=dimension,
        fresh_cost=fresh_cost,
        max_steps=max_steps,
        **problem,
    )
    question = planner, error, asked_rate, comma_list("--batch", batch, int) or None
    setting = make_setting(rule, 1, rate=asked_rate, **problem)
    target_tilt(setting, error)  # Refuses a bad error before any training.
    with announced_compilation():
        if labelled is None:
            found = findings.by_theory(*question)
        else:
            found = findings.by_training(labelled, setting, *question, max_steps)
    varying = None
    if schedule and found.best is not None:
        target, size = found.best.settings["error"], found.best.cheapest
        varying = curves.best_schedule(rule, target, batch=size, dimension=dimension, **problem)
    if plot is not None:
        _draw(plot, found)
    if out is not None:
        write_table(out, _cells(found.columns))
    if as_json:
        summary = _summary(found, varying, setting.describe() | {"error": error})
        summary |= {"data": asdict(reading.estimate)} if reading else {}
        print_json(summary | {"notes": notes + found.notes}, to_stderr=out == "-")
    else:
        _print(found, varying, notes, findings.advice(found), to_stderr=out == "-")


def _cells(columns: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: list(map(_count, values)) for name, values in columns.items()}


def _count(value: float) -> int | float | None:
    """A whole number as such, and None for a target that is never reached."""
    if not math.isfinite(value):
        return None
    return int(value) if value == int(value) else float(value)


def _all_columns(found: "Findings") -> dict[str, Any]:
    """Those of the given rate, then those of the best."""
    first = {name: cells for name, cells in found.columns.items() if not name.startswith("best_")}
    return first | found.beside() | found.columns


def _schedule_columns(schedule: "RateSchedule") -> dict[str, Any]:
    import numpy as np

    steps = np.unique(np.round(schedule.steps * np.array(_SCHEDULE_SHARES)))
    times = steps / schedule.settings["dimension"]
    values = {
        name: np.interp(times, schedule.t, getattr(schedule, name)) for name in ("rate", "error")
    }
    return {"step": steps, **values}


def _records(columns: dict[str, Any]) -> list[dict[str, Any]]:
    rows = zip(*_cells(columns).values(), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _summary(
    found: "Findings", schedule: "RateSchedule | None", settings: dict[str, Any]
) -> dict[str, Any]:
    summary = {name: value for name, value in settings.items() if name != "batch"}
    if found.asked is not None and found.best is not None:
        summary = {**found.asked.settings, "error": settings["error"]}
        summary |= {"cheapest": found.asked.cheapest, "limit": found.asked.limit}
        summary |= {"best_cheapest": found.best.cheapest, "best_limit": found.best.limit}
    summary["rows"] = _records(_all_columns(found))
    if schedule is not None:
        summary["schedule"] = {"batch": schedule.settings["batch"], "steps": schedule.steps}
        summary["schedule"]["rows"] = _records(_schedule_columns(schedule))
    return summary


def _print(
    found: "Findings",
    schedule: "RateSchedule | None",
    notes: list[str],
    advice: list[str],
    *,
    to_stderr: bool,
) -> None:
    def say(*lines: str) -> None:
        for line in lines:
            print(printable(with_flags(line)), file=sys.stderr if to_stderr else sys.stdout)

    def show(columns: dict[str, Any]) -> None:
        print_table(list(columns), zip(*_cells(columns).values(), strict=True), to_stderr=to_stderr)

    if notes:
        say(*notes, "")
    show(_all_columns(found))
    say("", *advice, *found.notes)
    if schedule is not None:
        size = schedule.settings["batch"]
        say("", f"The best schedule for a batch of {size:,} takes {schedule.steps:,} steps:")
        show(_schedule_columns(schedule))
    elif advice:
        say("A rate that varies may be quicker still: --schedule shows the best.")


def _draw(path: str, found: "Findings") -> None:
    from driftline.plots.figures import new_figure, save_figure

    figure, (axes,) = new_figure()
    if found.asked is not None and found.best is not None:
        if found.best is not found.asked:
            found.asked.plot(axes, label=f"η = {found.asked.settings['rate']:g}")
        found.best.plot(axes, label="best η")
    for name, marker in (("measured_steps", "x"), ("best_measured_steps", "+")):
        if name in found.columns:
            sizes, steps, words = (
                found.columns["batch"],
                found.columns[name],
                name.replace("_", " "),
            )
            axes.loglog(sizes, steps, marker, color="black", markersize=9, label=words)
    axes.set_xlabel("batch size K")
    axes.legend(frameon=False, fontsize="small")
    save_figure(figure, path)
