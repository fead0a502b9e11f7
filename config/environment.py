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
