"""What the preference page offers one person, and the value that each of its controls stores."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import get_language, gettext, gettext_lazy

from notifications.catalog import kinds
from notifications.catalog.locales import lineage
from notifications.catalog.spec import Bypass, TypeSpec
from notifications.core.vocabulary import Channel
from notifications.preferences import documents
from notifications.preferences.documents import QUIET_HOURS, SMS, Path
from notifications.preferences.visits import Visit

USUAL_QUIET_HOURS = {"start": "22:00", "end": "07:00"}

_CHANNEL_LABELS = {
    Channel.EMAIL: gettext_lazy("Email"),
    Channel.PUSH: gettext_lazy("Push notifications"),
    Channel.SMS: gettext_lazy("Text messages"),
    Channel.INBOX: gettext_lazy("In the app"),
    Channel.WEBHOOK: gettext_lazy("Connected services"),
}
CADENCE_LABELS = {
    "off": gettext_lazy("Right away"),
    "hourly": gettext_lazy("Hourly"),
    "daily": gettext_lazy("Daily"),
    "weekly": gettext_lazy("Weekly"),
}


@dataclass
class Switch:
    path: Path
    label: str
    on: bool
    hint: str = ""
    on_value: Any = True
    locked: bool = False  # This page cannot turn it on.
    channels: list["Switch"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return documents.name_of(self.path)

    @property
    def narrowed(self) -> bool:
        return not all(channel.on for channel in self.channels)


class Offer:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._policy = visit.tenant.policy
        self._specs = {
            category: [kind.spec for kind in listed if kind.spec.channels]
            for category, listed in kinds.categories(visit.tenant.id).items()
        }
        self._stored = documents.switches(visit.stored.document)
        self._categories = {*self._specs, *self._policy.categories, *filter(None, [visit.link.category])}
        self.effective = documents.effective(self._policy.defaults, visit.stored.document, self._categories)

    def switches(self) -> Iterator[Switch]:
        yield from (self.master, *self.channels, self.quiet_hours)
        for category in self.categories:
            yield from (category, *category.channels)

    @property
    def has_essentials(self) -> bool:
        return any(Bypass.OPT_OUT in spec.bypass for spec in self._all_specs)

    @property
    def channels_stop_essentials(self) -> bool:
        return any(
            Bypass.OPT_OUT in spec.bypass and Bypass.CHANNEL_OPT_OUT not in spec.bypass
            for spec in self._all_specs
        )

    @cached_property
    def master(self) -> Switch:
        return Switch(("enabled",), gettext("Receive notifications"), self.effective["enabled"])

    @cached_property
    def categories(self) -> list[Switch]:
        offered = (self._category(category) for category in self._categories)
        return sorted(filter(None, offered), key=lambda switch: (switch.label.casefold(), switch.path))

    @cached_property
    def channels(self) -> list[Switch]:
        used = _channels_of(self._all_specs, unless=Bypass.CHANNEL_OPT_OUT) | {Channel.EMAIL}
        switches = self._channel_switches((), self.effective, used)
        return [self._without_opt_in(switch) if switch.path == SMS else switch for switch in switches]

    @cached_property
    def quiet_hours(self) -> Switch:
        return Switch(
            QUIET_HOURS,
            gettext("Quiet hours"),
            bool(self.effective["quiet_hours"]),
            gettext("Messages that are not urgent wait until these end."),
            on_value=None if self._policy.defaults.get("quiet_hours") else USUAL_QUIET_HOURS,
        )

    def label(self, category: str) -> str:
        words = category.translate(str.maketrans("._-", "   "))
        return self._wording(category, "label") or capfirst(words)

    @property
    def _all_specs(self) -> Iterator[TypeSpec]:
        return (spec for specs in self._specs.values() for spec in specs)

    def _category(self, category: str) -> Switch | None:
        """None for one that the person cannot decline, or that the tenant's rules keep from them."""
        is_reason = category in self._policy.categories and category not in self._specs
        specs = self._all_specs if is_reason else self._specs.get(category, ())
        used = _channels_of(specs, unless=Bypass.OPT_OUT) - self._ruled_out(category)
        if category == self._visit.link.category:
            used.add(Channel.EMAIL)
        if not used:
            return None
        path, values = ("categories", category), self.effective["categories"][category]
        channels = self._channel_switches(path, values, used)
        needs_choice = len(channels) > 1 or not channels[0].on or channels[0].path in self._stored
        return Switch(
            (*path, "enabled"),
            self.label(category),
            values["enabled"],
            self._wording(category, "description"),
            channels=channels if needs_choice else [],
        )

    def _without_opt_in(self, sms: Switch) -> Switch:
        """Anyone may hold the link, so "on" lifts an opt-out from texts and never records an opt-in."""
        if self._stored.get(SMS):
            return replace(sms, on_value=None)
        if self._policy.defaults.get("channels", {}).get("sms") is False:
            return replace(
                sms, on_value=None, locked=True, hint=gettext("These cannot be turned on from here.")
            )
        return replace(
            sms, on_value=None, hint=gettext("Essential ones only. You cannot sign up for more here.")
        )

    def _ruled_out(self, category: str) -> set[Channel]:
        data = self._visit.recipient.data or {}
        rules = (rule for rule in self._policy.rules if rule.category == category and rule.matches(data))
        return {channel for rule in rules for channel in rule.channels}

    def _channel_switches(self, under: Path, values: Mapping[str, Any], used: set[Channel]) -> list[Switch]:
        return [
            Switch(
                (*under, "channels", channel.label),
                str(label),
                values["channels"][channel.label] is not False,
            )
            for channel, label in _CHANNEL_LABELS.items()
            if channel in used
        ]

    def _wording(self, category: str, part: str) -> str:
        texts = self._policy.categories.get(category, {}).get(part, {})
        wishes = (self._visit.recipient.locale, get_language(), self._policy.locale, "en", *sorted(texts))
        return next((texts[tag] for wish in wishes for tag in lineage(wish) if tag in texts), "")


def _channels_of(specs: Iterable[TypeSpec], unless: Bypass) -> set[Channel]:
    return {channel for spec in specs if unless not in spec.bypass for channel in spec.channels}
