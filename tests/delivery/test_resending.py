import pytest
from django.utils import timezone

from notifications.audit.actions import COMMAND
from notifications.delivery.resending import resend
from notifications.intents.models import Intent
from tests.pipeline import run


@pytest.mark.parametrize("options", [{}, {"roles": ["owner"]}])
def test_copy_of_a_copy_keeps_the_events_own_address_and_role(product, smtp, options):
    product.define(channels={"email": options})
    product.person()
    product.send([{"id": "ada", "role": "owner", "via": {"email": "new@example.com"}}])
    run()
    for click in ("first", "second"):
        resend(Intent.objects.latest("event_id"), click, COMMAND, timezone.now())
        run()
    assert [copy.to for copy in smtp.received] == ["new@example.com"] * 3
