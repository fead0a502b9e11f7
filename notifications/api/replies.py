"""Answers given straight to the ASGI server, before a request reaches Django."""

from collections.abc import Mapping
from typing import Any

from notifications.api.problems import respond
from notifications.core.errors import Refusal

_JSON = {"Content-Type": "application/json"}


async def send_json(send: Any, status: int, body: bytes, headers: Mapping[str, str] = _JSON) -> None:
    lines = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    lines += [(b"content-length", b"%d" % len(body)), (b"x-content-type-options", b"nosniff")]
    await send({"type": "http.response.start", "status": status, "headers": lines})
    await send({"type": "http.response.body", "body": body})


async def send_refusal(send: Any, refusal: Refusal) -> None:
    response = respond(refusal)
    await send_json(send, response.status_code, response.content, response.headers)
