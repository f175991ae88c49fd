"""The routes."""

import secrets
from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse

from driftline._version import __version__
from driftline.runs.live.checking import IdInUseError
from driftline.service import schema
from driftline.service.bodies import read_items
from driftline.service.guard import Guard
from driftline.service.metrics import CONTENT_TYPE, Metrics, Timing
from driftline.service.page import document
from driftline.service.served import LabelRequest, ServedStream
from driftline.service.worker import REFUSALS, UnavailableError, Worker

_OF_A_BODY = (400, 404, 413, 415, 422)
_NOT_KEPT = {"cache-control": "no-store"}


def create_app(
    worker: Worker, *, token: str | None, is_public: bool, respell: Callable[[str], str] = str
) -> FastAPI:
    """`respell` puts a message's options in the words that the service was started with."""
    # FastAPI's own pages of documentation load their scripts from the network.
    app = FastAPI(title="Driftline", version=__version__, docs_url=None, redoc_url=None)
    metrics = Metrics(worker)
    _add_events(app, worker)
    _add_monitoring(app, worker, metrics)
    _add_page(app, worker)

    async def refuse(_: Request, error: Exception) -> Response:
        status, message = _refusal(error)
        headers = {"retry-after": "1"} if status == 503 else {}
        return _json({"detail": respell(message)}, status, headers)

    for kind in (*REFUSALS, UnavailableError, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(Guard, token=token, is_public=is_public)
    app.add_middleware(Timing, metrics=metrics)
    if token is not None:
        described = app.openapi()
        described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        described["security"] = [{"token": []}]
        described["paths"]["/health"]["get"]["security"] = []
    return app


def _add_events(app: FastAPI, worker: Worker) -> None:
    def post(path: str, item: type, answer: Any, *statuses: int) -> Any:
        return app.post(
            path,
            openapi_extra=schema.request_body(item),
            response_model=answer | list[answer | list[answer]],
            responses=schema.problems(*_OF_A_BODY, *statuses),
        )

    @post("/predict", schema.Row, schema.Answer, 409)
    async def predict(request: Request) -> Response:
        """Predict a row, or a list of them. A row that holds the target is learned too."""
        items, is_list = await read_items(request, schema.Row)
        rows, ids = [item["row"] for item in items], [item.get("id") for item in items]
        answers = await worker.change(
            lambda stream: stream.predict_many(rows, ids),
            lambda stream: stream.keys_of_rows(rows, ids),
        )
        return _json(answers if is_list else answers[0])

    @post("/label", schema.Label, schema.Outcome)
    async def label(request: Request) -> Response:
        """Give, correct or retract a row's label, or a list of them."""
        return await take_labels(request, schema.Label)

    @post("/accept", schema.Acceptance, schema.Outcome)
    async def accept(request: Request) -> Response:
        """Vouch for a label that is held or was refuted, so that it is learned."""
        return await take_labels(request, schema.Acceptance)

    async def take_labels(request: Request, item: type) -> Response:
        items, is_list = await read_items(request, item)
        if len(keys := {each.get("key") for each in items} or {None}) > 1:
            raise HTTPException(422, '"key" must be the same in all items of a batch')
        accepted = item is schema.Acceptance
        pairs = [(each["id"], each.get("target" if accepted else "value")) for each in items]
        labels = LabelRequest(pairs, keys.pop(), accepted)
        outcomes = await worker.change(
            lambda stream: stream.take(labels), lambda stream: stream.keys_of_labels(labels)
        )
        return _json(outcomes if is_list else outcomes[0])


def _add_monitoring(app: FastAPI, worker: Worker, metrics: Metrics) -> None:
    counted: dict[int, dict[str, int]] = {}

    @app.get("/health", response_model=schema.Health, responses=schema.problems())
    async def health() -> Response:
        """The rows answered and the labels learned. It needs no token."""
        if worker.trouble is not None:
            raise UnavailableError(worker.trouble)
        if (counts := counted.get(version := worker.version)) is None:
            totals = await worker.read(lambda stream: stream.source().counts())
            counted.clear()
            counts = counted[version] = {name: totals[name] for name in ("rows", "learned")}
        return _json(counts, headers=_NOT_KEPT)

    @app.get("/metrics", response_class=PlainTextResponse, responses=schema.problems())
    async def measure() -> Response:
        """For Prometheus."""
        return Response(await metrics.scrape(), media_type=CONTENT_TYPE)


def _add_page(app: FastAPI, worker: Worker) -> None:
    html, policy = document.live_page()
    plotly, process = document.plotly_bundle().encode(), secrets.token_hex(4)

    @app.get("/", response_class=HTMLResponse, responses=schema.problems())
    async def page() -> Response:
        """The page."""
        return HTMLResponse(html, headers={"content-security-policy": policy} | _NOT_KEPT)

    @app.get(f"/{document.PLOTLY_PATH}", include_in_schema=False)
    async def bundle() -> Response:
        headers = {"cache-control": "private, max-age=31536000, immutable"}
        return Response(plotly, media_type="text/javascript", headers=headers)

    @app.get("/view", include_in_schema=False)
    async def view(
        target: str | None = None, key: str | None = None, search: str = "", since: str = ""
    ) -> Response:
        """What the page shows, or 204 if that is still the version `since`."""
        version, trouble = f"{process}-{worker.version}-{worker.trouble is None}", worker.trouble
        if since == version:
            return Response(status_code=204, headers=_NOT_KEPT)

        def look(stream: ServedStream) -> dict[str, Any]:
            shown = stream.source().view(target, key, search)
            return shown | {"version": version, "trouble": trouble}

        return _json(await worker.read(look), headers=_NOT_KEPT)


def _refusal(error: Exception) -> tuple[int, str]:
    if isinstance(error, KeyError):
        return 404, str(error.args[0])
    statuses = {UnavailableError: 503, IdInUseError: 409}
    return statuses.get(type(error), 422), str(error)


def _json(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(document.as_json(value), status, headers, "application/json")
