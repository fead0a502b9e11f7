import json
from collections.abc import Iterable
from typing import Unpack

from django.utils import timezone
from django.utils.functional import Promise

from tidings_client.events import MAX_REQUEST_BYTES, Addressee, Event, Options, document_of, plain_value

_KEYS = {name.removesuffix("_") for name in Event.__annotations__}
_to_json = json.JSONEncoder(
    separators=(",", ":"),
    allow_nan=False,
    default=lambda value: str(value) if isinstance(value, Promise) else plain_value(value),
).encode


def publish(
    type: str, to: Addressee | Iterable[Addressee], *, using: str | None = None, **options: Unpack[Options]
) -> str:
    """Writes the event in the current transaction of the database `using`, and returns its id."""
    return publish_many([{"type": type, "to": to, **options}], using=using)[0]


def publish_many(events: Iterable[Event], *, using: str | None = None) -> list[str]:
    """Raises, and writes nothing, for the mistakes that show without asking Tidings."""
    from tidings_client.outbox.models import OutboxRow  # This module is imported before the apps are ready.

    documents, now = [*map(document_of, events)], timezone.now()
    rows = [OutboxRow(event=_checked_json(document), created_at=now) for document in documents]
    OutboxRow.objects.using(using).bulk_create(rows, batch_size=1000)
    return [document["id"] for document in documents]


def _checked_json(document: dict[str, object]) -> str:
    if unknown := document.keys() - _KEYS:
        raise TypeError(f"An event has no field {min(unknown)!r}; your own values go in `data`.")
    if missing := {"type", "to"} - document.keys():
        raise TypeError(f"An event needs {min(missing)!r}.")
    for name in ("occurred_at", "send_at", "expires_at"):
        if getattr(document.get(name), "tzinfo", True) is None:
            raise ValueError(f"{name} needs a time zone.")
    text = _to_json(document)
    if len(text) > MAX_REQUEST_BYTES:
        raise ValueError(f"An event may hold at most {MAX_REQUEST_BYTES >> 20} MB.")
    return text
