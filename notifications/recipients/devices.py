"""Push tokens. A token has one owner: the last person to register it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from notifications.core import sql
from notifications.core.crypto import keyed_hash
from notifications.core.errors import NotFound
from notifications.recipients.ids import destination_number
from notifications.recipients.models import Device, Recipient

MAX_DEVICES = 50  # Per person; past it, those unseen for longest make room.

_EVICT = f"""
DELETE FROM recipients_device WHERE id = ANY(ARRAY(
    SELECT surplus.id FROM unnest(%s::bigint[]) AS person CROSS JOIN LATERAL (
        SELECT id FROM recipients_device WHERE recipient_id = person
        ORDER BY seen_at DESC, id DESC OFFSET {MAX_DEVICES}
    ) AS surplus
))
"""


@transaction.atomic
def register_devices(
    tenant_id: int, devices: Sequence[tuple[int, Mapping[str, Any]]], *, only_new: bool = False
) -> list[Device]:
    """Takes (recipient number, fields). Registering again revives a retired token and counts as seeing it.

    With `only_new`, a token that we know keeps its owner, its filter and its retirement.
    """
    now = timezone.now()
    rows = {}
    for recipient, fields in devices:
        token = fields["token"]
        if fields["platform"] == "apns" and re.fullmatch(r"[0-9A-Fa-f]+", token):
            token = token.lower()
        hashed = keyed_hash("device", token)
        rows[hashed] = Device(
            tenant_id=tenant_id,
            recipient_id=recipient,
            platform=fields["platform"],
            app=fields.get("app") or "",
            app_version=fields.get("app_version") or "",
            token=token,
            token_hash=hashed,
            categories=fields.get("categories"),
            seen_at=now,
        )
    if not rows:
        return []
    # An app registers at each launch without knowing its filter, so an omitted one stays with its owner.
    known = Device.objects.filter(tenant_id=tenant_id, token_hash__in=rows).exclude(categories=None)
    stated = {(recipient, fields["token"].lower()) for recipient, fields in devices if "categories" in fields}
    for old in known:
        new = rows[bytes(old.token_hash)]
        if old.recipient_id == new.recipient_id and (new.recipient_id, new.token.lower()) not in stated:
            new.categories = old.categories
    saved = Device.objects.bulk_create(
        [rows[hashed] for hashed in sorted(rows)],
        ignore_conflicts=only_new,
        update_conflicts=not only_new,
        unique_fields=["tenant", "token_hash"],
        update_fields=["recipient", "platform", "app", "app_version", "categories", "seen_at", "retired_at"],
    )
    sql.execute(_EVICT, [sql.array({recipient for recipient, _ in devices})])
    return saved


def get_device(recipient: Recipient, public_id: str) -> Device:
    device = Device.objects.filter(recipient=recipient, id=destination_number(public_id)).first()
    if device is None:
        raise NotFound(f"This recipient has no device '{public_id}'.")
    return device
