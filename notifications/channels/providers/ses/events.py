"""SES's events, from a configuration set or from an identity's notifications."""

from email.utils import parseaddr
from typing import Any

from notifications.channels.adapter import Receipt, Report
from notifications.channels.providers.replies import as_code, as_id, as_list, dig

MESSAGE_TAG = "tidings_message"  # SES replaces Message-ID, but gives tags back.

_REPORTS = {
    "Send": Report.SENT,
    "DeliveryDelay": Report.SENT,
    "Delivery": Report.DELIVERED,
    "Reject": Report.FAILED,
    "Rendering Failure": Report.FAILED,
}


def read_event(event: Any) -> list[Receipt]:
    """Gives nothing for opens, clicks and the plain sentence with which SES tests a topic."""
    kind = str(dig(event, "eventType") or dig(event, "notificationType"))
    ours = as_id(next(iter(as_list(dig(event, "mail", "tags", MESSAGE_TAG))), None))
    theirs = as_id(dig(event, "mail", "messageId"))
    if kind == "Bounce":
        severity = as_code(dig(event, "bounce", "bounceType"))
        report = Report.BOUNCED if severity == "Permanent" else Report.FAILED
        code = f"{severity} {as_code(dig(event, 'bounce', 'bounceSubType'))}".strip()
        people = dig(event, "bounce", "bouncedRecipients")
    elif kind == "Complaint":
        report, code = Report.COMPLAINED, as_code(dig(event, "complaint", "complaintFeedbackType"))
        people = dig(event, "complaint", "complainedRecipients")
        if code == "not-spam":
            return []
    else:
        return [Receipt(_REPORTS[kind], ours, theirs, code=kind)] if kind in _REPORTS else []
    addresses = [_address(dig(person, "emailAddress")) for person in as_list(people)] or [None]
    return [Receipt(report, ours, theirs, address, code) for address in addresses]


def _address(mailbox: Any) -> str | None:
    return as_id(parseaddr(mailbox[:512])[1]) if isinstance(mailbox, str) else None
