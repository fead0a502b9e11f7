"""Which web pages may use a tenant's recipient tokens."""

from notifications.core.errors import Refusal
from notifications.tenants.models import Tenant


class ForeignOrigin(Refusal):
    status = 403
    code = "origin_not_allowed"

    def __init__(self) -> None:
        super().__init__("Add this page's origin to `allowed_origins` in the tenant's policy.")


def foreign_origin(origin: str | None, host: str | None) -> str | None:
    """None for our own pages, and for callers that are not browsers."""
    return origin if origin and origin.partition("://")[2] != host else None


def allows(tenant: Tenant, origin: str | None) -> bool:
    return origin is None or not tenant.policy.allowed_origins.isdisjoint(_entries_for(origin))


def any_tenant_allows(origin: str) -> bool:
    """For a preflight or a bad token, where the tenant is not known."""
    entries = _entries_for(origin)
    return Tenant.objects.filter(policy_document__allowed_origins__has_any_keys=entries).exists()


def _entries_for(origin: str) -> list[str]:
    if len(origin) > 300 or not origin.isprintable():
        return []
    scheme, _, authority = origin.partition("://")
    labels = authority.split(".")
    return [origin, *(f"{scheme}://*.{'.'.join(labels[at:])}" for at in range(1, len(labels)))]
