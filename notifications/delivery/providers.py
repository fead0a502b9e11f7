"""A tenant's changes to its provider accounts. Each frees the work that was waiting for a usable one."""

import uuid
from collections.abc import Mapping
from typing import Any

from django.conf import settings as deployment
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from notifications.audit.actions import Actor, record_action
from notifications.channels.accounts import HEALTHY, adapter_of, fingerprint, settings_of
from notifications.channels.adapter import Outcome, Result
from notifications.channels.messages import Email, Message, Push, Sms
from notifications.channels.models import ProviderAccount
from notifications.channels.providers.guard import check_host
from notifications.channels.registry import adapter_class
from notifications.channels.shapes import OPTIONS, check_settings
from notifications.core.crypto import seal
from notifications.core.errors import Conflict, Invalid, NotFound
from notifications.core.fields import Text, parse
from notifications.core.merge import merge_patch
from notifications.core.vocabulary import Channel
from notifications.delivery.choosing import sandbox_allows
from notifications.delivery.queue import release_held
from notifications.preferences.suppressions import address_hash, suppressed_among
from notifications.recipients.addresses import EmailAddress, PhoneNumber
from notifications.tenants.models import Tenant

_TEST_TITLE, _TEST_TEXT = "A test from Tidings", "This provider account works."


def accounts_of(tenant_id: int) -> QuerySet[ProviderAccount]:
    return ProviderAccount.objects.filter(tenant_id=tenant_id, deleted_at=None).order_by("id")


def get_account(tenant_id: int, name: str) -> ProviderAccount:
    if account := accounts_of(tenant_id).filter(name=name).first():
        return account
    raise NotFound(f"This tenant has no provider account '{name}'.")


def add_account(tenant_id: int, fields: Mapping[str, Any], actor: Actor) -> ProviderAccount:
    channel = adapter_class(fields["adapter"]).channel
    if channel is Channel.WEBHOOK:
        raise Invalid("Webhooks need no account.", field="adapter")
    account = ProviderAccount(
        tenant_id=tenant_id, name=fields["id"], adapter=fields["adapter"], channel=channel
    )
    try:
        with transaction.atomic():
            return _save(account, fields.get("settings", {}), fields, "added", actor)
    except IntegrityError:
        raise Conflict(f"There is already an account '{account.name}'.", field="id") from None


@transaction.atomic
def change_account(account: ProviderAccount, fields: Mapping[str, Any], actor: Actor) -> ProviderAccount:
    """`settings` is a merge patch, so that credentials need not be sent again."""
    account = ProviderAccount.objects.select_for_update().get(id=account.id)
    old, patch = settings_of(account), fields.get("settings", {})
    new = merge_patch(old, patch)
    if _whereabouts(account, check_settings(account.adapter, new)) != _whereabouts(account, old):
        # Otherwise whoever may edit an account could have its stored credentials sent to their own server.
        if kept := secret_names(account) & old.keys() - patch.keys():
            raise Invalid(
                "Give this again when you change where the account connects.", field=f"settings.{min(kept)}"
            )
        new = merge_patch(visible_settings(account), patch)  # A secret that is an object must come whole.
    return _save(account, new, fields, "changed", actor)


@transaction.atomic
def delete_account(account: ProviderAccount, actor: Actor) -> None:
    ProviderAccount.objects.filter(id=account.id).update(deleted_at=timezone.now(), sealed_settings=seal({}))
    _changed(account, "deleted", actor)


def secret_names(account: ProviderAccount) -> set[str]:
    return {
        name
        for name, field in adapter_class(account.adapter).settings_shape().fields.items()
        if field.write_only
    }


def visible_settings(account: ProviderAccount) -> dict[str, Any]:
    secrets = secret_names(account)
    return {name: value for name, value in settings_of(account).items() if name not in secrets}


def send_test(tenant: Tenant, account: ProviderAccount, to: str, actor: Actor) -> Result:
    """Straight to the provider, past the queue and the breaker, which a success closes."""
    message = _test_message(tenant, Channel(account.channel), to)
    record_action(tenant.id, "provider.tested", actor, account=account.id)
    try:
        result = adapter_of(account).send(message)
    except Exception as error:
        return Result(Outcome.UNKNOWN, type(error).__name__)
    if result.outcome is Outcome.ACCEPTED and account.open_until:
        ProviderAccount.objects.filter(id=account.id).update(**HEALTHY)
        release_held(account.tenant_id, account.channel, timezone.now())
    return result


def _whereabouts(account: ProviderAccount, settings: Mapping[str, Any]) -> list[Any]:
    """What decides who gets to see the credentials."""
    named = map(settings.get, ("endpoint", "port", "security", "ca_certificate", "provider"))
    return [*adapter_class(account.adapter).endpoints(settings), *named]


def _test_message(tenant: Tenant, channel: Channel, to: str) -> Message:
    shape = {Channel.EMAIL: EmailAddress(), Channel.SMS: PhoneNumber()}.get(channel, Text(max_length=4096))
    try:
        to = parse(shape, to)
    except Invalid as refusal:
        raise Invalid(refusal.detail, field="to") from None
    if tenant.sandbox and not sandbox_allows(tenant, channel, to):
        raise Invalid("A sandbox tenant reaches only its `sandbox_allow` list.", field="to")
    common: dict[str, Any] = {"id": uuid.uuid4().hex, "to": to, "created_at": timezone.now(), "urgent": True}
    if channel is Channel.PUSH:
        return Push(**common, title=_TEST_TITLE, body=_TEST_TEXT, collapse_id=common["id"])
    if suppressed_among([address_hash(tenant.id, channel, to)]):
        raise Invalid("This address is on the suppression list.", field="to")
    if channel is Channel.SMS:
        return Sms(**common, text=f"{_TEST_TITLE}. {_TEST_TEXT}")
    sender = deployment.DEFAULT_FROM_EMAIL
    return Email(**common, sender=sender, subject=_TEST_TITLE, text=_TEST_TEXT, html=f"<p>{_TEST_TEXT}</p>")


def _save(
    account: ProviderAccount, given: dict[str, Any], fields: Mapping[str, Any], what: str, actor: Actor
) -> ProviderAccount:
    for option in fields.keys() & OPTIONS:
        setattr(account, option, fields[option])
    kind, settings = adapter_class(account.adapter), check_settings(account.adapter, given, account.apps)
    if kind.needs_operator(settings):
        raise Invalid(
            "Give the account its own credentials; the server's are not for tenants.", field="settings"
        )
    if not deployment.TIDINGS_DEVELOPMENT:
        for host in kind.endpoints(settings):
            check_host(host, field="settings")
    if account.fingerprint != (new := fingerprint(account.adapter, settings)):
        for field, value in (
            HEALTHY | {"proven_apps": [], "fingerprint": new, "sealed_settings": seal(settings)}
        ).items():
            setattr(account, field, value)
    account.save()
    _changed(account, what, actor)
    return account


def _changed(account: ProviderAccount, what: str, actor: Actor) -> None:
    assert account.tenant_id
    record_action(account.tenant_id, f"provider.{what}", actor, account=account.id)
    release_held(account.tenant_id, account.channel, timezone.now())
