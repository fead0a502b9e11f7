from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.http import HttpRequest, JsonResponse

from notifications.core import sql
from notifications.core.hints import try_redis

_migrated = False


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"alive": True})


def ready(request: HttpRequest) -> JsonResponse:
    """Whether events can be accepted. That needs no Redis, so its state is only reported."""
    database = _database_state()
    states = {
        "database": database,
        "redis": "ok" if try_redis(lambda client: client.ping()) else "unreachable",
    }
    return JsonResponse(states, status=200 if database == "ok" else 503)


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def _database_state() -> str:
    global _migrated
    try:
        sql.fetch("SELECT 1")
        _migrated = _migrated or is_migrated()
    except DatabaseError:
        return "unreachable"
    return "ok" if _migrated else "not migrated"
