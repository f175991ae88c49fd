"""`driftline serve`: answer rows and take labels over HTTP."""

import inspect
import logging
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from driftline._extras import require
from driftline.cli import predict
from driftline.cli.options import streams as shared
from driftline.cli.printing.flags import with_flags
from driftline.cli.printing.terminal import announced_compilation, column_names, comma_list, notice

_AS_GIVEN = (
    *("id", "delay", "window", "time_format", "time_zone", "step", "holidays", "missing", "by"),
    *("max_memory", "method", "effort", "level", "false_alarm_rate", "seed", "kind", "weight"),
    "share",
)
_COLUMNS = ("features", "ignore", "keep", "time", "categories")
_NUMBERS = {"lags": int, "input_lags": int, "quantiles": float}
_OF_PREDICT = (*_AS_GIVEN, *_COLUMNS, *_NUMBERS, "minimum", "maximum", "no_calendar")


def command(
    state: Annotated[
        Path,
        typer.Option(metavar="FILE", help="Go on from this file, if it exists, and save to it."),
    ],
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL", help="What to predict; may be repeated. [default: the state's]"
        ),
    ] = None,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Where to listen. Beyond loopback it needs a token."),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")
    ] = 8000,
    token_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Holds a secret that all but /health must then bring."),
    ] = None,
    save_every: shared.SaveEvery = None,
    **options: Any,
) -> None:
    """Predict rows and take their labels over HTTP, with a page that shows how it goes."""
    for module in ("fastapi", "uvicorn", "prometheus_client", "plotly"):
        require(module, extra="serve", purpose="this command")

    from driftline._checks import real_number
    from driftline.runs.run_options import RunOptions
    from driftline.service.guard import read_token
    from driftline.service.served import ServedStream
    from driftline.service.server import serve

    if not target and not state.exists():
        raise ValueError(f"{state} does not exist; to start a new state, pass --target")
    keywords = _stream_keywords(options)
    pause = RunOptions.save_every if save_every is None else save_every
    logging.basicConfig(handlers=[_Notices()])
    warnings.showwarning = lambda message, *_, **__: notice(f"warning: {message}")
    with announced_compilation():
        serve(
            lambda: ServedStream(target or None, state=state, **keywords),
            host=host,
            port=port,
            token=None if token_file is None else read_token(token_file),
            save_every=real_number("`save_every`", pause, least=0),
            on_ready=lambda url: notice(f"ready at {url}"),
            respell=with_flags,
        )
    notice(f"stopped, and saved {state}")


def _stream_keywords(options: dict[str, Any]) -> dict[str, Any]:
    keywords = {
        **{name: options[name] for name in _AS_GIVEN},
        **{name: column_names(options[name]) for name in _COLUMNS},
        **{
            name: comma_list(f"--{name.replace('_', '-')}", options[name], kind) or None
            for name, kind in _NUMBERS.items()
        },
        "bounds": (options["minimum"], options["maximum"]),
        "calendar": False if options["no_calendar"] else None,
    }
    return {name: value for name, value in keywords.items() if value is not None}


class _Notices(logging.Handler):
    """A line at a time, with control characters spelt out."""

    def emit(self, record: logging.LogRecord) -> None:
        notice(self.format(record))


def _with_options_of_predict() -> inspect.Signature:
    *own, _ = inspect.signature(command).parameters.values()
    theirs = inspect.signature(predict.command).parameters.values()
    return inspect.Signature([*own, *(each for each in theirs if each.name in _OF_PREDICT)])


command.__signature__ = _with_options_of_predict()  # type: ignore[attr-defined]
