import os
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psycopg
import pytest
import redis
from django.conf import settings
from django.db import connection

from notifications.operations.dev.servers import Redis
from tests.sources.support import Front, Shop


def _database(postgres, name):
    return urlsplit(postgres.url)._replace(path=f"/{name}").geturl()


@pytest.fixture
def product(product):
    product.define(channels=["inbox"])
    product.api.patch("recipients/ada", {})
    return product


@pytest.fixture
def tidings_env(db, postgres):
    """For another process of Tidings on the test's database."""
    url = _database(postgres, connection.settings_dict["NAME"])
    return {
        "PATH": os.environ["PATH"],
        "TIDINGS_ENV": "development",
        "DATABASE_URL": url,
        "REDIS_URL": settings.REDIS_URL,
    }


@pytest.fixture
def front(db):
    with Front() as front:
        yield front


@pytest.fixture(scope="session")
def bus_server():
    with TemporaryDirectory(prefix="tidings-bus-") as folder, Redis(Path(folder)) as server:
        yield server


@pytest.fixture
def bus(bus_server):
    with redis.Redis.from_url(bus_server.url, protocol=2) as client:
        client.flushall()
        client.url = bus_server.url
        yield client


@pytest.fixture(scope="session")
def shop_database(postgres):
    with psycopg.connect(postgres.url, autocommit=True) as db:
        db.execute("CREATE DATABASE shop")
    Shop(url := _database(postgres, "shop")).run("migrate")
    return url


@pytest.fixture
def shop(shop_database, front, api):
    with psycopg.connect(shop_database) as db:
        db.execute("DELETE FROM tidings_outbox")
    shop = Shop(shop_database)
    shop.use(front.url, api.key)
    return shop
