"""`/metrics`: what the ledger knows of the rows, and how long requests take."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from driftline._text import printable
from driftline.numerics.arrays import Floats
from driftline.runs.summary import RECENT_LABELS
from driftline.service.page.view import Source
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
    "coverage": "Share within the interval",
}


class Metrics:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._registry = worker, CollectorRegistry()
        self._families: list[Metric] = []
        self._earlier_sums: deque[Floats] = deque()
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
        families = []
        with suppress(UnavailableError):
            families = await self._worker.read(lambda stream: [*self._measure(stream.source())])
        is_writable = self._worker.trouble is None
        self._families = [*families, _gauge("writable", "0 while events get 503.", is_writable)]
        return generate_latest(self._registry)

    def collect(self) -> Iterable[Metric]:
        return self._families

    def _measure(self, source: Source) -> Iterator[Metric]:
        totals, accounts = source.totals(), source.ledger.accounts
        yield CounterMetricFamily("driftline_rows", "Rows answered.", totals["rows"])
        yield CounterMetricFamily("driftline_labels", "Labels learned.", totals["learned"])
        yield _counts("label_events", "What else became of labels.", "event", totals, _FATES)
        alarms = {kind: totals[name] for kind, name in _ALARMS.items()}
        yield _counts("alarms", "Alarms raised.", "kind", alarms, _ALARMS)
        yield _gauge("waiting_labels", "Rows whose label is still to be learned.", source.waiting())
        yield _gauge("held_labels", "Labels that are held or were refuted.", totals["held"])
        yield _gauge("series", "Series that have a model.", len(accounts))
        yield _gauge("level", "The coverage that is aimed at.", source.job.level)
        recent = read_scores(self._recent_sums(source))
        for name, meaning in _SCORES.items():
            yield _gauge(f"recent_{name}", f"{meaning}, of recent labels.", recent[name])
            baseline = recent["baseline"][name]
            yield _gauge(f"recent_baseline_{name}", f"{meaning}, of the baseline.", baseline)
        if source.job.by is not None:
            yield _worst(source.ranking("", MOST_SERIES)["series"])

    def _recent_sums(self, source: Source) -> Floats:
        """A fleet's series may lie on disk, so its recent labels are those since some scrape."""
        if source.job.by is None:
            return source.recent_sums()
        sums, earlier, scored = source.sums(), self._earlier_sums, source.job.terms.index("scored")
        if not earlier:
            earlier.append(np.zeros_like(sums))
        if sums[scored] > earlier[-1][scored]:
            earlier.append(sums)
        while len(earlier) > 1 and sums[scored] - earlier[1][scored] >= RECENT_LABELS:
            earlier.popleft()
        with np.errstate(invalid="ignore"):
            return np.maximum(sums - earlier[0], 0.0)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"driftline_{name}", meaning, value)


def _counts(name: str, meaning: str, label: str, counts: Any, kinds: Iterable[str]) -> Metric:
    family = CounterMetricFamily(f"driftline_{name}", meaning, labels=[label])
    for kind in kinds:
        family.add_metric([kind], counts[kind])
    return family


def _worst(series: list[dict[str, Any]]) -> Metric:
    meaning = f"Error over the baseline's, of the {MOST_SERIES} worst series."
    family = GaugeMetricFamily("driftline_series_error_ratio", meaning, labels=["series"])
    ratios = {printable(each["key"])[:_LONGEST_KEY]: each["ratio"] for each in reversed(series)}
    for key, ratio in ratios.items():
        family.add_metric([key], ratio)
    return family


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
