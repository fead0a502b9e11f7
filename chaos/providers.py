"""The test suite's scripted providers, and the copies that they would have delivered."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

from tests.providers.servers import Behaviour, FcmServer, SmtpServer, TwilioServer, WebhookServer
from tests.providers.servers.scripted import server_tls

_EVENT = re.compile(r"\[\[([\w-]+)\]\]")


class Copy(NamedTuple):
    channel: str
    address: str
    events: frozenset[str]  # Several in a digest.
    id: str | None = None  # What lets the receiver of a push or webhook collapse a repeat.


class _PickySmtpServer(SmtpServer):
    async def handle_DATA(self, connection: Any, session: Any, envelope: Any) -> Any:
        if envelope.rcpt_tos[0].startswith("refused"):
            connection.step = Behaviour.REFUSE
        return await super().handle_DATA(connection, session, envelope)


class Providers(ExitStack):
    def __init__(self, address: str, delay: float) -> None:
        super().__init__()
        options = {"host": address, "delay": delay}
        self.servers = {
            "email": self.enter_context(_PickySmtpServer(**options)),
            "sms": self.enter_context(TwilioServer(tls=server_tls(address), **options)),
            "push": self.enter_context(FcmServer(tls=server_tls(address), **options)),
            "webhook": self.enter_context(WebhookServer(**options)),
        }

    def accounts(self, timeout: float) -> list[dict[str, Any]]:
        """For TIDINGS_PROVIDERS."""
        return [
            {
                "id": server.adapter,
                "adapter": server.adapter,
                "settings": server.settings | {"timeout": timeout},
            }
            for server in self.servers.values()
        ]

    def copies(self) -> Iterator[Copy]:
        received = {channel: list(server.received) for channel, server in self.servers.items()}
        for mail in received["email"]:
            yield Copy("email", mail.to, _events(mail.content.replace(b"=\r\n", b"").decode()))
        for request in received["sms"]:
            yield Copy("sms", request.to, _events(request.form["Body"]))
        for request in received["push"]:
            tag = request.json["message"]["android"]["notification"]["tag"]
            yield Copy("push", request.to, _events(request.body.decode()), tag)
        for request in received["webhook"]:
            yield Copy(
                "webhook", request.target, _events(request.body.decode()), request.headers["webhook-id"]
            )


def _events(text: str) -> frozenset[str]:
    return frozenset(_EVENT.findall(text))
