"""Taking a file's rows in, one committed batch at a time, so that memory does not grow with the file."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import IO, Any

import phonenumbers
from django.db import transaction

from notifications.core.errors import Invalid, Refusal
from notifications.operations.imports.columns import PartlyRead
from notifications.operations.imports.files import Row, lines_of
from notifications.operations.imports.reports import Options, Progress, Report
from notifications.recipients.addresses import PhoneNumber

BATCH_ROWS = 5000
_BATCH_CHARACTERS = 2 << 20

Save = Callable[[dict[int, Any]], Mapping[int, Refusal]]  # Rows by line, to the refusals by line.
Keep = Callable[[dict[int, Any]], Mapping[int, list[str]]]  # Refused rows by line, to the opt-outs kept.


def load(
    file: IO[bytes],
    options: Options,
    report: Report,
    progress: Progress | None,
    *,
    read: Callable[[Iterator[str]], Iterator[Row]],
    check: Callable[[Any], Any],
    save: Save,
    keep_opt_outs: Keep | None = None,
) -> Report:
    """Raises a `Refusal` if nothing of the file can be read. A dry run does the work and rolls it back."""
    rows: dict[int, Any] = {}
    refusals: dict[int, Refusal] = {}
    remains: dict[int, Any] = {}  # What could be read of the refused rows.
    characters = 0

    def measured() -> Iterator[str]:
        nonlocal characters
        for line in lines_of(file, options.encoding):
            characters += len(line)
            yield line

    def flush() -> None:
        nonlocal characters
        with _undone() if options.dry_run else nullcontext():
            refused = save(rows) if rows else {}
            remains.update((line, rows[line]) for line in refused)
            kept = keep_opt_outs(remains) if keep_opt_outs and remains else {}
        faults = report.count(len(rows) + len(refusals), {**refusals, **refused}, kept)
        rows.clear()
        refusals.clear()
        remains.clear()
        characters = 0
        if progress:
            progress(report, faults)

    try:
        for line, document in read(measured()):
            try:
                if isinstance(document, Refusal):
                    raise document
                rows[line] = check(document)
            except Refusal as refusal:
                refusals[line] = refusal.with_traceback(None)
                if isinstance(document, (dict, PartlyRead)):
                    remains[line] = document if isinstance(document, dict) else document.document
            if len(rows) + len(refusals) >= BATCH_ROWS or characters >= _BATCH_CHARACTERS:
                flush()
    except Refusal as refusal:
        if not (rows or refusals or report.imported or report.refused):
            raise
        report.stopped = str(refusal)
    flush()
    return report


@contextmanager
def _undone() -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def phone_field(options: Options, **field_options: Any) -> PhoneNumber:
    region = options.region and options.region.strip().upper()
    if region and region not in phonenumbers.SUPPORTED_REGIONS:
        raise Invalid(f"--region: '{options.region}' is not a country's two letters, such as US, GB or DE.")
    hint = "" if region else " For national numbers, name their country: --region US."
    return PhoneNumber(region or None, hint=hint, **field_options)
