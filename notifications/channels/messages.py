"""What an adapter is asked to send: one rendered message for one destination."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple


@dataclass(slots=True, kw_only=True)
class Message:
    id: str  # Ours, the same on every retry; letters, digits and "-" only. Receipts echo it.
    to: str  # An email address, an E.164 number, a device token or a URL.
    created_at: datetime
    expires_at: datetime | None = None
    urgent: bool = False  # Worth waking a device for: all but bulk work.


class Attachment(NamedTuple):
    filename: str
    content_type: str
    content: bytes


@dataclass(slots=True, kw_only=True)
class Email(Message):
    sender: str  # "Name <address>" or a bare address
    subject: str
    text: str
    html: str
    to_name: str | None = None
    reply_to: str | None = None
    unsubscribe_url: str | None = None
    attachments: tuple[Attachment, ...] = ()


@dataclass(slots=True, kw_only=True)
class Sms(Message):
    text: str
    receipt_url: str | None = None  # Where the provider reports on this message.


@dataclass(slots=True, kw_only=True)
class Push(Message):
    title: str
    body: str
    url: str | None = None
    app: str = ""  # The device's bundle id or package name, if it gave one.
    collapse_id: str  # At most 64 bytes; a repeat replaces the message on the device.
    badge: int | None = None
    data: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class Webhook(Message):
    format: str  # standard, discord or slack
    secrets: tuple[str, ...]  # Each "whsec_..." signs the request; two during a rotation.
    type: str
    data: dict[str, Any]  # For a notification: event_id, recipient, title, body, url, data.
