"""Open a state and a table, and settle the job of a run over them.

    with open_run(PredictJob, {"target": "y"}, "plant.csv", options, RunOptions()) as run:
        run.send_to("rows.csv", run.output_names)
        for answers in run.answers():
            run.write(answers)

Leaving the block without an error saves the state and completes the output.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

from driftline.runs.checkpoints import check_kind, has_rows, read_saved
from driftline.runs.driver import Run
from driftline.runs.intake.roles import as_in_header
from driftline.runs.intake.targets import with_found_kinds
from driftline.runs.labels.reading import WithEmptyTargets
from driftline.runs.live.keeper import recover
from driftline.runs.run_options import RunOptions
from driftline.runs.shaping.stage import shaped
from driftline.state.lock import locked
from driftline.streams.job import Job
from driftline.tables.databases.query import Query, query_table
from driftline.tables.opening import ReadOptions, Table, TableFormat, frame_table, open_table
from driftline.tables.times.stamps import StampFormat


@contextmanager
def open_run(
    job_type: type[Job],
    given: dict[str, Any],
    source: Any,
    options: ReadOptions,
    run_options: RunOptions,
) -> Iterator[Run]:
    """A run over a file, "-", a query or a frame. Settings not `given` are saved or default."""
    with ExitStack() as cleanup:
        saved = unzoned = None
        if run_options.state is not None:
            cleanup.enter_context(locked(run_options.state))
            if job_type.answers_rows:
                recover(run_options.state)
            saved = read_saved(run_options.state, job_type)
        if saved is not None and has_rows(saved):
            form = TableFormat.from_tree(saved["format"])
            given = as_in_header(given, saved["intake"]["columns"])
            job = job_type.from_tree(saved["settings"]).continued(given, str(run_options.state))
            if (stamps := saved["intake"]["stamps"]) and stamps["time_zone"] != job.time_zone:
                unzoned = StampFormat.from_tree(stamps)
                stamps["time_zone"] = job.time_zone
        else:
            job, form = job_type(**given), None
        source_types: dict[str, str] = {}
        if isinstance(source, Query):
            table, source_types = query_table(source, options, form, cleanup)
        elif isinstance(source, str | Path):
            table = cleanup.enter_context(open_table(source, options, form))
        else:
            table = frame_table(source, options, form)
        job = job_type.from_tree(as_in_header(job.to_tree(), table.columns))
        check_kind(run_options.state, saved, job)
        absent = tuple(name for name in job.targets if name not in table.columns)
        if run_options.labels is not None and absent:
            table = cast(Table, WithEmptyTargets(table, absent))
        table, job = shaped(table, job, saved, cleanup, resumable=run_options.state is not None)
        if "kind" not in given and not has_rows(saved):
            job = with_found_kinds(job, table, run_options.labels)
        if table.reshaped:  # The start of a step is a date, whatever the rows' times were.
            source_types = {
                name: kind
                for name, kind in source_types.items()
                if name not in job.time or kind.endswith(("date", "timestamp"))
            }
        run = Run(job, table, saved, run_options, cleanup, unzoned, absent)
        run.source_types = source_types
        yield run
        run.finish()
