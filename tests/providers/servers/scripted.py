"""What every far end shares: a script, a count of copies, and an event loop on a thread of its own."""

import asyncio
import socket
import ssl
import threading
from collections import deque
from enum import StrEnum, auto
from functools import cache

import trustme

GARBAGE_BYTES = b"\x00\xff\xfe not a reply \x80\r\n\r\n" * 3


class Behaviour(StrEnum):
    ACCEPT = auto()
    THROTTLE = auto()
    REFUSE = auto()
    DEAD = auto()
    CREDENTIALS = auto()
    SERVER_ERROR = auto()
    HANG = auto()  # Reads the message and never answers.
    HANG_UP = auto()  # Reads the message and closes the connection.
    GARBAGE = auto()
    DRIP = auto()  # Answers a byte at a time, without end.


KEEPS_A_COPY = (Behaviour.ACCEPT, Behaviour.HANG, Behaviour.HANG_UP, Behaviour.GARBAGE, Behaviour.DRIP)


@cache
def authority():
    return trustme.CA()


def ca_certificate():
    return authority().cert_pem.bytes().decode()


def server_tls(*names):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority().issue_cert(*(names or ["127.0.0.1"])).configure_cert(context)
    return context


class ScriptedServer:
    """A provider on a loopback port, for the length of a `with` block.

    Each call takes the next step of `script(...)`, or else `default`, and is answered after `delay` seconds.
    A step is a `Behaviour`, its name, or a literal reply of the server's kind. `calls` counts them all;
    `received` holds the copies that a real provider would go on to deliver.
    """

    adapter: str
    tls = None

    def __init__(self, *script, default=Behaviour.ACCEPT, delay=0.0, host="127.0.0.1", port=0):
        self.default = default
        self.delay = delay
        self.host = host
        self.port = port
        self.calls = 0
        self.connections = 0
        self.received = []
        self._script = deque(script)
        self._transports = set()
        self._arrival = threading.Condition()

    @property
    def settings(self):
        """Valid account settings that point at this server."""
        raise NotImplementedError

    def script(self, *steps):
        self._script.extend(steps)

    def wait_for(self, copies, timeout=10):
        with self._arrival:
            arrived = self._arrival.wait_for(lambda: len(self.received) >= copies, timeout)
        assert arrived, f"{len(self.received)} of {copies} copies arrived"

    def drop_connections(self):
        """Closes every open connection, as a server does with idle ones."""
        self._run(self._drop_connections())

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        listener = socket.create_server((self.host, self.port), backlog=1024)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self._server = self._run(
            self.loop.create_server(self.protocol, sock=listener, ssl=self.tls, backlog=1024)
        )
        return self

    def __exit__(self, *_):
        self._run(self._stop())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    # The rest is for subclasses, and runs on the loop.

    def protocol(self):
        raise NotImplementedError

    def connected(self, transport):
        self.connections += 1
        self._transports = {kept for kept in self._transports if not kept.is_closing()} | {transport}

    def next_step(self):
        self.calls += 1
        return self._script.popleft() if self._script else self.default

    def keep(self, copy):
        with self._arrival:
            self.received.append(copy)
            self._arrival.notify_all()

    def misbehave(self, step, transport, opening):
        """Carries out the steps that are the same in every protocol. `opening` starts a proper reply."""
        if step == Behaviour.GARBAGE:
            transport.write(GARBAGE_BYTES)
        if step in (Behaviour.GARBAGE, Behaviour.HANG_UP):
            transport.close()
        if step == Behaviour.DRIP and not transport.is_closing():
            transport.write(opening)
            self.loop.call_later(0.02, self.misbehave, step, transport, b"x")
        return step in KEEPS_A_COPY and step != Behaviour.ACCEPT

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(10)

    async def _drop_connections(self):
        for transport in self._transports:
            transport.abort()
        self._transports = set()
        for _ in range(3):  # An abort reaches the socket through the TLS layer, a turn of the loop at a time.
            await asyncio.sleep(0)

    async def _stop(self):
        self._server.close()
        await self._drop_connections()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
