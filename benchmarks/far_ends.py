"""Providers' far ends, each in a process of its own, counting what arrives."""

import asyncio
import importlib
import multiprocessing
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvloop

MAX_PROBES = 100_000

_PROBE = re.compile(rb"<probe(\d+)@")
_processes = multiprocessing.get_context("spawn")


class FarEnd:
    """Mail to probe<N>@ is not counted; the time at which it was accepted is kept in `probes[N]`."""

    def __init__(self) -> None:
        self._count = _processes.RawValue("q")
        self.probes = _processes.RawArray("d", MAX_PROBES)
        self.settings: dict[str, Any] = {}
        self.url = ""

    @property
    def count(self) -> int:
        return self._count.value

    def note(self, probe: int | None = None) -> None:
        if probe is None:
            self._count.value += 1
        else:
            self.probes[probe] = time.monotonic()


@contextmanager
def far_end(adapter: str, delay: float = 0) -> Iterator[FarEnd]:
    end, (ours, theirs) = FarEnd(), _processes.Pipe()
    serve = _serve_smtp if adapter == "smtp" else _serve_http
    process = _processes.Process(target=serve, args=(adapter, delay, end, theirs), daemon=True)
    process.start()
    try:
        end.url, end.settings = ours.recv()
        yield end
    finally:
        process.kill()
        process.join()


class _SmtpSink(asyncio.Protocol):
    """Accepts everything. The test suite's server would cost more than the sender that is being timed."""

    def __init__(self, end: FarEnd, delay: float) -> None:
        self._end, self._delay = end, delay
        self._unread, self._in_data = b"", False
        self._probe: int | None = None

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        transport.write(b"220 sink\r\n")

    def data_received(self, data: bytes) -> None:
        self._unread += data
        replies = b""
        while True:
            part, found, rest = self._unread.partition(b"\r\n.\r\n" if self._in_data else b"\r\n")
            if not found:
                break
            self._unread = rest
            replies += self._accept() if self._in_data else self._answer(part)
        self._transport.write(replies)

    def _accept(self) -> bytes:
        self._in_data = False
        self._end.note(self._probe)
        if self._delay:
            asyncio.get_running_loop().call_later(self._delay, self._confirm)
        return b"" if self._delay else b"250 ok\r\n"

    def _confirm(self) -> None:
        if not self._transport.is_closing():
            self._transport.write(b"250 ok\r\n")

    def _answer(self, line: bytes) -> bytes:
        verb = line[:4].upper()
        self._in_data = verb == b"DATA"
        if verb == b"RCPT":
            self._probe = int(match[1]) if (match := _PROBE.search(line)) else None
        special = {
            b"EHLO": b"250-sink\r\n250-PIPELINING\r\n250 8BITMIME\r\n",
            b"DATA": b"354 go\r\n",
            b"QUIT": b"221 bye\r\n",
        }
        return special.get(verb, b"250 ok\r\n")


def _serve_smtp(adapter: str, delay: float, end: FarEnd, pipe: Any) -> None:
    async def serve() -> None:
        server = await asyncio.get_running_loop().create_server(
            lambda: _SmtpSink(end, delay), "127.0.0.1", 0, backlog=1024
        )
        port = server.sockets[0].getsockname()[1]
        pipe.send((f"smtp://127.0.0.1:{port}", {"host": "127.0.0.1", "port": port, "security": "none"}))
        await server.serve_forever()

    uvloop.run(serve())


def _serve_http(adapter: str, delay: float, end: FarEnd, pipe: Any) -> None:
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    servers = importlib.import_module("tests.providers.servers")
    server = getattr(servers, f"{adapter.title()}Server")(delay=delay)
    if adapter == "ses":  # The baseline's mail is not raw, which is all that the scripted server reads.
        server.read = lambda request: servers.Reply(200, {"MessageId": f"ses-{server.calls}"})
    server.keep = lambda copy: end.note()
    with server:
        pipe.send((server.url, server.settings))
        threading.Event().wait()
