"""Writing events. Addresses go to the recipient and secrets to a table of their own, never into the event."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from notifications.catalog.kinds import Kind
from notifications.core import sql
from notifications.core.crypto import keyed_hash, seal
from notifications.core.ids import PublicIds
from notifications.events import jobs
from notifications.events.audience import BY_NAME, sources_of
from notifications.events.checks import Draft
from notifications.events.models import EventReason, Origin, Seed, Status
from notifications.recipients.people import ADDRESS_FIELDS, FIELDS, remember_addresses, save_recipients
from notifications.tenants.models import Tenant

# How long a secret waits for a bounce that would send it on the next channel of `order`.
_FALLBACK_WAIT = timedelta(hours=24)
_PATCH_FIELDS = {"id", *FIELDS}

COLUMNS = {
    "id": "int8",
    "tenant_id": "int4",
    "type_id": "int8",
    "version_id": "int4",
    "origin": "int2",
    "status": "int2",
    "reason": "text",
    "external_id": "text",
    "received_at": "timestamptz",
    "occurred_at": "timestamptz",
    "payload": "bytea",
    "correlation_id": "text",
    "send_at": "timestamptz",
    "expires_at": "timestamptz",
    "audience": "bytea",
    "attachments": "bytea",
    "source": "text",
}
_SECRET_COLUMNS = {"event": "int8", "keep_until": "timestamptz", "sealed": "bytea"}

internal_ids = PublicIds("event")


def seed_key(type_id: int, dedupe_key: str) -> UUID:
    return UUID(bytes=keyed_hash("seed", type_id, dedupe_key))


def store(
    tenant: Tenant,
    drafts: Mapping[int, Draft],
    cancelled: set[int],
    now: datetime,
    history: bool,
    replay: bool,
) -> None:
    """Takes sound drafts by their new numbers."""
    audiences = _save_audiences(tenant, drafts, update=not (history or replay))
    rows, secrets, seeds, to_route = [], [], set(), []
    for number, draft in drafts.items():
        fields, kind = draft.fields, draft.kind
        assert kind
        send_at, occurred_at = fields.get("send_at"), fields.get("occurred_at") or now
        expires_at = _expiry(kind, fields.get("expires_at"), send_at or occurred_at)
        payload, secret = _payload(kind, fields)
        status, reason = Status.ACCEPTED, ""
        if number in cancelled:
            status = Status.CANCELLED
        elif fields.get("seed_only"):
            reason = EventReason.SEED_ONLY.value
            if fields.get("dedupe_key"):
                seeds.add(seed_key(kind.type_id, fields["dedupe_key"]))
        elif history:
            reason = EventReason.BACKFILLED.value
        elif send_at and send_at > now:
            status = Status.SCHEDULED
        else:
            size = jobs.guess_size(len(audiences[number]["people"]), "sources" in payload)
            to_route.append(jobs.NewJob(number, tenant.id, kind.spec.priority, size))
        if secret and not history:
            keep_until = send_at or now
            if kind.spec.order:
                keep_until = min(keep_until + _FALLBACK_WAIT, expires_at or keep_until + _FALLBACK_WAIT)
            secrets.append((number, keep_until, seal(secret)))
        attachments = seal(fields["attachments"]) if fields.get("attachments") else None
        identity = number, tenant.id, kind.type_id, kind.id, Origin.PRODUCT, status, reason, draft.id
        optional = fields.get("correlation_id"), send_at, expires_at, seal(audiences[number]), attachments
        rows.append((*identity, now, occurred_at, seal(payload), *optional, draft.source))
    sql.copy("events_event", COLUMNS, rows)
    sql.copy("events_eventsecret", _SECRET_COLUMNS, secrets)
    Seed.objects.bulk_create([Seed(key) for key in sorted(seeds)], ignore_conflicts=True)
    jobs.enqueue(to_route, now)


def store_internal(
    origin: Origin, events: Mapping[int, tuple[int, Kind, dict[str, Any]]], now: datetime
) -> None:
    """Events of our own, as (tenant, kind, data) by number. The caller creates their intents."""
    rows = []
    for number, (tenant_id, kind, data) in events.items():
        name = f"{origin.label}:{internal_ids.encode(number, 0)}"
        row = (number, tenant_id, kind.type_id, kind.id, origin, Status.ACCEPTED, "", name, now, now)
        rows.append((*row, seal({"data": data}), None, None, None, None, None, None))
    sql.copy("events_event", COLUMNS, rows)


def _expiry(kind: Kind, given: datetime | None, start: datetime) -> datetime | None:
    return given or (start + kind.spec.expires_after if kind.spec.expires_after else None)


def _payload(kind: Kind, fields: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    data = fields.get("data") or {}
    secret = {name: data[name] for name in kind.spec.secret if name in data}
    payload: dict[str, Any] = {"data": data}
    if secret:
        payload = {"data": {name: data[name] for name in data if name not in secret}, "has_secrets": True}
    if (sources := sources_of(fields["to"])) != [BY_NAME]:
        payload["sources"] = [list(source) for source in sources]
    for name in ("actor", "dedupe_key"):
        if fields.get(name):
            payload[name] = fields[name]
    return payload, secret


def _save_audiences(tenant: Tenant, drafts: Mapping[int, Draft], update: bool) -> dict[int, dict[str, Any]]:
    named = {number: [e for e in draft.fields["to"] if "id" in e] for number, draft in drafts.items()}
    entries = [entry for listed in named.values() for entry in listed]
    patches = (e if len(e) == 1 else {name: e[name] for name in e.keys() & _PATCH_FIELDS} for e in entries)
    people = save_recipients(tenant.id, patches, revive=False, update=update)

    def via(entry: dict[str, Any]) -> list[Any]:
        return [
            (people[entry["id"]], ADDRESS_FIELDS[field], address) for field, address in entry["via"].items()
        ]

    addresses = remember_addresses({address for entry in entries if "via" in entry for address in via(entry)})
    audiences = {}
    for number, listed in named.items():
        audience: dict[str, Any] = {"people": sorted({people[entry["id"]] for entry in listed})}
        for entry in listed:
            if "role" in entry:
                audience.setdefault("roles", []).append((people[entry["id"]], entry["role"]))
            for address in via(entry) if "via" in entry else ():
                audience.setdefault("via", []).append((*address[:2], addresses.get(address, 0)))
        if excepted := drafts[number].fields.get("except"):
            audience["except"] = excepted
        audiences[number] = audience
    return audiences
