"""The bodies of requests and answers. What a cell may hold is for the `Stream` to check."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, WithJsonSchema, with_config
from typing_extensions import TypedDict

from driftline.runs.live.parsing import MAX_ID_LENGTH

MAX_BODY_BYTES = 10_000_000
MAX_ITEMS = 10_000

_ID = {"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_ID_LENGTH}
Id = Annotated[Any, WithJsonSchema(_ID)]
Cell = Annotated[Any, WithJsonSchema({"type": ["number", "string", "boolean", "null"]})]
Alarm = Literal["", "outlier", "change", "input"]

_exact = with_config(ConfigDict(extra="forbid", strict=True))


@_exact
class Row(TypedDict):
    """A row to predict. The same id with the same row gets the same answer, and is no new step."""

    id: NotRequired[Id]
    row: dict[str, Cell]


@_exact
class _Named(TypedDict):
    """A row, by its id. In a fleet, one from a table without ids goes by its number and `key`."""

    id: Id
    key: NotRequired[str | None]


@_exact
class Acceptance(_Named):
    """A row whose label is vouched for. With several targets, `target` says which."""

    target: NotRequired[str | None]


@_exact
class Label(_Named):
    """A row's label. Another value later corrects it, and null retracts it.

    With several targets, it is an object with a value for one or more of them.
    """

    value: Cell | dict[str, Cell]


class _Judged(TypedDict):
    id: Id
    target: NotRequired[str]
    actual: Cell
    alarm: Alarm
    mean: NotRequired[float | None]
    lower: NotRequired[float | None]
    upper: NotRequired[float | None]
    predicted: NotRequired[str | None]
    probability: NotRequired[float | None]
    set: NotRequired[Annotated[str, Field(description="A JSON list of classes, as text.")]]
    tail: NotRequired[float | None]


class Answer(_Judged):
    """A row of `driftline predict`'s output, with its id. Null is a missing value.

    With several targets, a row is answered with a list of these.
    """


class Outcome(_Judged):
    """A label beside the prediction that was issued for its row."""

    row: int
    status: Literal["open", "waiting", "learned", "held", "refuted"]


class Health(TypedDict):
    rows: int
    learned: int


class Problem(TypedDict):
    detail: str


def request_body(item: type) -> dict[str, Any]:
    """OpenAPI's words for one item, or a list of them."""
    one = TypeAdapter[Any](item).json_schema()
    schema = {"anyOf": [one, {"type": "array", "items": one, "maxItems": MAX_ITEMS}]}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {
        status: {"model": Problem, "description": _PROBLEMS[status]}
        for status in sorted((401, 403, 503, *statuses))
    }


_PROBLEMS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    403: "The request comes from another site, or names another host.",
    404: "No such id or series, or the row has left the window.",
    409: "The id was given to another row.",
    413: f"More than {MAX_BODY_BYTES:,} bytes, or than {MAX_ITEMS:,} items.",
    415: "The content type is not application/json.",
    422: "A field is wrong. Nothing was changed.",
    503: "The state cannot be written, as on a full disk. Try again.",
}
