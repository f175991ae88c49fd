"""What every command shares at the terminal: notices, progress, JSON and lists in options."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from driftline._text import printable, split_names
from driftline.cli.printing.flags import messages_with_flags, with_flags

Value = TypeVar("Value")

# For a URL that was given in place of a file, and so may have lost a slash on the way.
_PASSWORD = re.compile(r"(\w\w:/+[^\s:/]*:)\S*(?=@)|([?&](?:password|pwd)=)\S*", re.IGNORECASE)


def notice(message: str) -> None:
    """One line on standard error."""
    print(
        f"driftline: {printable(with_flags(without_passwords(message)))}",
        file=sys.stderr,
        flush=True,
    )


def without_passwords(message: str) -> str:
    return _PASSWORD.sub(r"\1\2***", message)


def print_json(summary: dict[str, Any], *, to_stderr: bool = False) -> None:
    """One JSON object, with null for the NaN and infinities that JSON lacks."""
    text = json.dumps(_finite(messages_with_flags(summary)), allow_nan=False)
    print(text, file=sys.stderr if to_stderr else sys.stdout)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def column_names(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else split_names(text)


def comma_list(option: str, text: str | None, convert: Callable[[str], Value]) -> tuple[Value, ...]:
    """The numbers of an option such as `--lags 1,2,24`."""
    if text is None:
        return ()
    try:
        return tuple(convert(part.strip()) for part in text.split(","))
    except ValueError:
        kind = "whole numbers" if convert is int else "numbers"
        raise ValueError(f"{option} takes {kind} separated by commas, not {text!r}") from None


@contextmanager
def announced_compilation() -> Iterator[None]:
    from driftline.numerics.jit import on_first_compilation

    with on_first_compilation(lambda: notice("compiling for this machine; this happens only once")):
        yield


@contextmanager
def progress_bar(label: str, *, hidden: bool = False) -> Iterator[Callable[[float | None], None]]:
    """A bar on a terminal, and nothing elsewhere. Report the fraction done, or None if unknown."""
    if hidden or not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(label)), total=None)
        yield lambda fraction: bar.update(
            task, completed=fraction, total=None if fraction is None else 1.0
        )
