"""The page as HTML: live, or as a report that holds its own data and Plotly."""

import base64
import hashlib
from contextlib import suppress
from datetime import datetime
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from pydantic_core import to_json

from driftline._atomic import atomic_path
from driftline.runs.live.journal import journal_path
from driftline.service.page.series import View
from driftline.service.page.view import MOST_REPORTED, Source, look_at_file

PLOTLY_PATH = f"plotly-{version('plotly')}.js"

_MOST_LISTED_IN_REPORT = 5000
_SCRIPTS = ("text.js", "charts.js", "numbers.js", "classes.js", "panels.js", "page.js")
# Plotly styles its figures inline.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; base-uri 'none'"


def as_json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null")


def plotly_bundle() -> str:
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


def live_page() -> tuple[str, str]:
    """The document, and its content security policy."""
    script = _own_script()
    policy = f"{_POLICY}; script-src 'self' {_digest(script)}; connect-src 'self'"
    scripts = f'<script src="{PLOTLY_PATH}"></script><script>{script}</script>'
    return _document(policy, scripts), f"{policy}; frame-ancestors 'none'; form-action 'none'"


def write_report(state: Path, out: Path, keys: list[str]) -> None:
    """Of a fleet, the series of `keys` are drawn, or else the worst."""

    def look(source: Source) -> View:
        if keys and source.job.by is None:
            raise ValueError(
                f"`key` chooses a series of a fleet, but {state} was made without `by`"
            )
        found = [source.ledger.find(key).key for key in keys]
        first, *others = (_reported(source, target, found) for target in source.targets)
        return first | {"others": others}

    view = look_at_file(state, look) | {"saved": f"{_last_change(state):%Y-%m-%d %H:%M %Z}"}
    data = as_json(view).decode().replace("<", "\\u003c")
    scripts = plotly_bundle(), _own_script()
    policy = f"{_POLICY}; script-src {' '.join(map(_digest, scripts))}"
    tags = f'<script id="report" type="application/json">{data}</script>'
    tags += "".join(f"<script>{script}</script>" for script in scripts)
    with atomic_path(out) as path:
        path.write_text(_document(policy, tags), encoding="utf-8")


def _last_change(state: Path) -> datetime:
    seconds = state.stat().st_mtime
    with suppress(FileNotFoundError):
        seconds = max(seconds, journal_path(state).stat().st_mtime)
    return datetime.fromtimestamp(seconds).astimezone()


def _reported(source: Source, target: str, keys: list[str]) -> View:
    view = source.view(target, keys[0] if keys else None, most=_MOST_LISTED_IN_REPORT)
    if view["fleet"] is None:
        return view
    keys = keys or [each["key"] for each in view["fleet"]["series"][:MOST_REPORTED]]
    drawn = filter(None, map(source.targets[target].series, keys))
    return view | {"series": None, "drawn": list(drawn)}


def _document(policy: str, scripts: str) -> str:
    parts = {"policy": policy, "style": _asset("page.css"), "scripts": scripts}
    return Template(_asset("page.html")).substitute(parts)


def _own_script() -> str:
    return "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _digest(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
