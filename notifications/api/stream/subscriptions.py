"""One Redis connection for the process, subscribed to each person who is connected to it."""

import asyncio
import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import redis
from django.conf import settings
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from notifications.inbox.news import PREFIX, News, read_news

logger = logging.getLogger(__name__)

_PULSE = "tidings:pulse"  # Subscribing to it again and again shows that Redis still answers.
_PULSE_SECONDS = 5
_RETRY_SECONDS = 0.5


class Subscriptions:
    """`heard` also gets empty news whenever a subscription begins, as something may have been missed."""

    def __init__(self, people: Collection[int], heard: Callable[[int, News], None]) -> None:
        self._people = people
        self._heard = heard
        self._changed: set[int] = set()
        self._has_work = asyncio.Event()
        self._is_down = False

    def update(self, person: int) -> None:
        """Call it when a person has joined or left `people`."""
        self._changed.add(person)
        self._has_work.set()

    async def run(self) -> None:
        while True:
            try:
                await self._listen()
            except* (redis.RedisError, OSError):
                if not self._is_down:
                    logger.warning("The stream has lost Redis, and is trying again")
                self._is_down = True
            await asyncio.sleep(_RETRY_SECONDS)

    async def _listen(self) -> None:
        client = Redis.from_url(settings.REDIS_URL, retry=Retry(NoBackoff(), 0), socket_connect_timeout=2)
        async with client, client.pubsub() as pubsub:
            async with asyncio.timeout(_PULSE_SECONDS):
                await pubsub.subscribe(_PULSE)
            # The library would reconnect by itself, and hide that messages were lost.
            connection: Any = pubsub.connection
            connection.deregister_connect_callback(pubsub.on_connect)
            connection.register_connect_callback(self._reconnected)
            self._changed = set(self._people)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._subscribe(pubsub))
                tasks.create_task(self._read(pubsub))

    def _reconnected(self, connection: Any) -> None:
        raise redis.ConnectionError

    async def _subscribe(self, pubsub: Any) -> None:
        while True:
            self._has_work.clear()
            changed, self._changed = self._changed, set()
            joined = {person for person in changed if person in self._people}
            if left := changed - joined:
                await pubsub.unsubscribe(*(f"{PREFIX}{person}" for person in left))
            await pubsub.subscribe(_PULSE, *(f"{PREFIX}{person}" for person in joined))
            with suppress(TimeoutError):
                async with asyncio.timeout(_PULSE_SECONDS):
                    await self._has_work.wait()

    async def _read(self, pubsub: Any) -> None:
        while True:
            async with asyncio.timeout(2 * _PULSE_SECONDS):
                message = await pubsub.get_message(timeout=None)
            self._is_down = False
            if message and message["type"] != "unsubscribe" and message["channel"] != _PULSE.encode():
                news = read_news(message["data"]) if message["type"] == "message" else News()
                self._heard(int(message["channel"][len(PREFIX) :]), news)
