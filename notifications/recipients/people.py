"""Creating, changing and finding recipients, always in batches."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import orjson
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Lower

from notifications.core import sql
from notifications.core.crypto import keyed_hash
from notifications.core.errors import NotFound
from notifications.core.merge import merge_patch
from notifications.core.vocabulary import Channel
from notifications.recipients.addresses import e164
from notifications.recipients.models import OtherAddress, Recipient

_TEXT_FIELDS = ("name", "email", "phone", "locale", "timezone")
FIELDS = (*_TEXT_FIELDS, "data")
ADDRESS_FIELDS = {"email": Channel.EMAIL, "phone": Channel.SMS}

Address = tuple[int, Channel, str]  # recipient, channel, address
Patch = Mapping[str, Any]  # "id", and any of FIELDS

_BY_EXTERNAL_ID = """
SELECT found.* FROM unnest(%s::text[]) AS wanted CROSS JOIN LATERAL (
    SELECT external_id, id {} FROM recipients_recipient WHERE tenant_id = %s AND external_id = wanted {}
) AS found
"""
_NUMBERS = sql.Prepared(_BY_EXTERNAL_ID.format("", "LIMIT 1"))
_READ = sql.Prepared(_BY_EXTERNAL_ID.format(", " + ", ".join(FIELDS), "LIMIT 1"))
_LOCK = _BY_EXTERNAL_ID.format(", " + ", ".join(FIELDS), "FOR NO KEY UPDATE")
_INSERT = f"""
INSERT INTO recipients_recipient (tenant_id, external_id, {", ".join(FIELDS)})
SELECT %s, * FROM json_to_recordset(%s::json)
  AS new (id text, name text, email text, phone text, locale text, timezone text, data jsonb)
ON CONFLICT (tenant_id, external_id)
"""
_CREATE = sql.Prepared(f"{_INSERT} DO NOTHING RETURNING external_id, id")
_UPDATE = f"{_INSERT} DO UPDATE SET " + ", ".join(f"{field} = excluded.{field}" for field in FIELDS)
_REMEMBER = """
INSERT INTO recipients_otheraddress (recipient_id, channel, address)
SELECT * FROM unnest(%s::bigint[], %s::smallint[], %s::text[]) AS new (recipient, channel, address)
WHERE NOT (SELECT erased FROM recipients_recipient WHERE id = new.recipient FOR KEY SHARE)
ON CONFLICT DO NOTHING
"""


def numbers_of(tenant_id: int, external_ids: Collection[str]) -> dict[str, int]:
    """Of those that exist."""
    return dict(sql.fetch(_NUMBERS, [sql.array(external_ids), tenant_id])) if external_ids else {}


def ids_of(numbers: Collection[int]) -> dict[int, str]:
    """Of those who have not been erased."""
    return dict(Recipient.objects.filter(id__in=numbers, erased=False).values_list("id", "external_id"))


def save_recipients(
    tenant_id: int, patches: Iterable[Patch], *, revive: bool = True, update: bool = True
) -> dict[str, int]:
    """Creates or merges, in the order given, and returns each person's number.

    Without `revive`, an erased person stays erased and their number is that of the emptied row.
    Without `update`, those who exist are left as they are.
    """
    by_person: dict[str, list[Patch]] = {}
    for patch in patches:
        changes = by_person.setdefault(patch["id"], [])
        if len(patch) > 1:
            changes.append(patch)
    with transaction.atomic(savepoint=False):
        numbers = numbers_of(tenant_id, by_person)
        missing = by_person.keys() - numbers.keys()
        if missing and not revive:
            numbers |= _erased(tenant_id, missing)
            missing -= numbers.keys()
        created = _create(tenant_id, {person: by_person[person] for person in sorted(missing)})
        numbers |= created | numbers_of(tenant_id, missing - created.keys())
        if update:
            _update(tenant_id, {p: each for p, each in by_person.items() if each and p not in created})
    return numbers


def remember_addresses(addresses: Collection[Address]) -> dict[Address, int]:
    """Keeps addresses beside the stored ones, and returns their numbers. An erased person gets none."""
    if not addresses:
        return {}
    sql.execute(_REMEMBER, sql.columns(sorted(addresses)))
    known = OtherAddress.objects.filter(recipient_id__in={recipient for recipient, _, _ in addresses})
    return {(row.recipient_id, Channel(row.channel), row.address): row.id for row in known}


def tombstone_id(tenant_id: int, external_id: str) -> str:
    """What an erased person's row is called. No caller's id can hold a slash."""
    return "/" + keyed_hash("erased", tenant_id, external_id).hex()


def get_recipient(tenant_id: int, external_id: str) -> Recipient:
    recipient = Recipient.objects.filter(tenant_id=tenant_id, external_id=external_id, erased=False).first()
    if recipient is None:
        raise NotFound(f"There is no recipient '{external_id}'.")
    return recipient


def find_by_address(tenant_id: int, address: str) -> QuerySet[Recipient]:
    """By present, past and `via` addresses, whatever their case or spacing."""
    present: QuerySet[Recipient]
    if "@" in address:
        text = address.strip().lower()
        present = Recipient.objects.alias(address=Lower("email")).filter(address=text)
    else:
        text = e164(address) or ""
        present = Recipient.objects.filter(phone=text)
    other = OtherAddress.objects.alias(text=Lower("address")).filter(text=text)
    numbers = [*present.values_list("id", flat=True), *other.values_list("recipient_id", flat=True)]
    return Recipient.objects.filter(tenant_id=tenant_id, id__in=numbers)


def find_people(tenant_id: int, text: str) -> list[Recipient]:
    """By id, email address or phone number."""
    by_id = Recipient.objects.filter(tenant_id=tenant_id, external_id=text.strip(), erased=False)
    return list(dict.fromkeys([*by_id, *find_by_address(tenant_id, text).order_by("id")[:20]]))


def _erased(tenant_id: int, external_ids: Iterable[str]) -> dict[str, int]:
    people = {tombstone_id(tenant_id, person): person for person in external_ids}
    return {people[tombstone]: number for tombstone, number in numbers_of(tenant_id, people).items()}


def _create(tenant_id: int, people: Mapping[str, list[Patch]]) -> dict[str, int]:
    rows = [_merged({"id": person}, changes) for person, changes in people.items()]
    return dict(sql.fetch(_CREATE, [tenant_id, orjson.dumps(rows).decode()])) if rows else {}


def _update(tenant_id: int, people: Mapping[str, list[Patch]]) -> None:
    # Only rows that will change are locked, so a password reset never waits behind a repeated batch.
    differing = [person for person, *_ in _changes(_READ, tenant_id, people)]
    changes = _changes(_LOCK, tenant_id, {person: people[person] for person in sorted(differing)})
    if not changes:
        return
    sql.execute(_UPDATE, [tenant_id, orjson.dumps([{"id": p, **new} for p, _, _, new in changes]).decode()])
    remember_addresses(
        {
            (number, channel, old[field])
            for _, number, old, new in changes
            for field, channel in ADDRESS_FIELDS.items()
            if old[field] and old[field] != new[field]
        }
    )


def _changes(
    statement: str, tenant_id: int, people: Mapping[str, list[Patch]]
) -> list[tuple[str, int, dict[str, Any], dict[str, Any]]]:
    changes = []
    for person, number, *values in sql.fetch(statement, [sql.array(people), tenant_id]) if people else ():
        old = dict(zip(FIELDS, values, strict=True))
        old["data"] = old["data"] and orjson.loads(old["data"])
        if (new := _merged(old, people[person])) != old:
            changes.append((person, number, old, new))
    return changes


def _merged(stored: dict[str, Any], patches: list[Patch]) -> dict[str, Any]:
    merged = dict(stored)
    for patch in patches:
        for field in _TEXT_FIELDS:
            if field in patch:
                merged[field] = patch[field] or None
        if "data" in patch:
            merged["data"] = merge_patch(merged.get("data"), patch["data"]) or None
    return merged
