"""Send events to Tidings, and sign tokens for its recipients."""

from tidings_client.async_client import AsyncTidings
from tidings_client.client import Tidings
from tidings_client.errors import Refused, TidingsError, Unavailable
from tidings_client.events import Accepted, Addressee, Event, Outcome
from tidings_client.tokens import recipient_token

__all__ = [
    "Accepted",
    "Addressee",
    "AsyncTidings",
    "Event",
    "Outcome",
    "Refused",
    "Tidings",
    "TidingsError",
    "Unavailable",
    "recipient_token",
]
