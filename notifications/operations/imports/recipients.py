"""Importing people, with their preferences, devices and topics."""

from collections.abc import Sequence
from typing import IO, Any

from notifications.core.errors import Invalid, Refusal
from notifications.core.fields import Identifier, parse
from notifications.operations.imports import columns
from notifications.operations.imports.columns import Columns, Layout, Path, Reader
from notifications.operations.imports.files import read_rows
from notifications.operations.imports.loading import load, phone_field
from notifications.operations.imports.opt_outs import keep_opt_outs, says_unsubscribed
from notifications.operations.imports.reports import Options, Progress, Report
from notifications.preferences.profiles import Profile, save_profiles
from notifications.tenants.models import Tenant


def _preference(typed: Path) -> tuple[Path, Reader | None]:
    path = tuple(key.lower().replace(" ", "_") for key in typed)
    if path[0] == "categories":  # A category is the tenant's own key, and may hold dots.
        end = -2 if path[-2:-1] == ("channels",) else -1 if path[-1] == "enabled" else len(path)
        path = (path[0], ".".join(typed[1:end]), *path[end:])
    if path[0] == "muted":
        return path, columns.keys
    return path, None if path[0] == "digest" else columns.flag_or_word


_SHORTHANDS: dict[str, Reader | None] = {
    "first_name": None,
    "last_name": None,
    "unsubscribed": columns.flag,
    "subscribed": columns.flag,
    "apns_tokens": columns.keys,
    "fcm_tokens": columns.keys,
}
LAYOUT = Layout(
    fields={
        "id": columns.digits_intact,
        "name": None,
        "email": None,
        "phone": columns.digits_intact,
        "locale": None,
        "timezone": None,
        "data": columns.json_value,
        "preferences": columns.json_value,
        "devices": columns.json_value,
        "topics": columns.keys,
        "top_topics": columns.keys,
        **_SHORTHANDS,
    },
    aliases={
        **dict.fromkeys(("userid", "recipientid", "externalid", "subscriberid"), "id"),
        **dict.fromkeys(("fullname", "displayname"), "name"),
        **dict.fromkeys(("emailaddress", "mail"), "email"),
        **dict.fromkeys(("phonenumber", "mobile"), "phone"),
        "language": "locale",
        "apnstoken": "apns_tokens",
        "fcmtoken": "fcm_tokens",
    },
    needs=["id"],
    nested={"data": columns.as_typed, "preferences": _preference},
)


def import_recipients(
    tenant: Tenant,
    file: IO[bytes],
    options: Options,
    *,
    topics: Sequence[str] = (),
    progress: Progress | None = None,
) -> Report:
    """Everyone in the file is also subscribed to `topics`. Raises a `Refusal` if none of it can be read."""
    report, shape = Report(options.dry_run), Profile()
    shape.fields["phone"] = phone_field(options, required=False, allow_null=True)
    known = Columns(LAYOUT, options, report)
    try:
        topics = [parse(Identifier(), topic) for topic in topics]
    except Refusal as refusal:
        raise Invalid(f"--topic: {refusal}") from None

    def check(document: dict[str, Any]) -> dict[str, Any]:
        row = parse(shape, document if _SHORTHANDS.keys().isdisjoint(document) else _spelled_out(document))
        if topics:
            row["topics"] = [*row.get("topics", ()), *topics]
        return row

    return load(
        file,
        options,
        report,
        progress,
        read=lambda lines: read_rows(lines, known),
        check=check,
        save=lambda rows: save_profiles(tenant, rows, options.actor, imported=True),
        keep_opt_outs=lambda rows: keep_opt_outs(tenant, rows, options.actor),
    )


def _spelled_out(document: dict[str, Any]) -> dict[str, Any]:
    document = dict(document)  # If the row is refused, its opt-outs are read from the original.
    short = {name: value for name in _SHORTHANDS if (value := document.pop(name, None)) is not None}
    if parts := [str(short[name]) for name in ("first_name", "last_name") if name in short]:
        document.setdefault("name", " ".join(parts))
    if says_unsubscribed(short):
        chosen = document.get("preferences") or {}
        document["preferences"] = chosen | {"enabled": False} if isinstance(chosen, dict) else chosen
    for platform in ("apns", "fcm"):
        tokens, devices = short.get(f"{platform}_tokens", []), document.get("devices") or []
        if not isinstance(tokens, list):
            raise Invalid("Expected a list.", field=f"{platform}_tokens")
        if tokens and isinstance(devices, list):
            document["devices"] = devices + [{"platform": platform, "token": token} for token in tokens]
    return document
