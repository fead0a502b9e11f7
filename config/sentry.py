"""Error reports that say where something broke, and nothing about whom it concerned."""

import logging
from typing import Any

# Anything else is left out, so that a part which a later SDK adds is not sent unread. Among them are the
# request, whose path holds recipient ids and tokens, and a task's arguments.
_SAFE_PARTS = (
    "event_id",
    "timestamp",
    "level",
    "logger",
    "platform",
    "environment",
    "release",
    "server_name",
    "sdk",
    "exception",
)


def start_sentry(dsn: str) -> None:
    if not dsn:
        return
    import sentry_sdk  # 10 MB a process, so only where it is used
    from sentry_sdk.integrations.atexit import AtexitIntegration
    from sentry_sdk.integrations.excepthook import ExcepthookIntegration
    from sentry_sdk.integrations.logging import LoggingIntegration

    # Django and Celery log what they catch, which is reported from there. The usual integrations would
    # wrap every query and provider call, and add trace headers to tenants' webhooks.
    errors = LoggingIntegration(level=None, breadcrumb_level=None, event_level=logging.ERROR)
    sentry_sdk.init(
        dsn,
        default_integrations=False,
        integrations=[errors, ExcepthookIntegration(), AtexitIntegration()],
        before_send=_without_personal_text,
        data_collection={"user_info": False, "stack_frame_variables": False},
    )


def _without_personal_text(event: Any, hint: Any) -> Any:
    safe = {part: event[part] for part in _SAFE_PARTS if part in event}
    if record := hint.get("log_record"):
        from notifications.core.logs import safe_message

        safe["logentry"] = {"message": safe_message(record)}
        safe["tags"] = {name: str(value) for name, value in getattr(record, "context", {}).items()}
    for exception in safe.get("exception", {}).get("values", []):
        exception["value"] = ""  # Databases and providers quote the values that they refused.
    return safe
