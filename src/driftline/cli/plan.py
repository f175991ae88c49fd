"""`driftline plan`: the work to reach a target error at each batch size."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from driftline._checks import suggestion
from driftline._text import printable
from driftline.cli.options import curves as shared
from driftline.cli.options import tables
from driftline.cli.printing.reporting import print_table
from driftline.cli.printing.terminal import column_names, comma_list, print_json

if TYPE_CHECKING:
    from driftline.curves import Plan, Similarity
    from driftline.tables.opening import Table

ASSUMPTIONS = "The theory assumes Gaussian inputs and a linear teacher; your data may have neither."

_BLOCK_ROWS = 4096
_NAMES_SHOWN = 12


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
    features: Annotated[
        str | None, typer.Option(metavar="A,B", help="The inputs; by default all numeric columns.")
    ] = None,
    ignore: Annotated[
        str | None, typer.Option(metavar="A,B", help="Columns to leave out, such as the label.")
    ] = None,
    batch: Annotated[
        str | None, typer.Option(metavar="K[,K]", help="The sizes to list; by default 1,2,4,...")
    ] = None,
    fresh_cost: Annotated[
        float, typer.Option(help="The price of a new parent, where a correlated copy costs 1.")
    ] = 1.0,
    max_steps: Annotated[int | None, typer.Option(help="The most steps you can afford.")] = None,
    rate: shared.Rate = 1.0,
    drift: shared.Drift = 0.0,
    label_noise: shared.LabelNoise = 0.0,
    decay: shared.Decay = 0.0,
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
    from driftline.tables.opening import open_table
    from driftline.tables.output import write_table

    estimate = None
    notes: list[str] = []
    if data is not None:
        if similarity is not None or group is None:
            raise ValueError("--data needs --group COL, and takes the place of --similarity")
        options = tables.read_options(
            missing=missing,
            encoding=encoding,
            separator=separator,
            decimal=decimal,
            header=header,
            sheet=sheet,
        )
        with open_table(data, options) as table:
            inputs = _input_columns(table, group, features, ignore)
            estimate, notes = _estimate(table, group, inputs)
        similarity = estimate.similarity
        dimension = estimate.dimension if dimension is None else dimension
    elif group or features or ignore:
        raise ValueError("--group, --features and --ignore need --data FILE")
    if similarity is None or dimension is None:
        raise ValueError("give --similarity and --dimension, or --data and --group")
    plan = curves.plan(
        rule,
        error,
        similarity=similarity,
        dimension=dimension,
        batches=comma_list("--batch", batch, int) or None,
        fresh_cost=fresh_cost,
        max_steps=max_steps,
        rate=rate,
        drift=drift,
        label_noise=label_noise,
        decay=decay,
    )
    if plot is not None:
        _draw(plot, plan)
    columns = {name: list(map(_count, values)) for name, values in plan.to_dict().items()}
    if out is not None:
        write_table(out, columns)
    rows = list(zip(*columns.values(), strict=True))
    if as_json:
        summary = {**plan.settings, "cheapest": plan.cheapest, "limit": plan.limit}
        summary["rows"] = [dict(zip(columns, row, strict=True)) for row in rows]
        summary |= {"data": asdict(estimate)} if estimate else {}
        print_json(summary | {"notes": notes + _cautions(plan)}, to_stderr=out == "-")
        return
    stream = sys.stderr if out == "-" else sys.stdout
    if notes:
        print(*map(printable, notes), "", sep="\n", file=stream)
    print_table(list(columns), rows, to_stderr=out == "-")
    print("", *_advice(plan), *_cautions(plan), sep="\n", file=stream)


def _count(value: float) -> int | float | None:
    """A whole number as such, and None for a target that is never reached."""
    if value == float("inf"):
        return None
    return int(value) if value == int(value) else float(value)


def _input_columns(
    table: "Table", group: str, features: str | None, ignore: str | None
) -> list[str]:
    chosen, ignored = column_names(features) or (), column_names(ignore) or ()
    for name in (group, *chosen, *ignored):
        if name not in table.columns:
            raise ValueError(
                f"{table.name} has no column {name!r}{suggestion(name, table.columns)}"
            )
    kinds = table.format.kinds
    numeric = [name for name in table.columns if kinds[name] in ("number", "empty")]
    inputs = [name for name in dict.fromkeys(chosen or numeric) if name not in (group, *ignored)]
    if not inputs:
        raise ValueError(f"{table.name} has no numeric column to use as an input")
    return inputs


def _estimate(table: "Table", group: str, inputs: list[str]) -> tuple["Similarity", list[str]]:
    import numpy as np

    from driftline.curves.grouping import GroupSums

    sums, ungrouped = GroupSums(len(inputs)), 0
    for block in table.blocks(_BLOCK_ROWS):
        names = block.texts(group)
        grouped = [place for place, name in enumerate(names) if name is not None]
        rows = np.column_stack([block.numbers(column) for column in inputs])
        sums.add(rows[grouped], [names[place] for place in grouped])
        ungrouped += len(block) - len(grouped)
    estimate = sums.estimate()
    notes = [
        f"Read {estimate.rows:,} rows in {estimate.groups:,} groups, "
        f"with {estimate.dimension:,} inputs that vary, each centred and scaled.",
        f"Inputs: {_listed(inputs)}.",
    ]
    if unused := [name for name in table.columns if name != group and name not in inputs]:
        notes.append(f"Not used: {_listed(unused)}.")
    if ungrouped:
        notes.append(f"Rows left out for having no group: {ungrouped:,}.")
    return estimate, [
        *notes,
        f"Correlation of two rows: {estimate.within:.3f} within a group, "
        f"{estimate.between:.3f} between groups. So the similarity a is {estimate.similarity:.3f}.",
        ASSUMPTIONS,
    ]


def _listed(names: list[str]) -> str:
    hidden = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")


def _advice(plan: "Plan") -> list[str]:
    from driftline.curves.planning import LARGEST_BATCH, WASTE

    if plan.limit is None:
        limit = f"none (even {LARGEST_BATCH:,} costs under {WASTE:g} times the least)"
    else:
        limit = f"{plan.limit:,} (any larger costs over {WASTE:g} times the least)"
    return [
        f"Cheapest batch size: {plan.cheapest:,}",
        f"Size past which a larger batch stops paying: {limit}",
    ]


def _cautions(plan: "Plan") -> list[str]:
    cautions = []
    if float("inf") in plan.steps:
        cautions.append("A batch size without figures does not reach the target.")
    if (dimension := plan.settings["dimension"]) < 10 * (plan.limit or plan.batch.max()):
        cautions.append(
            f"The theory is for batches well below the dimension, {dimension:,}; "
            "check larger ones with driftline curve --simulate."
        )
    return cautions


def _draw(path: str, plan: "Plan") -> None:
    from driftline.plots.figures import new_figure, save_figure

    figure, (axes,) = new_figure()
    plan.plot(axes)
    save_figure(figure, path)
