"""Importing a do-not-contact list. It only ever adds."""

import re
from collections import defaultdict
from typing import IO, Any

from notifications.core.errors import Invalid, Refusal
from notifications.core.fields import CodeField, Strict, parse
from notifications.core.vocabulary import Channel
from notifications.operations.imports.columns import Columns, Layout, digits_intact, folded
from notifications.operations.imports.files import read_rows
from notifications.operations.imports.loading import load, phone_field
from notifications.operations.imports.reports import Options, Progress, Report
from notifications.preferences.models import SuppressionReason
from notifications.preferences.suppressions import suppress
from notifications.recipients.addresses import EmailAddress
from notifications.recipients.people import ADDRESS_FIELDS
from notifications.tenants.models import Tenant

Row = tuple[list[tuple[Channel, SuppressionReason, str]], Refusal | None]

LAYOUT = Layout(
    fields={
        "email": None,
        "phone": digits_intact,
        "address": digits_intact,
        "channel": str.lower,
        "reason": None,
    },
    aliases={
        **dict.fromkeys(("emailaddress", "mail"), "email"),
        **dict.fromkeys(("phonenumber", "mobile"), "phone"),
    },
    needs=["address", "email", "phone"],
    bare=(re.compile(r"[^\s,;@]+@[^\s,;@]+|[+(0-9][0-9\s().-]+"), "address"),
)
_REASONS = {
    **dict.fromkeys(("manual", "unsubscribe", "unsubscribed"), SuppressionReason.MANUAL),
    **dict.fromkeys(("bounce", "bounced", "hardbounce", "cleaned"), SuppressionReason.BOUNCE),
    **dict.fromkeys(("complaint", "spam", "spamreport", "spamcomplaint"), SuppressionReason.COMPLAINT),
    "stop": SuppressionReason.STOP,
}


class _Addresses(Strict):
    email = EmailAddress(required=False)
    channel = CodeField(Channel, required=False)


def import_suppressions(
    tenant: Tenant,
    file: IO[bytes],
    options: Options,
    *,
    reason: SuppressionReason = SuppressionReason.MANUAL,
    progress: Progress | None = None,
) -> Report:
    """`reason` is for rows that give none of ours. Raises a `Refusal` if none of the file can be read."""
    report, shape = Report(options.dry_run), _Addresses()
    shape.fields["phone"] = phone_field(options, required=False)
    known = Columns(LAYOUT, options, report)

    def check(document: dict[str, Any]) -> Row:
        document = {name: value for name, value in document.items() if value is not None}
        given = folded(str(document.pop("reason", "")))
        if given and given not in _REASONS:  # Providers export free text, and the address must not be lost.
            report.note(f"Reasons other than {', '.join(SuppressionReason.labels())} became {reason.label}.")
        found, fault = _read(shape, document)
        return [(channel, _REASONS.get(given, reason), address) for channel, address in found], fault

    def save(rows: dict[int, Row]) -> dict[int, Refusal]:
        groups = defaultdict(list)
        for entries, _ in rows.values():
            for channel, why, address in entries:
                groups[channel, why].append(address)
        for (channel, why), addresses in sorted(groups.items()):
            suppress(tenant.id, channel, addresses, why, options.actor)
        return {line: fault for line, (_, fault) in rows.items() if fault}

    return load(
        file, options, report, progress, read=lambda lines: read_rows(lines, known), check=check, save=save
    )


def _read(shape: Strict, document: dict[str, Any]) -> tuple[list[tuple[Channel, str]], Refusal | None]:
    """A faulty phone number is reported, and does not keep the email address beside it off the list."""
    if address := document.pop("address", None):
        is_email = "@" in str(address) or document.get("channel") == "email"
        if document.setdefault("email" if is_email else "phone", address) != address:
            raise Invalid("The row has two addresses of one kind; give each a row.")
    try:
        row, fault = parse(shape, document), None
    except Refusal as refusal:
        sound = ADDRESS_FIELDS.keys() & document.keys() - {each.field for each in refusal.faults}
        if not sound or "channel" in document:
            raise
        row = parse(shape, {name: document[name] for name in sound})
        fault = Invalid(f"{refusal} The row's other address was listed.")
    found = [
        (channel, row[name])
        for name, channel in ADDRESS_FIELDS.items()
        if name in row and row.get("channel", channel) == channel
    ]
    if not found:
        raise Invalid(f"The row has no {row['channel'].label + ' ' if 'channel' in row else ''}address.")
    return found, fault
