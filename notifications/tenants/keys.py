"""API keys. They are random enough that a plain hash is safe to store."""

import hashlib
import secrets
from typing import NamedTuple

from notifications.core import sql
from notifications.tenants.lookup import REVISION, tenant_at
from notifications.tenants.models import Tenant

MARKER = "tdg_"
PREFIX_LENGTH = len(MARKER) + 10

_FIND = f"""
SELECT key.id, key.scopes, {REVISION}
FROM tenants_apikey AS key JOIN tenants_tenant AS tenant ON tenant.id = key.tenant_id
WHERE key.digest = %s AND key.revoked_at IS NULL
"""


class ValidKey(NamedTuple):
    id: int
    scopes: list[str]
    tenant: Tenant


def new_token() -> str:
    return MARKER + secrets.token_hex(24)


def digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def authenticate(token: str) -> ValidKey | None:
    for key_id, scopes, *tenant in sql.fetch(_FIND, [digest(token)]):
        return ValidKey(key_id, scopes, tenant_at(*tenant))
    return None
