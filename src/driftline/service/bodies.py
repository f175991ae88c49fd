"""From a request's bytes to its items, refusing one that is too large before it has all come."""

from contextlib import suppress
from functools import cache
from typing import Any

from fastapi import HTTPException, Request
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from driftline.service.schema import MAX_BODY_BYTES, MAX_ITEMS

_SMALLEST_ITEM = len('{"row":{}},')
_CAUSES = {
    "missing": "is missing",
    "extra_forbidden": 'is not known here; a row\'s columns go inside "row", a label in "value"',
    "dict_type": "must be a JSON object",
    "string_type": "must be text",
}


async def read_items(request: Request, item: type) -> tuple[list[Any], bool]:
    """The items, and whether they came as a list."""
    if request.headers.get("content-type", "").split(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "the Content-Type header must be application/json")
    body = await _read(request)
    try:
        value = from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        hint = "; a missing value is null" if b"NaN" in body else ""
        raise HTTPException(400, f"the body is not JSON: {error}{hint}") from None
    _check_count(value)
    items = value if isinstance(value, list) else [value]
    try:
        _list_of(item).validate_python(items)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        index, *field = first["loc"]
        place = [f"item {int(index) + 1} of {len(items)}"] if items is value else []
        name = ", ".join([*place, *(f'"{part!s:.60}"' for part in field)]) or "the body"
        raise HTTPException(422, f"{name} {_CAUSES.get(first['type'], first['msg'])}") from None
    return items, items is value


async def _read(request: Request) -> bytearray:
    _check_length(int(request.headers.get("content-length", 0)))
    body, next_count = bytearray(), _SMALLEST_ITEM * MAX_ITEMS
    try:
        async for chunk in request.stream():
            body += chunk
            _check_length(len(body))
            if len(body) > next_count and body.count(b"{") > MAX_ITEMS:
                next_count = 2 * len(body)
                with suppress(ValueError):  # It is reported once the body is whole.
                    _check_count(from_json(body, allow_partial=True))
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return body


def _check_length(length: int) -> None:
    if length > MAX_BODY_BYTES:
        raise HTTPException(413, f"a body holds at most {MAX_BODY_BYTES:,} bytes; send it in parts")


def _check_count(value: Any) -> None:
    if isinstance(value, list) and len(value) > MAX_ITEMS:
        raise HTTPException(413, f"a batch holds at most {MAX_ITEMS:,} items; send it in parts")


@cache
def _list_of(item: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[item])
