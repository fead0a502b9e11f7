"""A real browser and a live server. A test module takes them with `pytest_plugins = ["tests.browser"]`."""

import os
import shutil
import socket
import threading
from contextlib import ExitStack

import pytest
import uvicorn
from django.db import connections

from notifications.core import sql

_CLOSE_OTHER_CONNECTIONS = """
SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid()
"""


@pytest.fixture(scope="session")
def _server(django_db_setup, django_db_blocker):
    from config.asgi import application

    server = uvicorn.Server(uvicorn.Config(application, loop="asyncio", lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()
    with django_db_blocker.unblock():  # The server's threads keep theirs, which would block DROP DATABASE.
        sql.execute(_CLOSE_OTHER_CONNECTIONS)


@pytest.fixture
def site(db, _server, settings):
    """The URL of the production application. It sees the test's rows, as `db` commits them."""
    settings.TIDINGS_URL = _server
    return _server


@pytest.fixture(scope="module")
def chromium():
    """Per module, as Playwright keeps an event loop running on this thread, which `asyncio.run` refuses."""
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install Chromium to run the browser tests.")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        with playwright.chromium.launch(executable_path=path) as browser:
            yield browser
        connections.close_all()  # Django gave the loop a connection of its own.


@pytest.fixture
def new_page(chromium, site):
    """Opens a page with its own cookies. Takes Playwright's options, such as `viewport` or `color_scheme`."""
    with ExitStack() as contexts:
        yield lambda **options: contexts.enter_context(
            chromium.new_context(base_url=site, **options)
        ).new_page()
