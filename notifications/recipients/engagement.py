"""What people have lately engaged with, and which topics they care most about."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction

from notifications.core import sql
from notifications.core.crypto import keyed_number
from notifications.recipients.models import TopTopic
from notifications.recipients.people import save_recipients
from notifications.recipients.topics import topic_numbers

_RECORD = """
INSERT INTO recipients_engagement AS known (entity, recipient_id, at)
SELECT * FROM unnest(%s::bigint[], %s::bigint[], %s::timestamptz[]) AS new (entity, recipient, at)
WHERE NOT (SELECT erased FROM recipients_recipient WHERE id = new.recipient)
ON CONFLICT (entity, recipient_id) DO UPDATE SET at = excluded.at WHERE known.at < excluded.at
"""
_ADD_TOP = """
INSERT INTO recipients_toptopic (topic_id, recipient_id) SELECT * FROM unnest(%s::bigint[], %s::bigint[])
ON CONFLICT DO NOTHING
"""


def entity_key(tenant_id: int, entity: str) -> int:
    return keyed_number("entity", tenant_id, entity)


def engagement_horizon(now: datetime) -> datetime:
    return now - timedelta(days=settings.TIDINGS_ENGAGEMENT_DAYS)


@transaction.atomic
def record_engagements(tenant_id: int, items: Sequence[Mapping[str, Any]], now: datetime) -> None:
    """Each item has `recipient`, `entities` and perhaps `at`. Only the latest time is kept."""
    people = save_recipients(tenant_id, ({"id": item["recipient"]} for item in items), revive=False)
    keys = {name: entity_key(tenant_id, name) for name in {e for item in items for e in item["entities"]}}
    latest: dict[tuple[int, int], datetime] = {}
    for item in items:
        at = min(item.get("at") or now, now)
        for entity in item["entities"]:
            key = keys[entity], people[item["recipient"]]
            latest[key] = max(at, latest.get(key, at))
    if rows := sorted((*key, at) for key, at in latest.items() if at > engagement_horizon(now)):
        sql.execute(_RECORD, sql.columns(rows))


@transaction.atomic
def set_top_topics(tenant_id: int, choices: Mapping[int, Sequence[str]]) -> None:
    """Replaces them, for each recipient number."""
    if not choices:
        return
    topics = topic_numbers(tenant_id, {key for keys in choices.values() for key in keys}, create=True)
    TopTopic.objects.filter(recipient_id__in=choices).delete()
    if rows := sorted({(topics[key], person) for person, keys in choices.items() for key in keys}):
        sql.execute(_ADD_TOP, sql.columns(rows))
