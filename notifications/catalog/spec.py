"""What a version of a notification type says about routing and delivery."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Literal

from notifications.core.clocks import Schedule
from notifications.core.vocabulary import Channel, Priority


class Bypass(StrEnum):
    QUIET_HOURS = "quiet_hours"
    LIMITS = "limits"
    OPT_OUT = "opt_out"
    CHANNEL_OPT_OUT = "channel_opt_out"


@dataclass(frozen=True, slots=True)
class Limit:
    """A type's `burst`, or a channel's `throttle`. `by` names fields of `data`."""

    limit: int
    per: timedelta
    by: tuple[str, ...] = ()
    overflow: Literal["drop", "digest"] = "drop"


@dataclass(frozen=True, slots=True)
class Digest:
    schedule: Schedule
    by: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ChannelSpec:
    roles: frozenset[str] = frozenset()
    throttle: Limit | None = None
    digest: Digest | None = None
    unless_seen: timedelta | None = None
    retry_unknown: bool = False  # `on_unknown`, with the channel's default applied
    group_by: tuple[str, ...] = ()
    collapse_by: tuple[str, ...] = ()
    opaque: bool = False
    sender: str | None = None  # `from`
    reply_to: str | None = None


@dataclass(frozen=True, slots=True)
class TypeSpec:
    key: str
    category: str
    priority: Priority
    channels: Mapping[Channel, ChannelSpec]
    bypass: frozenset[Bypass] = frozenset()  # with the priority's default applied
    expires_after: timedelta | None = None
    expose: tuple[str, ...] | Literal["*"] = ()
    secret: tuple[str, ...] = ()
    order: tuple[Channel, ...] = ()
    burst: Limit | None = None
