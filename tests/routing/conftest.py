import pytest

from notifications.routing import fan_out, router
from tests.providers.servers import FcmServer, TwilioServer


@pytest.fixture
def fcm(product):
    with FcmServer() as server:
        product.provider(server)
        yield server


@pytest.fixture
def twilio(product):
    with TwilioServer() as server:
        product.provider(server)
        yield server


@pytest.fixture
def chunks_of_two(monkeypatch):
    """Any audience of more than two is fanned out, two people at a time."""
    monkeypatch.setattr(router, "LARGE_AUDIENCE", 2)
    monkeypatch.setattr(fan_out, "CHUNK", 2)
