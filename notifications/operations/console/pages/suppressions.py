from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.http import HttpResponse

from notifications.audit.actions import Actor, record_actions
from notifications.core.errors import Conflict, NotFound
from notifications.core.vocabulary import Channel
from notifications.operations.console.roles import Right
from notifications.operations.console.visits import Visit, page
from notifications.preferences.models import Suppression, SuppressionReason
from notifications.preferences.suppressions import entries_for, lift
from notifications.recipients.people import find_by_address

_CAUSES = {
    SuppressionReason.MANUAL: "It was put on the list by hand or by an import.",
    SuppressionReason.BOUNCE: "A message to it bounced for good.",
    SuppressionReason.COMPLAINT: "They reported a message as spam.",
    SuppressionReason.STOP: "They texted STOP. Only they can undo that, by texting START.",
}


def suppressions_of(tenant_id: int, addresses: Iterable[str]) -> list[dict[str, Any]]:
    return [
        {
            "id": entry.id,
            "address": address,
            "at": entry.created_at,
            "cause": _CAUSES[SuppressionReason(entry.reason)],
            "can_lift": entry.reason != SuppressionReason.STOP,
        }
        for address in addresses
        for entry in entries_for(tenant_id, _channel_of(address), address)
    ]


@page("suppressions/<int:number>/lift", Right.HELP, methods="GET POST")
def lift_suppression(visit: Visit, number: int) -> HttpResponse:
    """The link carries the address, because an entry that outlived an erasure holds only its hash."""
    address = visit.asked("address")
    entry = entries_for(visit.tenant.id, _channel_of(address), address).filter(id=number).first()
    if entry is None:
        raise NotFound("This address is not on the suppression list for that reason.")
    cause = _CAUSES[SuppressionReason(entry.reason)]
    if entry.reason == SuppressionReason.STOP:
        raise Conflict(cause)

    def act(values: dict[str, Any]) -> str:
        _lift_entry(entry, address, visit.actor)
        return "The suppression is lifted. What it stopped is not sent unless you resend it."

    return visit.confirm(
        f"Lift the suppression of {address}?",
        text=f"{cause} Lift it only if the person has asked, and the address works.",
        button="Lift it",
        danger=True,
        act=act,
        back=visit.url("search", q=address),
    )


@transaction.atomic
def _lift_entry(entry: Suppression, address: str, actor: Actor) -> None:
    reason = SuppressionReason(entry.reason)
    if lift(entry.tenant_id, Channel(entry.channel), [address], actor, only=reason):
        # The list's own record names no person, and their timeline should show this.
        detail = {"channel": entry.channel, "was": reason.label}
        people = find_by_address(entry.tenant_id, address)
        record_actions(entry.tenant_id, "address.unblocked", actor, [(each.id, detail) for each in people])


def _channel_of(address: str) -> Channel:
    return Channel.EMAIL if "@" in address else Channel.SMS
