from notifications.catalog import kinds
from notifications.tenants.models import Tenant


def known_categories(tenant: Tenant) -> set[str]:
    """Those of the current types, and those that the tenant's policy declares."""
    return {*kinds.categories(tenant.id), *tenant.policy.categories}
