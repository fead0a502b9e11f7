from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from notifications.core.errors import Refusal
from notifications.operations.dev.serve import default_bulk_workers, serve


class Command(BaseCommand):
    help = "Runs all of Tidings on loopback, with a private PostgreSQL and Redis."
    requires_system_checks = []  # They would load every view into the supervisor.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--demo", action="store_true", help="load a small catalog and send a few events")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument(
            "--data-dir", type=Path, default=Path(".tidings"), metavar="DIR", help="default: %(default)s"
        )
        parser.add_argument(
            "--external", action="store_true", help="use the shell's DATABASE_URL and REDIS_URL instead"
        )
        parser.add_argument(
            "--bulk-workers",
            type=int,
            default=default_bulk_workers(),
            metavar="N",
            help="default: one for each core, at most 2",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            serve(
                **{name: options[name] for name in ("data_dir", "port", "demo", "external", "bulk_workers")}
            )
        except Refusal as refusal:
            raise CommandError(refusal) from refusal
