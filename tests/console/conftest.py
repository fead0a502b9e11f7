import pytest

from tests.console.support import Console
from tests.providers.servers import SmtpServer, WebhookServer


@pytest.fixture
def staff(tenant):
    """`staff("support")` logs in a new member of the tenant's staff."""
    return lambda *roles: Console(tenant, *roles)


@pytest.fixture
def server():
    """A mail server for an account of the tenant's own."""
    with SmtpServer() as server:
        yield server


@pytest.fixture
def receiver(settings):
    """For webhooks and callbacks."""
    settings.TIDINGS_WEBHOOK_ALLOW = ["127.0.0.1"]
    with WebhookServer() as receiver:
        yield receiver
