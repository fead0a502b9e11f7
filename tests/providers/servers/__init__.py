"""Scripted far ends, one for each adapter. `scripted.ScriptedServer` says how to drive them."""

from tests.providers.servers.scripted import Behaviour
from tests.providers.servers.smtp import SmtpServer

__all__ = ["Behaviour", "SmtpServer"]
