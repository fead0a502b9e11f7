"""The entry point behind both `tidings` and `manage.py`."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

# These touch no deployment's data, so they run before any secret has been set.
_STANDALONE = (["dev"], ["catalog", "check"], ["help"], ["--help"], ["-h"], ["makemigrations"])


def main() -> None:
    words = sys.argv[1:] or ["help"]
    if words[0] == "push-relay":
        from notifications.channels.providers.push_relay.command import main as push_relay

        return push_relay(words[1:])
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    if "--help" in words or any(words[: len(command)] == command for command in _STANDALONE):
        os.environ["TIDINGS_ENV"] = "development"
    try:
        import config.settings  # noqa: F401  (Django would hide this error behind "unknown command")
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    return execute_from_command_line(sys.argv)
