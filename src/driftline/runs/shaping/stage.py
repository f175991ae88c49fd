"""The stage between reading and the stream: it takes a table, and gives a table."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from driftline._checks import suggestion
from driftline._text import listed, split_names
from driftline.runs.intake.reading import stamp_format
from driftline.runs.intake.roles import as_in_header
from driftline.runs.shaping.carried import Carried
from driftline.runs.shaping.order import reversed_table, runs_backwards, sorted_table
from driftline.runs.shaping.steps.gathering import Gathering
from driftline.runs.shaping.wide import TIME, VALUE, melted
from driftline.streams.job import Job
from driftline.tables.header import header_spelling
from driftline.tables.opening import Table
from driftline.tables.times.headings import time_headings
from driftline.tables.times.stamps import StampFormat


def shaped(
    table: Table, job: Job, saved: dict[str, Any] | None, cleanup: ExitStack, *, resumable: bool
) -> tuple[Table, Job]:
    """The rows oldest first and one for each time, and the job with what that has settled.

    `saved` is the head of the state, if there is one.
    """
    options = table.format.options
    gathers = bool(options.long or options.aggregate or options.gaps == "zero")
    carried = Carried.from_tree(saved["format"]["shaping"] if saved else None)
    if options.wide:
        table = melted(table, carried)
        job = job.from_tree(
            as_in_header(job.to_tree() | {"time": job.time or (TIME,)}, table.columns)
        )
        _check_wide(table, job)
    elif not options.long:
        _advise(table, job)
    job = _without_indexes(table, job)
    if not job.time:
        _check_untimed(table, job)
        return table, job
    known = carried.stamps
    if known is None and saved and saved["intake"]["stamps"]:
        known = StampFormat.from_tree(saved["intake"]["stamps"])
    try:
        _check_names(table, job)
        stamps = stamp_format(job, table, known)
    except ValueError:
        if gathers or options.sort:
            raise
        return table, job  # The intake says what is wrong, or passes over it.
    source = table
    if options.sort:
        table = sorted_table(table, stamps, (*job.keys, *options.long[:1]), cleanup)
    elif runs_backwards(table.sample, stamps, job.keys):
        table = reversed_table(table, cleanup)
    if table is not source and known is None:
        # As a table saved in order would have shown it, in the style that is known already.
        with suppress(ValueError):
            stamps = StampFormat.decide(table.sample, job.time, stamps.style, job.time_zone)
        table.stamps = stamps
    if not gathers:
        return table, job
    gathering = Gathering(table, job, stamps, carried, cleanup, resumable=resumable)
    return gathering.table, gathering.job


def _without_indexes(table: Table, job: Job) -> Job:
    """A pandas index is no feature, unless an option names it."""
    settings = job.to_tree().values()
    named = {name for each in settings for name in (each if isinstance(each, tuple) else [each])}
    unnamed = [name for name in table.indexes if name in table.columns and name not in named]
    unused = [name for name in unnamed if table.format.kinds[name] != "stamp"]
    return replace(job, ignore=(*job.ignore, *unused)) if unused else job


def _check_names(table: Table, job: Job) -> None:
    targets = () if table.format.options.long else job.targets
    for option, names in (("`target`", targets), ("`time`", job.time), ("`by`", job.keys)):
        for name in names:
            if name not in table.columns:
                hint = suggestion(name, table.columns) or f"; it has {listed(table.columns)}"
                raise ValueError(f"{option}: {table.name} has no column {name!r}{hint}")
    if len({*job.targets, *job.time, *job.keys}) < len((*job.targets, *job.time, *job.keys)):
        raise ValueError("`target`, `time` and `by` must name different columns")


def _check_wide(table: Table, job: Job) -> None:
    if job.targets != (VALUE,):
        raise ValueError(f"with `wide`, the numbers are in one column: pass `target={VALUE!r}`")
    if len(set(table.sample.rows.tolist())) > 1 and not job.keys and len(job.time) == 1:
        labels = [name for name in table.columns if name not in (TIME, VALUE)]
        example = f", such as `by={labels[0]!r}`" if labels else ""
        raise ValueError(
            f"with `wide`, each row of {table.name} is a series, so pass `by`{example}; or, if "
            f"each is a year or a day, name its column in `time`, before {TIME!r}"
        )


def _check_untimed(table: Table, job: Job) -> None:
    options = table.format.options
    for name in ("sort", "aggregate", "gaps", "long"):
        if getattr(options, name):
            raise ValueError(f"`{name}` needs `time`, to name the time column")
    keys = tuple(name for name in job.keys if name in table.columns)
    for name in [name for name in table.columns if table.format.kinds[name] == "stamp"][:2]:
        with suppress(ValueError):
            if runs_backwards(table.sample, StampFormat.decide(table.sample, (name,)), keys):
                table.format.warnings["order"] = (
                    f"the dates in {name} run backwards, so the newest rows are learned first; "
                    f"pass `time={name!r}` to read them in order"
                )


def _advise(table: Table, job: Job) -> None:
    """Where the target is no column because the table has another shape, name the option."""
    if (target := next((name for name in job.targets if name not in table.columns), None)) is None:
        return
    lacks = f"`target`: {table.name} has no column {target!r}"
    if job.answers_rows and "," in target and set(split_names(target)) <= set(table.columns):
        raise ValueError(f"{lacks}; for several, repeat `target`, or in Python pass a list")
    if len(times := time_headings(table.columns)) >= 3:
        raise ValueError(
            f"{lacks}, but one for each of {listed(times)}; pass `wide` and `target={VALUE!r}`"
        )
    kinds = table.format.kinds
    numeric = [name for name in kinds if kinds[name] == "number" and name not in job.time]
    for name in [name for name in kinds if kinds[name] == "text"]:
        tags = set(map(str.strip, table.sample.cells(name)))
        if header_spelling(target, tags) in tags:
            value = header_spelling(VALUE, kinds)
            pair = [name, value if value in kinds or not numeric else numeric[0]]
            raise ValueError(f"{lacks}, but {name!r} has rows of that name; pass `long={pair}`")
