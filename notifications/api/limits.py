"""Reads a request's body before it takes one of Django's threads, and refuses one that is too large."""

from typing import Any

from django.conf import settings

from notifications.api.replies import send_refusal
from notifications.core.errors import TooLarge


class BoundedBody:
    def __init__(self, app: Any) -> None:
        self.app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        headers = dict(scope["headers"])
        size, parts = int(headers.get(b"content-length", 0)), []
        if size <= limit:
            size, more = 0, True
            while more and size <= limit:
                message = await receive()
                if message["type"] != "http.request":
                    return
                parts.append(message.get("body", b""))
                size, more = size + len(parts[-1]), message.get("more_body", False)
        if size > limit:
            await send_refusal(send, TooLarge(f"A request may hold at most {limit >> 20} MB."))
            return
        if b"content-length" not in headers:  # A chunked body, which WSGI would read as empty.
            scope = {**scope, "headers": [*scope["headers"], (b"content-length", b"%d" % size)]}

        async def replay() -> dict[str, Any]:
            body = b"".join(parts)
            parts.clear()
            return {"type": "http.request", "body": body}

        await self.app(scope, replay, send)
