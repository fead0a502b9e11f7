import time
from collections.abc import Iterable
from datetime import timedelta
from typing import Literal, get_args

import jwt

from tidings_client.events import Id, listed

Scope = Literal["inbox", "preferences", "devices", "webhooks"]

USUAL_SCOPES: tuple[Scope, ...] = ("inbox", "preferences", "devices")
USUAL_LIFETIME = timedelta(hours=1)


def recipient_token(
    recipient: Id,
    *,
    tenant: str,
    secret: str,
    scopes: Iterable[Scope] = USUAL_SCOPES,
    lifetime: timedelta = USUAL_LIFETIME,
) -> str:
    """A token for /v1/me, signed here with what `GET /v1/signing-secret` gives. It makes no call."""
    # An anonymous user's id is None, and all of them would share the inbox of "None".
    if not isinstance(recipient, Id) or recipient == "":
        raise ValueError(f"{recipient!r} is not a recipient's id.")
    if not secret:
        raise ValueError("The signing secret is empty.")
    if not timedelta(seconds=1) <= lifetime <= timedelta(hours=24):
        raise ValueError("A token lasts from a second to 24 hours.")
    expiry = int(time.time() + lifetime.total_seconds())
    claims = {"iss": tenant, "sub": str(recipient), "exp": expiry, "scope": scope_text(scopes)}
    return jwt.encode(claims, secret, "HS256")


def scope_text(scopes: Iterable[Scope]) -> str:
    names = listed(scopes)
    if not names or set(names) - set(get_args(Scope)):
        raise ValueError(f"Expected some of these scopes: {', '.join(get_args(Scope))}.")
    return " ".join(names)
