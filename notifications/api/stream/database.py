import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import Error, connection

T = TypeVar("T")


class DatabaseThread:
    """One thread, and so one connection."""

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, name)

    async def run(self, read: Callable[..., T], *arguments: Any) -> T:
        def on_thread() -> T:
            try:
                return read(*arguments)
            except Error:
                connection.close()  # The next call opens another.
                raise

        return await asyncio.get_running_loop().run_in_executor(self._thread, on_thread)
