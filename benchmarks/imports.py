"""Moving in: files through their commands, and the same people over HTTP."""

import os
import subprocess
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
import psutil

from benchmarks.report import Figure, workload
from benchmarks.stack import MANAGE, Stack, tidings

_COLUMNS = ("id", "name", "email", "phone", "locale", "timezone")
_COPY = f"COPY recipients_recipient (external_id, {', '.join(_COLUMNS[1:])}) FROM STDIN (FORMAT csv, HEADER)"
_PLACES = (("en", "America/New_York"), ("de", "Europe/Berlin"), ("ja", "Asia/Tokyo"))
_NOTE = {"channels": {"inbox": {}}, "content": {"en": {"title": "{{ data.text }}"}}}


@workload
def imports(scale: float) -> Iterator[Figure]:
    """`recipients import` of 2,000,000 rows, beside a bare COPY into the same table."""
    count = int(2_000_000 * scale)
    with tidings() as stack, TemporaryDirectory() as folder:
        path = _write(Path(folder, "people.csv"), map(",".join, _people(count)), ",".join(_COLUMNS))
        bare = _bare_copy(stack, path)
        seconds, megabytes = _run(stack, "recipients", "import", str(path))
        _expect(stack, "recipients_recipient", count)
        yield Figure(f"Import {count:,} recipients", seconds, "s", bare, "COPY", at_most=5)
        yield Figure("  peak memory", megabytes, "MB", at_most=200)
        stack.settle()
        yield Figure(
            "  the same file again", _run(stack, "recipients", "import", str(path))[0], "s", bare, "COPY"
        )


@workload
def recipient_batches(scale: float) -> Iterator[Figure]:
    """200,000 recipients and their subscriptions over HTTP, one request at a time."""
    people = [dict(zip(_COLUMNS, row, strict=True)) for row in _people(int(200_000 * scale))]
    ids = [person["id"] for person in people]
    extras = (
        {"id": each, "preferences": {"channels": {"sms": False}}, "topics": ["a", "b"]}
        | {"devices": [{"platform": "fcm", "token": f"token-{each}"}]}
        for each in ids
    )
    steps: list[tuple[str, str, str, list[Any]]] = [
        ("New recipients", "recipients/batch", "recipients", people),
        ("  unchanged", "recipients/batch", "recipients", people),
        ("  renamed", "recipients/batch", "recipients", [person | {"name": "Changed"} for person in people]),
        ("  with preferences, a device and two topics", "recipients/batch", "recipients", list(extras)),
        ("Subscribers added", "topics/news/subscribers", "add", ids),
        ("  unchanged", "topics/news/subscribers", "add", ids),
        ("  removed", "topics/news/subscribers", "remove", ids),
    ]
    with tidings() as stack:
        for what, path, key, rows in steps:
            size = 1000 if key == "recipients" else 10_000
            bodies = [orjson.dumps({key: rows[at : at + size]}) for at in range(0, len(rows), size)]
            started = time.monotonic()
            for body in bodies:
                stack.api("POST", path, body)
            yield Figure(what, len(rows) / (time.monotonic() - started), "/s")
        _expect(stack, "recipients_device", len(ids))
        _expect(stack, "recipients_subscription", 2 * len(ids))


@workload
def backfill(scale: float) -> Iterator[Figure]:
    """`backfill --inbox` of 200,000 past events."""
    count = int(200_000 * scale)
    events = (
        {"id": f"h{n}", "type": "note", "to": [f"p{n % 5000}"], "occurred_at": "2024-01-31T09:00:00Z"}
        | {"data": {"text": f"Comment {n}"}}
        for n in range(count)
    )
    with tidings() as stack, TemporaryDirectory() as folder:
        stack.api("PUT", "types/note", _NOTE)
        path = _write(Path(folder, "past.jsonl"), (orjson.dumps(event).decode() for event in events))
        seconds, megabytes = _run(stack, "backfill", str(path), "--inbox")
        _expect(stack, "inbox_inboxitem", count)
        yield Figure(f"Backfill {count:,} events into inboxes", count / seconds, "/s")
        yield Figure("  peak memory", megabytes, "MB")
        yield Figure("  resumed, all there", count / _run(stack, "backfill", str(path), "--inbox")[0], "/s")


def _people(count: int) -> Iterator[tuple[str, ...]]:
    for n in range(1, count + 1):
        yield f"u{n}", f"Name {n}", f"user{n}@example.test", f"+1202{5000000 + n % 5000000}", *_PLACES[n % 3]


def _write(path: Path, lines: Iterable[str], header: str = "") -> Path:
    with path.open("w") as file:
        print(header, file=file)
        file.writelines(f"{line}\n" for line in lines)
    return path


def _bare_copy(stack: Stack, path: Path) -> float:
    """Into the real table with its indexes, which is emptied afterwards."""
    tenant = stack.scalar("SELECT id FROM tenants_tenant")
    stack.db.execute(f"ALTER TABLE recipients_recipient ALTER tenant_id SET DEFAULT {tenant:d}")
    stack.settle()
    started = time.monotonic()
    with stack.db.cursor().copy(_COPY) as stream, path.open("rb") as file:
        while block := file.read(1 << 20):
            stream.write(block)
    seconds = time.monotonic() - started
    stack.db.execute("ALTER TABLE recipients_recipient ALTER tenant_id DROP DEFAULT")
    stack.db.execute("TRUNCATE recipients_recipient CASCADE")
    stack.settle()
    return seconds


def _run(stack: Stack, *words: str) -> tuple[float, float]:
    """Seconds, with Python's start, and the most megabytes resident."""
    started, peak = time.monotonic(), 0
    process = psutil.Popen([*MANAGE, *words], env=os.environ | stack.env, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{' '.join(words)} failed.")
    return time.monotonic() - started, peak / 2**20


def _expect(stack: Stack, table: str, count: int) -> None:
    if (found := stack.scalar(f"SELECT count(*) FROM {table}")) != count:
        raise RuntimeError(f"{table} has {found:,} rows and not {count:,}.")
