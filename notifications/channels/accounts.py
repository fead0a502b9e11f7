"""Which accounts serve a tenant now, each with the adapter that this process keeps for it."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Collection
from typing import Any

from django.conf import settings as deployment

from notifications.channels.adapter import Adapter
from notifications.channels.defaults import Default, default_accounts
from notifications.channels.models import ProviderAccount
from notifications.channels.providers.guard import permitted_addresses
from notifications.channels.registry import adapter_class
from notifications.channels.shapes import OPTIONS
from notifications.core.crypto import keyed_number, unseal
from notifications.core.vocabulary import Channel

HEALTHY: dict[str, Any] = {"failures": 0, "open_until": None, "bad_credentials": False, "last_error": ""}

_MAX_ADAPTERS = 256
_CURRENT = """
SELECT * FROM channels_provideraccount
WHERE (tenant_id = ANY(%s) OR tenant_id IS NULL) AND channel = %s AND deleted_at IS NULL
"""

_adapters: OrderedDict[tuple[int, int], Adapter] = OrderedDict()
_adapters_lock = threading.Lock()


class Accounts:
    """One channel's accounts for some tenants, as they stand at the start of a batch."""

    def __init__(self, channel: Channel, tenant_ids: Collection[int]) -> None:
        self._owned: dict[int | None, list[ProviderAccount]] = defaultdict(list)
        for account in ProviderAccount.objects.raw(_CURRENT, [list(tenant_ids), int(channel)]):
            self._owned[account.tenant_id].append(account)
        stored = {account.name: account for account in self._owned.pop(None, [])}
        self._owned[None] = [
            _in_step(stored.get(name), name, default)
            for name, default in default_accounts(webhooks=channel is Channel.WEBHOOK).items()
            if adapter_class(default.adapter).channel is channel
        ]

    def serving(self, tenant_id: int, platform: str | None = None, app: str = "") -> list[ProviderAccount]:
        """The tenant's own that fit or, if none does, the deployment's."""
        for owner in (tenant_id, None):
            if fitting := [
                account
                for account in self._owned[owner]
                if adapter_class(account.adapter).platform in (None, platform)
                and app in (account.apps or [app])
            ]:
                return fitting
        return []


def deployment_account(name: str) -> ProviderAccount | None:
    default = default_accounts(webhooks=name == "webhook").get(name)
    stored = ProviderAccount.objects.filter(tenant=None, name=name, deleted_at=None).first()
    return _in_step(stored, name, default) if default else None


def fingerprint(adapter: str, settings: dict[str, Any]) -> int:
    return keyed_number("account", adapter, settings)


def settings_of(account: ProviderAccount) -> dict[str, Any]:
    if account.sealed_settings is not None:
        return unseal(account.sealed_settings)
    return default_accounts(webhooks=account.channel == Channel.WEBHOOK)[account.name].settings


def adapter_of(account: ProviderAccount) -> Adapter:
    key = account.id, account.fingerprint
    with _adapters_lock:
        if key not in _adapters:
            _adapters[key] = adapter_class(account.adapter)(settings_of(account))
            if account.tenant_id and not deployment.TIDINGS_DEVELOPMENT:
                # A tenant chose the host, and its name could point at our own network by now.
                _adapters[key].resolve = permitted_addresses  # type: ignore[method-assign]
            if len(_adapters) > _MAX_ADAPTERS:
                _adapters.popitem(last=False)[1].close()
        _adapters.move_to_end(key)
        return _adapters[key]


def _in_step(account: ProviderAccount | None, name: str, default: Default) -> ProviderAccount:
    """The row that holds a default account's health. New settings get a clean record."""
    wanted = {option: ProviderAccount._meta.get_field(option).get_default() for option in OPTIONS}  # type: ignore[union-attr]
    wanted |= default.options | {"fingerprint": fingerprint(default.adapter, default.settings)}
    if account and all(getattr(account, field) == value for field, value in wanted.items()):
        return account
    wanted |= HEALTHY | {"adapter": default.adapter, "channel": adapter_class(default.adapter).channel}
    rows = ProviderAccount.objects.filter(tenant=None, deleted_at=None)
    return rows.update_or_create(name=name, defaults=wanted | {"proven_apps": []})[0]
