"""Topics and their subscribers. A topic exists from its first subscriber."""

from collections.abc import Collection

from django.db import transaction
from django.utils import timezone

from notifications.core import sql
from notifications.core.errors import Invalid
from notifications.recipients.models import Subscription
from notifications.recipients.people import numbers_of, save_recipients

_NUMBERS = "SELECT key, id FROM recipients_topic WHERE tenant_id = %s AND key = ANY(%s::text[])"
_CREATE = "INSERT INTO recipients_topic (tenant_id, key) SELECT %s, unnest(%s::text[]) ON CONFLICT DO NOTHING"
_SUBSCRIBE = """
INSERT INTO recipients_subscription (topic_id, recipient_id, since)
SELECT new.*, %s FROM unnest(%s::bigint[], %s::bigint[]) AS new (topic, recipient)
WHERE NOT (SELECT erased FROM recipients_recipient WHERE id = new.recipient)
ON CONFLICT DO NOTHING
"""


def topic_numbers(tenant_id: int, keys: Collection[str], *, create: bool = False) -> dict[str, int]:
    numbers = dict(sql.fetch(_NUMBERS, [tenant_id, sql.array(keys)])) if keys else {}
    if create and (missing := sorted(set(keys) - numbers.keys())):
        sql.execute(_CREATE, [tenant_id, sql.array(missing)])
        numbers |= topic_numbers(tenant_id, missing)
    return numbers


def subscribe(tenant_id: int, subscriptions: Collection[tuple[str, int]]) -> int:
    """Takes (topic key, recipient number) pairs; returns how many are new."""
    if not subscriptions:
        return 0
    topics = topic_numbers(tenant_id, {key for key, _ in subscriptions}, create=True)
    rows = sorted({(topics[key], recipient) for key, recipient in subscriptions})
    return sql.execute(_SUBSCRIBE, [timezone.now(), *sql.columns(rows)])


@transaction.atomic
def change_subscribers(
    tenant_id: int, key: str, add: Collection[str], remove: Collection[str]
) -> tuple[int, int]:
    """How many were added and removed. An unknown id in `add` is created."""
    if both := set(add) & set(remove):
        raise Invalid(f"'{min(both)}' is in both add and remove.", field="remove")
    people = save_recipients(tenant_id, ({"id": person} for person in add), revive=False)
    added = subscribe(tenant_id, [(key, number) for number in people.values()])
    leaving = Subscription.objects.filter(
        topic_id__in=topic_numbers(tenant_id, [key]).values(),
        recipient_id__in=numbers_of(tenant_id, remove).values(),
    )
    return added, leaving.delete()[0]
