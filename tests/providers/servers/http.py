import asyncio
import json
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

import httptools

from tests.providers.servers.scripted import (
    KEEPS_A_COPY,
    Behaviour,
    ScriptedServer,
    ca_certificate,
    server_tls,
)


@dataclass
class Request:
    method: str = ""
    target: str = ""
    headers: dict = field(default_factory=dict)  # Names are in lower case.
    body: bytes = b""
    to: str = ""  # The message's destination, and below the id that the server gave it.
    provider_id: str = ""

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


@dataclass
class Reply:
    """A step that gives this answer. A body other than bytes is sent as JSON."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)

    @property
    def content(self):
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()

    def __bytes__(self):
        headers = {"Content-Type": "application/json", "Content-Length": len(self.content)} | self.headers
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {self.status} Scripted\r\n{lines}\r\n".encode() + self.content


class HttpServer(ScriptedServer):
    """Besides behaviours, a step may be a `Reply`, or bytes to write as they are."""

    refusals: dict  # The provider's own `Reply` for each behaviour that refuses.

    def __init__(self, *script, tls=False, **options):
        super().__init__(*script, **options)
        self.tls = server_tls() if tls is True else tls or None

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://{self.host}:{self.port}"

    @property
    def trust(self):
        return {"ca_certificate": ca_certificate()} if self.tls else {}

    def protocol(self):
        return _Connection(self)

    def read(self, request):
        """Fills in the request's `to` and `provider_id`, and returns the reply that accepts it."""
        raise NotImplementedError

    def answer_unscripted(self, request):
        """The reply to anything that is not a send with valid credentials."""

    def handle(self, request, connection):
        if reply := self.answer_unscripted(request):
            connection.reply(reply)
            return
        step = self.next_step()
        acceptance = self.read(request)
        if step in KEEPS_A_COPY:
            self.keep(request)
        if self.delay:
            self.loop.call_later(self.delay, self._answer, step, acceptance, connection)
        else:
            self._answer(step, acceptance, connection)

    def _answer(self, step, acceptance, connection):
        if not isinstance(step, str):
            connection.reply(step)
        elif step == Behaviour.ACCEPT:
            connection.reply(acceptance)
        elif not self.misbehave(step, connection.transport, connection.opening):
            connection.reply(self.refusals[step])


class _Connection(asyncio.Protocol):
    opening = b"HTTP/1.1 200 OK\r\nX-Slow: "

    def __init__(self, server):
        self.server = server
        self.parser = httptools.HttpRequestParser(self)

    def connection_made(self, transport):
        self.transport = transport
        self.server.connected(transport)

    def data_received(self, data):
        self.parser.feed_data(data)

    def reply(self, reply):
        if not self.transport.is_closing():
            self.transport.write(bytes(reply))

    def on_message_begin(self):
        self.request = Request()

    def on_url(self, piece):
        self.request.target += piece.decode()

    def on_header(self, name, value):
        self.request.headers[name.decode().lower()] = value.decode()

    def on_body(self, piece):
        self.request.body += piece

    def on_message_complete(self):
        self.request.method = self.parser.get_method().decode()
        self.server.handle(self.request, self)
