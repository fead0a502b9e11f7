from contextlib import ExitStack, closing

import pytest

from notifications.channels.registry import adapter_class
from tests.providers.support import validated


@pytest.fixture(autouse=True)
def _only_this_machine(settings, monkeypatch, tmp_path):
    settings.TIDINGS_WEBHOOK_ALLOW = ["127.0.0.1"]
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "none"))


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    """Starts a scripted server for the length of the test."""
    return stack.enter_context


@pytest.fixture
def connect(stack):
    """An adapter for the server, from validated settings. A change to None leaves that setting out."""

    def connect(server, **changes):
        given = {name: value for name, value in (server.settings | changes).items() if value is not None}
        return stack.enter_context(closing(adapter_class(server.adapter)(validated(server.adapter, given))))

    return connect
