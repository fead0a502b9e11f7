from collections.abc import Mapping
from typing import Any


class TidingsError(Exception):
    pass


class Refused(TidingsError):
    """Tidings answered no, and would again. `problem` is its whole RFC 9457 answer."""

    def __init__(self, problem: Mapping[str, Any]) -> None:
        super().__init__(problem)  # As the only argument, so that task queues can pickle it.
        self.problem = problem
        self.status: int = problem["status"]
        self.code: str | None = problem.get("code")
        self.field: str | None = problem.get("field")

    def __str__(self) -> str:
        return f"{self.problem['detail']} ({self.status})"


class Unavailable(TidingsError):
    """No try succeeded, though one may have taken effect. Sending `events` again is safe."""

    events: tuple[Any, ...] = ()  # Those not known to be stored, with the ids that they were sent under.
    status: int | None = None  # Of the last try, if it got that far: 429 or 5xx.
    retry_after: float | None = None
