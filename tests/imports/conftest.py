from io import StringIO
from typing import NamedTuple

import pytest
from django.core.management import CommandError, call_command


class Outcome(NamedTuple):
    out: str
    errors: str
    failed: bool


@pytest.fixture
def load(tenant, tmp_path):
    """Runs a command on a file with this content."""

    def run(content, *options, command="recipients import"):
        path, out, errors = tmp_path / "upload", StringIO(), StringIO()
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            call_command(*command.split(), str(path), *options, stdout=out, stderr=errors)
        except CommandError as error:
            return Outcome(out.getvalue(), f"{errors.getvalue()}{error}", True)
        return Outcome(out.getvalue(), errors.getvalue(), False)

    return run
