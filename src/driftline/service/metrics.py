"""`/metrics`: what the ledger knows of the rows, and how long requests take."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from driftline._text import printable
from driftline.numerics.arrays import Floats
from driftline.runs.summary import RECENT_LABELS
from driftline.service.page.view import Source, Target
from driftline.service.worker import UnavailableError, Worker
from driftline.streams.scores import read_scores

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MOST_SERIES = 10

_ROUTES = ("/predict", "/label", "/accept", "/health", "/metrics", "/view", "/")
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
_LONGEST_KEY = 100
_ALARMS = {"outlier": "outliers", "change": "changes", "input": "input_alarms"}
_FATES = ("corrected", "retracted", "refuted", "expired")
_SCORES = {
    "rmse": "Root mean square error",
    "crps": "Continuous ranked probability score",
    "log_loss": "Log loss",
    "accuracy": "Share of classes that were right",
    "coverage": "Share within the interval or the set",
    "set_size": "Classes in a set",
}


class _Sample(NamedTuple):
    """A counter's name ends in _total."""

    name: str
    meaning: str
    value: float
    labels: Mapping[str, str] = {}


class Metrics:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._registry = worker, CollectorRegistry()
        self._families: list[Metric] = []
        self._earlier_sums: dict[tuple[str, str], deque[Floats]] = defaultdict(deque)
        self._seconds = Histogram(
            "driftline_request_seconds",
            "From a request's headers to its answer.",
            ["route"],
            buckets=_SECONDS,
            registry=self._registry,
        )
        self._requests = Counter(
            "driftline_requests", "Answers.", ["route", "status"], registry=self._registry
        )
        self._registry.register(self)

    def observe(self, path: str, status: int, seconds: float) -> None:
        route = path if path in _ROUTES else "other"
        self._seconds.labels(route).observe(seconds)
        self._requests.labels(route, status).inc()

    async def scrape(self) -> bytes:
        samples = []
        with suppress(UnavailableError):
            samples = await self._worker.read(lambda stream: [*self._measure(stream.source())])
        samples.append(_Sample("writable", "0 while events get 503.", self._worker.trouble is None))
        self._families = _families(samples)
        return generate_latest(self._registry)

    def collect(self) -> Iterable[Metric]:
        return self._families

    def _measure(self, source: Source) -> Iterator[_Sample]:
        counts = source.counts()
        yield _Sample("rows_total", "Rows answered.", counts["rows"])
        yield _Sample("waiting_labels", "Labels that are still to be learned.", source.waiting())
        yield _Sample("held_labels", "Labels that are held or were refuted.", counts["held"])
        yield _Sample("series", "Series that have a model.", len(source.ledger.accounts))
        yield _Sample("level", "The coverage that is aimed at.", source.job.level)
        for name, target in source.targets.items():
            own = {"target": printable(name)} if source.job.others else {}
            for sample in self._of_target(target):
                yield sample._replace(labels=own | dict(sample.labels))

    def _of_target(self, target: Target) -> Iterator[_Sample]:
        totals = target.totals
        yield _Sample("labels_total", "Labels learned.", totals["learned"])
        for fate in _FATES:
            meaning = "What else became of labels."
            yield _Sample("label_events_total", meaning, totals[fate], {"event": fate})
        for kind, name in _ALARMS.items():
            yield _Sample("alarms_total", "Alarms raised.", totals[name], {"kind": kind})
        recent = read_scores(self._recent_sums(target))
        # To repeat the last label gives no probabilities, so a log loss stands beside the shares'.
        baseline = recent.get("shares", {}) | recent["baseline"]
        for name, meaning in _SCORES.items():
            if name in recent:
                yield _Sample(f"recent_{name}", f"{meaning}, of recent labels.", recent[name])
            if name in baseline:
                meaning = f"{meaning}, of the baseline."
                yield _Sample(f"recent_baseline_{name}", meaning, baseline[name])
        if target.job.by is not None:
            yield from _worst(target.ranking("", MOST_SERIES)["series"])

    def _recent_sums(self, target: Target) -> Floats:
        """A fleet's series may lie on disk, so its recent labels are those since some scrape."""
        job, sums, scored = target.job, target.sums, target.job.terms.index("scored")
        if job.by is None:
            return target.recent_sums()
        earlier = self._earlier_sums[job.target, job.kind]  # The first rows may change the kind.
        if not earlier:
            earlier.append(np.zeros_like(sums))
        if sums[scored] > earlier[-1][scored]:
            earlier.append(sums)
        while len(earlier) > 1 and sums[scored] - earlier[1][scored] >= RECENT_LABELS:
            earlier.popleft()
        with np.errstate(invalid="ignore"):
            return np.maximum(sums - earlier[0], 0.0)


def _worst(series: list[dict[str, Any]]) -> Iterator[_Sample]:
    meaning = f"Error over the baseline's, of the {MOST_SERIES} worst series."
    ratios = {printable(each["key"])[:_LONGEST_KEY]: each["ratio"] for each in reversed(series)}
    for key, ratio in ratios.items():
        yield _Sample("series_error_ratio", meaning, ratio, {"series": key})


def _families(samples: list[_Sample]) -> list[Metric]:
    families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
    for name, meaning, value, labels in samples:
        if name not in families:
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            families[name] = kind(f"driftline_{name}", meaning, labels=list(labels))
        families[name].add_metric(list(labels.values()), value)
    return list(families.values())


class Timing:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def send_timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.observe(scope["path"], message["status"], time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, send_timed)
