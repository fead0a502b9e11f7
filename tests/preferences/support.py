import time
from concurrent.futures import ThreadPoolExecutor

from django.db import connection, transaction

from notifications.audit.actions import SYSTEM, ActorKind
from notifications.audit.models import ActionEntry
from notifications.catalog.models import TypeVersion
from notifications.catalog.publishing import publish
from notifications.core import sql
from notifications.preferences.choices import CHANGED, stored_preferences
from notifications.preferences.values import resolve
from notifications.tenants.models import Tenant

ADA = "recipients/ada/preferences"


def publish_type(tenant, key, channels, **keys):
    document = {"key": key, "channels": {name: {} for name in channels}, "content": {"en": {"title": "Hi"}}}
    publish(tenant, document | keys, source=TypeVersion.Source.API, actor=SYSTEM)


def stored(person):
    return stored_preferences(person.tenant, person.id).document


def resolved(person):
    """What routing and delivery see."""
    return resolve(Tenant.objects.get(id=person.tenant_id).policy.defaults, stored(person))


def trail(person):
    entries = ActionEntry.objects.filter(recipient=person.id, action=CHANGED).order_by("id")
    return [(ActorKind(e.actor_kind).label, e.detail["revision"], e.detail["switches"]) for e in entries]


def race(first, second):
    """Runs `second` until it waits for a lock that `first` holds, and only then commits `first`."""

    def on_its_own_connection():
        try:
            return second()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            first()
            waiting = pool.submit(on_its_own_connection)
            while not sql.fetch("SELECT 1 FROM pg_locks WHERE NOT granted"):
                assert not waiting.done(), f"It did not wait, and gave {waiting.result()}."
                time.sleep(0.002)
        return waiting.result()
