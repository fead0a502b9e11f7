import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import httpx
import pytest
from django.conf import settings
from django.db import connection

from notifications.core import hints
from notifications.operations.dev.servers import free_port
from tests.api_client import Api
from tests.dev.harness import CHECKOUT, eventually
from tests.pipeline import route


class Server:
    """A process that serves HTTP on a port of its own, and keeps it across restarts."""

    def __init__(self, *words, **variables):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [sys.executable, *words, "--port", str(self.port)]
        self._variables = {"PATH": os.environ["PATH"], **variables}

    def __enter__(self):
        self.process = subprocess.Popen(self._command, cwd=CHECKOUT, env=self._variables)
        eventually(self._answers)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def stopped(self):
        self.__exit__()
        yield
        self.__enter__()

    def _answers(self):
        assert self.process.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", trust_env=False, timeout=30).is_success


@pytest.fixture
def web_process(db, postgres):
    """Another web process on the test's database."""
    url = urlsplit(postgres.url)._replace(path=f"/{connection.settings_dict['NAME']}").geturl()
    variables = {"TIDINGS_ENV": "development", "DATABASE_URL": url, "REDIS_URL": settings.REDIS_URL}
    with Server("-m", "uvicorn", "config.asgi:application", "--log-level=warning", **variables) as server:
        yield server


@pytest.fixture(autouse=True)
def _redis_is_not_resting(monkeypatch):
    """An earlier test may have taken it away."""
    monkeypatch.setattr(hints, "_resting_until", 0.0)


@pytest.fixture
def token(api):
    return lambda name="ada", **wishes: api.post(f"recipients/{name}/tokens", wishes)["token"]


@pytest.fixture
def me(token):
    """Ada, with her own token."""
    return Api(token())


@pytest.fixture
def tell(product):
    """Puts an item in inboxes, and returns its event's id."""
    content = {"title": "{{ data.text }}", "body": "{{ data.body or '' }}", "url": "{{ data.url or '' }}"}
    product.define(channels=["inbox"], content={"en": content})

    def tell(text="Hello", to=("ada",), **data):
        event = product.send(to, data={"text": text, **data})
        route()
        return event

    return tell
