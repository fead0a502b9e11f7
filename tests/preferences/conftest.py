import pytest

from tests.factories import RecipientFactory
from tests.preferences.support import publish_type


@pytest.fixture
def types(tenant):
    publish_type(tenant, "news", ["email"])
    publish_type(tenant, "comment.mentioned", ["inbox", "push", "email", "sms"], category="mentions")
    publish_type(tenant, "password.reset", ["email", "sms"], priority="transactional", bypass=["opt_out"])


@pytest.fixture
def ada(tenant, types):
    return RecipientFactory(tenant=tenant, external_id="ada", name="Ada Lovelace", phone="+12025550142")
