"""Versions of notification types, compiled and remembered. A version never changes, so none goes stale."""

from collections import OrderedDict
from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property
from threading import Lock
from typing import Any

from notifications.catalog.models import RESERVED_PREFIX, NotificationType, TypeVersion
from notifications.catalog.schemas import Schema
from notifications.catalog.shapes import WEEKDAYS, TypeDocument
from notifications.catalog.spec import Bypass, ChannelSpec, Digest, Limit, TypeSpec
from notifications.catalog.values import MASK
from notifications.catalog.wording import Wording
from notifications.core import sql
from notifications.core.clocks import Schedule
from notifications.core.fields import parse
from notifications.core.vocabulary import Channel, Priority

MAX_REMEMBERED = 512

_CURRENT = "SELECT current_id FROM catalog_notificationtype WHERE tenant_id = %s AND key = ANY(%s::text[])"

_remembered: OrderedDict[int, "Kind"] = OrderedDict()
_lock = Lock()


class Kind:
    """One version of a type. Without ids it is a draft that was never stored."""

    def __init__(self, document: dict[str, Any], *, id: int = 0, type_id: int = 0, number: int = 0) -> None:
        self.id = id
        self.type_id = type_id
        self.number = number
        self.values: dict[str, Any] = parse(TypeDocument(), document)
        self.spec = _type_spec(self.values)
        self.wording = Wording(self.values.get("content", {}), self.values.get("default_locale"))

    @cached_property
    def _schema(self) -> Schema | None:
        return Schema(self.values["schema"]) if self.values.get("schema") else None

    def check_data(self, data: dict[str, Any]) -> None:
        """Raises `Invalid`, naming the field and never its value."""
        if self._schema is not None:
            self._schema.check(data, self.spec.secret)

    def exposed(self, data: dict[str, Any]) -> dict[str, Any]:
        names = data if self.spec.expose == "*" else self.spec.expose
        return {name: data[name] for name in names if name in data}

    def masked(self, data: dict[str, Any]) -> dict[str, Any]:
        hidden = {name: MASK for name in self.spec.secret if data.get(name) is not None}
        return data | hidden if hidden else data


def kinds_by_id(ids: Iterable[int]) -> dict[int, Kind]:
    wanted = set(ids)
    with _lock:
        found = {id: _remembered[id] for id in wanted if id in _remembered}
        for id in found:
            _remembered.move_to_end(id)
    if missing := wanted - found.keys():
        rows = TypeVersion.objects.filter(pk__in=missing).values("id", "type_id", "number", "document")
        loaded = {row["id"]: Kind(**row) for row in rows}
        with _lock:
            _remembered.update(loaded)
            while len(_remembered) > MAX_REMEMBERED:
                _remembered.popitem(last=False)
        found |= loaded
    return found


def current_kinds(tenant_id: int, keys: Iterable[str]) -> dict[str, Kind]:
    """Unknown keys are left out."""
    visible = [key for key in keys if not key.startswith(RESERVED_PREFIX)]
    ids = [version for (version,) in sql.fetch(_CURRENT, [tenant_id, visible])]
    return {kind.spec.key: kind for kind in kinds_by_id(ids).values()}


def kind_at(tenant_id: int, key: str, number: int) -> Kind | None:
    types = NotificationType.objects.visible().filter(tenant_id=tenant_id, key=key)
    ids = TypeVersion.objects.filter(type__in=types, number=number).values_list("id", flat=True)
    return next(iter(kinds_by_id(ids).values()), None)


def type_keys(tenant_id: int) -> list[str]:
    types = NotificationType.objects.visible().filter(tenant_id=tenant_id)
    return sorted(types.values_list("key", flat=True))


def categories(tenant_id: int) -> dict[str, list[Kind]]:
    """Current versions, sorted by category and key."""
    ids = NotificationType.objects.visible().filter(tenant_id=tenant_id).values_list("current_id", flat=True)
    grouped: dict[str, list[Kind]] = {}
    for kind in sorted(kinds_by_id(ids).values(), key=lambda kind: (kind.spec.category, kind.spec.key)):
        grouped.setdefault(kind.spec.category, []).append(kind)
    return grouped


def _type_spec(values: dict[str, Any]) -> TypeSpec:
    priority = values.get("priority", Priority.ENGAGEMENT)
    usual_bypass = (Bypass.QUIET_HOURS, Bypass.LIMITS) if priority is Priority.TRANSACTIONAL else ()
    options = values["channels"]
    return TypeSpec(
        key=values["key"],
        category=values.get("category", values["key"]),
        priority=priority,
        channels={
            each: _channel_spec(each, options[each.label]) for each in Channel if each.label in options
        },
        bypass=frozenset(map(Bypass, values.get("bypass", usual_bypass))),
        expires_after=values.get("expires_after"),
        expose=values.get("expose", ()),
        secret=values.get("secret", ()),
        order=values.get("order", ()),
        burst=Limit(**values["burst"]) if "burst" in values else None,
    )


def _channel_spec(channel: Channel, options: dict[str, Any]) -> ChannelSpec:
    usual = "retry" if channel in (Channel.PUSH, Channel.WEBHOOK) else "stop"
    return ChannelSpec(
        roles=frozenset(options.get("roles", ())),
        throttle=Limit(**options["throttle"]) if "throttle" in options else None,
        digest=_digest(**options["digest"]) if "digest" in options else None,
        unless_seen=options.get("unless_seen"),
        retry_unknown=options.get("on_unknown", usual) == "retry",
        group_by=options.get("group_by", ()),
        collapse_by=options.get("collapse_by", ()),
        opaque=options.get("opaque", False),
        sender=options.get("from"),
        reply_to=options.get("reply_to"),
    )


def _digest(every: Any, at: Any = None, on: str | None = None, by: tuple[str, ...] = ()) -> Digest:
    period = {"daily": timedelta(days=1), "weekly": timedelta(weeks=1)}.get(every, every)
    return Digest(Schedule(period, at, WEEKDAYS.index(on) if on else None), by)
