"""One JSON object a line, with nothing personal in it."""

import logging
import traceback
from datetime import UTC, datetime

import orjson


class JsonFormatter(logging.Formatter):
    """Adds the record's `context`: `logger.info("...", extra={"context": {...}})`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": safe_message(record),
            **getattr(record, "context", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # The exception's text is left out: databases and providers quote the values they refused.
            line["error"] = type(error).__name__
            if sqlstate := getattr(error.__cause__, "sqlstate", None):
                line["sqlstate"] = sqlstate
            line["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return orjson.dumps(line, default=str).decode()


def safe_message(record: logging.LogRecord) -> str:
    if record.name == "django.security.DisallowedHost":
        return "400: the Host header is neither that of TIDINGS_URL nor in TIDINGS_ALLOWED_HOSTS"
    if request := getattr(record, "request", None):  # Django logs the path, which holds ids and tokens.
        route = getattr(getattr(request, "resolver_match", None), "route", "an unknown route")
        return f"{getattr(record, 'status_code', 'Failed')} on {route}"
    if record.exc_info and record.name == "celery.app.trace" and isinstance(record.args, dict):
        return f"The task {record.args.get('name')} failed"  # Celery's own wording quotes the exception.
    return str(record.msg) if record.exc_info else record.getMessage()
