"""Reading what a provider answered, without trusting its shape."""

import re
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from time import time
from typing import Any, NamedTuple

import orjson

from notifications.channels.adapter import Outcome, Result

# What an SDK raises when a successful reply is not in the shape that it expects.
UNREADABLE = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, RecursionError)
BAD_REPLY = Result(Outcome.UNKNOWN, "bad_reply")

_CODE = re.compile(r"[\w.-]{1,64}", re.ASCII)
_ID = re.compile(r"[!-~]{1,255}")
_LONGEST_WAIT_SECONDS = 24 * 3600


class Failure(Exception):
    """Carries a call's result out through an SDK, which then has nothing to retry or reinterpret."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.code)
        self.result = result


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]  # Names are in lower case.
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def retry_after(self) -> float | None:
        value = self.headers.get("retry-after", "")
        try:
            date = parsedate_tz(value)
            return as_wait(mktime_tz(date) - time() if date else float(value))
        except (ValueError, OverflowError):
            return None

    def json(self) -> Any:
        return read_json(self.body)


def read_json(document: bytes | str) -> Any:
    try:
        return orjson.loads(document)
    except orjson.JSONDecodeError:
        return None


def dig(document: Any, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_code(value: Any) -> str:
    """The value if it looks like a code. Anything else may be free text, and so personal."""
    return str(value) if type(value) in (str, int) and _CODE.fullmatch(str(value)) else ""


def as_id(value: Any) -> str | None:
    return value if isinstance(value, str) and _ID.fullmatch(value) else None


def as_wait(seconds: Any) -> float | None:
    return min(seconds, _LONGEST_WAIT_SECONDS) if type(seconds) in (int, float) and seconds >= 0 else None


def accepted(provider_id: Any) -> Result:
    """A success without the provider's id may have come from something in between."""
    return Result(Outcome.ACCEPTED, "", provider_id) if as_id(provider_id) else BAD_REPLY


def outcome_by_status(status: int, *, server_error: Outcome) -> Outcome:
    """For an API's answer whose own code we do not know. A redirect or a 404 means a wrong endpoint or id."""
    if status >= 500:
        return server_error
    if status == 429:
        return Outcome.THROTTLED
    if status == 408:
        return Outcome.RETRYABLE
    return Outcome.CREDENTIALS if status < 400 or status in (401, 402, 403, 404) else Outcome.PERMANENT
