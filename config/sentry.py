"""Error reports that say where something broke, and nothing about whom it concerned."""

from typing import Any


def start_sentry(dsn: str) -> None:
    if not dsn:
        return
    import sentry_sdk  # 10 MB a process, so only where it is used

    sentry_sdk.init(
        dsn,
        max_breadcrumbs=0,
        before_send=_without_personal_text,
        data_collection={
            "user_info": False,
            "http_bodies": [],
            "stack_frame_variables": False,
            "database_query_data": False,
            "queues": False,
        },
    )


def _without_personal_text(event: Any, hint: Any) -> Any:
    # Paths hold recipient ids, and database and provider errors quote the values they refused.
    for part in ("request", "extra"):
        event.pop(part, None)
    if "logentry" in event:
        event["logentry"] = {"message": event["logentry"].get("message", "")}
    for exception in event.get("exception", {}).get("values", []):
        exception["value"] = ""
    return event
