"""Checking events against their shape, their type and the clock, before anything is stored."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.conf import settings

from notifications.catalog.kinds import Kind, current_kinds, kind_at, type_keys
from notifications.core.crypto import keyed_number
from notifications.core.errors import Invalid, Refusal
from notifications.core.fields import did_you_mean, parse, readable_id
from notifications.core.vocabulary import Channel
from notifications.events.shapes import NewEvent
from notifications.tenants.models import Tenant

MAX_SCHEDULE = timedelta(days=366)

_SHAPE = NewEvent()


@dataclass(slots=True)
class Draft:
    """One document on its way in. A well-formed one has a fingerprint; a sound one has a kind too."""

    id: str | None
    fields: dict[str, Any]
    fingerprint: int | None = None
    kind: Kind | None = None
    refusal: Refusal | None = None
    duplicate: bool = False

    @property
    def status(self) -> int:
        return self.refusal.status if self.refusal else 200 if self.duplicate else 202


def check(tenant: Tenant, documents: Sequence[Any], now: datetime) -> list[Draft]:
    drafts = [_read(document) for document in documents]
    catalog = _Catalog(tenant, {draft.fields["type"] for draft in drafts if not draft.refusal})
    for draft in drafts:
        if draft.refusal:
            continue
        try:
            kind = catalog.kind_for(draft.fields)
            kind.check_data(draft.fields.get("data") or {})
            _check_times(draft.fields, now)
            if draft.fields.get("attachments") and Channel.EMAIL not in kind.spec.channels:
                raise Invalid(
                    "Only email carries attachments, and this type sends none.", field="attachments"
                )
            draft.kind = kind
        except Refusal as refusal:
            draft.refusal = refusal
            draft.id = draft.fields.get("id")  # One that we made up would name nothing.
    return drafts


def _read(document: Any) -> Draft:
    try:
        fields = parse(_SHAPE, document)
    except Refusal as refusal:
        return Draft(readable_id(document), {}, refusal=refusal)
    fingerprint = keyed_number("event", document | {"id": None})
    return Draft(fields.get("id") or str(uuid.uuid4()), fields, fingerprint)


class _Catalog:
    """The tenant's types, read at most once for a batch."""

    def __init__(self, tenant: Tenant, keys: set[str]) -> None:
        self._tenant = tenant
        self._current = current_kinds(tenant.id, keys) if keys else {}
        self._pinned: dict[tuple[str, int], Kind | None] = {}

    @cached_property
    def _all_keys(self) -> list[str]:
        return type_keys(self._tenant.id)

    def kind_for(self, fields: dict[str, Any]) -> Kind:
        key, version = fields["type"], fields.get("type_version")
        if key not in self._current:
            hint = did_you_mean(key, self._all_keys)
            raise Invalid(f"There is no type '{key}'.{hint}", field="type", code="unknown_type")
        if version is None:
            return self._current[key]
        if (key, version) not in self._pinned:
            self._pinned[key, version] = kind_at(self._tenant.id, key, version)
        if kind := self._pinned[key, version]:
            return kind
        raise Invalid(f"The latest version of '{key}' is {self._current[key].number}.", field="type_version")


def _check_times(fields: dict[str, Any], now: datetime) -> None:
    occurred_at, send_at, expires_at = map(fields.get, ("occurred_at", "send_at", "expires_at"))
    days = settings.TIDINGS_RETENTION_DAYS
    if occurred_at and occurred_at < now - timedelta(days=days):
        raise Invalid(
            f"Ids are remembered for {days} days, so an older event could be a repeat.",
            field="occurred_at",
            code="too_old",
        )
    if send_at and send_at > now + MAX_SCHEDULE:
        raise Invalid(f"An event can be scheduled at most {MAX_SCHEDULE.days} days ahead.", field="send_at")
    if send_at and expires_at and expires_at <= send_at:
        raise Invalid("It would expire before send_at.", field="expires_at")
