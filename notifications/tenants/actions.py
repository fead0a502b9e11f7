import re
import secrets
from collections.abc import Iterable

from django.utils import timezone

from notifications.core.crypto import seal
from notifications.core.errors import Conflict, Invalid, NotFound
from notifications.tenants import keys
from notifications.tenants.models import ApiKey, Scope, Tenant

ALL_SCOPES = tuple(Scope.values)


def create_tenant(slug: str, sandbox: bool = False) -> Tenant:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", slug):
        raise Invalid("Use up to 63 lower-case letters, digits, '-' and '_'.", field="slug")
    tenant, created = Tenant.objects.get_or_create(
        slug=slug, defaults={"sandbox": sandbox, "signing_secret": seal(secrets.token_urlsafe(48))}
    )
    if not created:
        raise Conflict(f"The tenant '{slug}' already exists.")
    return tenant


def issue_key(tenant: Tenant, scopes: Iterable[str] = ALL_SCOPES, name: str = "") -> str:
    """The key itself, which cannot be read again."""
    wanted = set(scopes)
    if not wanted or wanted - set(ALL_SCOPES):
        raise Invalid(f"Choose from: {', '.join(ALL_SCOPES)}.", field="scopes")
    if len(name) > 100:
        raise Invalid("At most 100 characters are allowed.", field="name")
    token = keys.new_token()
    ApiKey.objects.create(
        tenant=tenant,
        name=name,
        prefix=token[: keys.PREFIX_LENGTH],
        digest=keys.digest(token),
        scopes=[scope for scope in ALL_SCOPES if scope in wanted],
    )
    return token


def get_key(tenant: Tenant, key_or_prefix: str) -> ApiKey:
    prefix = key_or_prefix[: keys.PREFIX_LENGTH]
    key = tenant.keys.filter(prefix=prefix).first()
    if key is None:
        raise NotFound(f"The tenant '{tenant}' has no key {prefix}; `key list` shows its keys.")
    return key


def revoke_key(tenant: Tenant, key_or_prefix: str) -> bool:
    """Whether it worked until now."""
    working = tenant.keys.filter(id=get_key(tenant, key_or_prefix).id, revoked_at=None)
    return bool(working.update(revoked_at=timezone.now()))
