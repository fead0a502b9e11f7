"""Child processes that cannot outlive their parent, even one ended by `kill -9`."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

# The folder that holds `config` and `notifications`: a checkout, or site-packages.
IMPORT_ROOT = Path(__file__).parents[3]

# Only the parent holds the other end of this shell's input, so `read` returns when the parent is gone.
_TETHER = "trap '' HUP QUIT; read _; kill -s \"$1\" 0"


class Child:
    """A command in a process group of its own, which gets `when_orphaned` if this process dies."""

    def __init__(self, command: Sequence[str | Path], *, when_orphaned: str = "KILL", **options: Any) -> None:
        self._tether = subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "tidings-tether", when_orphaned],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        try:
            self.process = subprocess.Popen(
                command,
                stdin=options.pop("stdin", subprocess.DEVNULL),
                stderr=subprocess.STDOUT,
                process_group=self._tether.pid,
                **options,
            )
        except BaseException:
            self._tether.communicate()
            raise

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def ask_to_stop(self, request: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(request)
        self.process.send_signal(signal.SIGCONT)  # A paused process would never see the request.

    def finish(self, patience: float | None = 0) -> int:
        """Waits up to `patience` seconds, kills what is left of the group, and gives the exit status."""
        try:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
        finally:
            if self._tether.returncode is None:  # Until it is reaped, the group's id cannot be reused.
                os.killpg(self._tether.pid, signal.SIGKILL)
                self._tether.communicate()
            self.process.wait()
        return self.process.returncode
