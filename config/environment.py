import logging
from contextlib import suppress
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured


class Environment(environ.Env):
    """Names the variable that cannot be read, and not its value, which may hold a password."""

    def get_value(self, var: str, cast: Any = None, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().get_value(var, cast, *args, **kwargs)
        except ValueError:
            wanted = "a whole number" if cast is int else "valid JSON"
            raise ImproperlyConfigured(f"{var} must be {wanted}.") from None

    def postgres(self, var: str, default: str) -> dict[str, Any]:
        with suppress(ValueError):  # Its text can quote part of the password.
            if self.str(var, default).startswith(("postgres://", "postgresql://")):
                return self.db_url(var, default)
        raise ImproperlyConfigured(
            f"{var} must look like postgres://user:password@host/database, "
            "with any / ? # or @ in the password percent-encoded."
        )

    def log_level(self, var: str, default: str) -> str:
        level = self.str(var, default).upper()
        if level not in logging.getLevelNamesMapping():
            raise ImproperlyConfigured(f"{var} must be DEBUG, INFO, WARNING or ERROR.")
        return level
