"""Sending a draft's preview for real. It is unreviewed, so it may reach only staff and test addresses."""

import uuid
from typing import Any

from django.conf import settings
from django.utils import timezone

from notifications.audit.actions import Actor, record_action
from notifications.catalog.context import Content
from notifications.catalog.spec import TypeSpec
from notifications.channels.accounts import Accounts, adapter_of
from notifications.channels.adapter import Outcome, Result
from notifications.channels.messages import Email, Message, Sms
from notifications.core.errors import Conflict, Invalid
from notifications.core.vocabulary import Channel
from notifications.delivery.choosing import sandbox_allows
from notifications.preferences.suppressions import entries_for
from notifications.tenants.models import Tenant


def send_draft_test(
    tenant: Tenant,
    spec: TypeSpec,
    channel: Channel,
    content: Content,
    to: str,
    own_address: str,
    actor: Actor,
) -> Result:
    """Straight to the provider, by email or SMS."""
    is_own = to.lower() == own_address.lower() and not tenant.sandbox
    if not (is_own or sandbox_allows(tenant, channel, to)):
        whose = "" if tenant.sandbox else "your own email address, or to "
        raise Invalid(f"A test goes only to {whose}one on the policy's `sandbox_allow` list.", field="to")
    if entries_for(tenant.id, channel, to).exists():
        raise Invalid("This address is on the suppression list.", field="to")
    accounts = [each for each in Accounts(channel, [tenant.id]).serving(tenant.id) if each.state == "active"]
    if not accounts:
        raise Conflict(f"No working provider is set up for {channel.label}.")
    common: dict[str, Any] = {"id": uuid.uuid4().hex, "to": to, "created_at": timezone.now()}
    options = spec.channels[channel]
    message: Message = Sms(**common, text=content.text)
    if channel is Channel.EMAIL:
        message = Email(
            **common,
            sender=options.sender or settings.DEFAULT_FROM_EMAIL,
            reply_to=options.reply_to,
            subject=f"[Test] {content.title}",
            text=content.text,
            html=content.html,
        )
    record_action(tenant.id, "draft.tested", actor, type=spec.key, channel=channel)
    try:
        return adapter_of(min(accounts, key=lambda account: account.tier)).send(message)
    except Exception as error:
        return Result(Outcome.UNKNOWN, type(error).__name__)
