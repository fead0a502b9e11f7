"""What a production process must be given before it may start."""

from collections.abc import Mapping

from django.core.exceptions import ImproperlyConfigured

_MIN_SECRET_LENGTH = 50
_MAKE_SECRET = 'python -c "import secrets; print(secrets.token_urlsafe(48))"'


def refuse_unsafe_environment(environment: Mapping[str, str]) -> None:
    faults = [f"{name} is not set." for name in ("DATABASE_URL", "REDIS_URL") if not environment.get(name)]
    if not environment.get("TIDINGS_URL", "").startswith("https://"):
        faults.append("TIDINGS_URL must be the public https:// address of this service.")
    secrets = {
        "SECRET_KEY": environment.get("SECRET_KEY", ""),
        "TIDINGS_ENCRYPTION_KEYS": environment.get("TIDINGS_ENCRYPTION_KEYS", "").split(",")[0],
    }
    faults += [
        f"{name} must be a random secret of {_MIN_SECRET_LENGTH} characters or more: {_MAKE_SECRET}"
        for name, secret in secrets.items()
        if len(secret) < _MIN_SECRET_LENGTH or len(set(secret)) < 10 or "insecure" in secret
    ]
    if faults:
        raise ImproperlyConfigured(
            "Tidings will not start with these settings:\n"
            + "".join(f"  - {fault}\n" for fault in faults)
            + "To use a running `tidings dev`, first source the env file in its data folder."
        )


def refuse_unsound_retention(intents: int, bodies: int, inbox: int, trail: int) -> None:
    if min(intents, bodies, inbox) < 1:
        raise ImproperlyConfigured("Every TIDINGS_…RETENTION_DAYS must be 1 or more.")
    if bodies > intents:
        raise ImproperlyConfigured(
            f"TIDINGS_BODY_RETENTION_DAYS can be at most TIDINGS_RETENTION_DAYS ({intents}): "
            "a body is found through its intent."
        )
    if trail < max(intents, inbox):
        raise ImproperlyConfigured(
            f"TIDINGS_TRAIL_RETENTION_DAYS must be at least {max(intents, inbox)}: "
            "events' counts and intents' histories are read from the trail."
        )
