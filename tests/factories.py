import factory

from notifications.recipients.models import Recipient
from notifications.tenants.actions import create_tenant
from notifications.tenants.models import Tenant


class TenantFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Tenant

    slug = factory.Sequence(lambda n: f"tenant-{n}")

    @classmethod
    def _create(cls, model, **fields):
        return create_tenant(**fields)


class RecipientFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Recipient

    tenant = factory.SubFactory(TenantFactory)
    external_id = factory.Sequence(lambda n: f"person-{n}")
    name = factory.LazyAttribute(lambda person: person.external_id.title())
    email = factory.LazyAttribute(lambda person: f"{person.external_id}@example.com")
