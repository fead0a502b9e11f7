"""CSV and JSON Lines as a stream of documents, each with the line that it starts on."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import IO, Any

from django.conf import settings

from notifications.core.errors import Invalid, Refusal
from notifications.core.strict_json import read_json
from notifications.operations.imports.columns import Column, Columns, document_of

Row = tuple[int, Any]  # A line number, and a document or the Refusal of that row.

HEAD_LINES = 50  # The header is among these.

_DELIMITERS = ",;\t|"
_MAX_HEADER = 64 * 1024
_JSON = re.compile(r'(\[\s*)?\{\s*"|\[\s*\]|.*[\r\n]+\{\s*"[^"]')  # The last: after one stray line.
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+")


def lines_of(file: IO[bytes], encoding: str) -> Iterator[str]:
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        text = io.TextIOWrapper(file, "utf-8-sig" if is_utf8 else encoding, newline="")
    except LookupError:
        raise Invalid(f"--encoding: '{encoding}' is no text encoding, such as cp1252 or utf-16.") from None
    limit, number = settings.DATA_UPLOAD_MAX_MEMORY_SIZE, 0
    try:
        while line := text.readline(limit):
            number += 1
            if len(line) == limit:
                raise Invalid(f"Line {number} is longer than {limit >> 20} MB.")
            yield line
    except UnicodeError:
        raise Invalid(
            f"The file is not {encoding.upper()} text (at or after line {number + 1}). Save it as UTF-8, or "
            "pass --encoding cp1252 or --encoding utf-16. A workbook must be saved as CSV."
        ) from None
    finally:
        with suppress(ValueError):  # The caller may have closed the file, which is theirs.
            text.detach()


def json_lines(lines: Iterable[str]) -> Iterator[Row]:
    first = True
    for number, line in enumerate(lines, 1):
        if not (line := line.strip()):
            continue
        if first and (line == "{" or line.startswith("[")):
            raise Invalid(
                "This is one JSON document, and JSON Lines has an object on each line. "
                "`jq -c '.[]'` converts a list, and `jq -c .` indented objects."
            )
        first = False
        try:
            yield number, read_json(line, "This")
        except Refusal as refusal:
            yield number, refusal


def read_rows(lines: Iterator[str], columns: Columns) -> Iterator[Row]:
    head = list(islice(lines, HEAD_LINES))
    start = "".join(line[:1000] for line in head).lstrip()
    if not start:
        raise Invalid("The file is empty.")
    if "\0" in start[:8]:
        raise Invalid("The file is not UTF-8 text. Save it as UTF-8, or try --encoding utf-16-le.")
    if _JSON.match(start):
        return _objects(json_lines(chain(head, lines)), columns)
    skipped, delimiter, names = _find_header(head, columns)
    header = columns.for_header(names)
    _refuse_rows_above(head[:skipped], delimiter, header)
    return _records(chain(head[skipped:], lines), skipped, delimiter, names, header)


def _objects(rows: Iterator[Row], columns: Columns) -> Iterator[Row]:
    for_names = lru_cache(maxsize=256)(columns.for_names)

    def read(row: dict[str, Any]) -> dict[str, Any]:
        try:
            found, fault = for_names(tuple(row)), None
        except Refusal as refusal:
            found, fault = columns.beyond_doubt(row), refusal
        return document_of(zip(found, row.values(), strict=True), fault)

    for number, value in rows:
        try:
            if isinstance(value, dict):
                value = read(value)
            elif not isinstance(value, Refusal):
                raise Invalid("Expected an object.")
        except Refusal as refusal:
            value = refusal
        yield number, value


def _find_header(head: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """The first line that names the most fields, with the delimiter under which it does."""
    layout, candidates = columns.layout, []
    for delimiter in _DELIMITERS:
        reader = csv.reader((line[:_MAX_HEADER] for line in head), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for names in reader:
                found = [column.name for name in names[:1000] if (column := columns.find(name))]
                if any(name in layout.needs for name in found):
                    candidates.append(((len(found), -reader.line_num, len(names)), delimiter, names))
    if candidates:
        (_, line, _), delimiter, names = max(candidates, key=lambda candidate: candidate[0])
        return -line, delimiter, names
    first = next(line.strip() for line in head if line.strip())
    if layout.bare and layout.bare[0].fullmatch(first[:1000].strip('"')):
        return 0, ",", [layout.bare[1]]
    raise Invalid(
        f"No header with the column {' or '.join(layout.needs)} is in the first {HEAD_LINES} lines; the file "
        f"starts {first[:100]!r}. If the column has another name, pass --map 'THAT NAME={layout.needs[0]}'."
    )


def _refuse_rows_above(lines: list[str], delimiter: str, header: list[Column | None]) -> None:
    """Sorting a file moves its header down, and rows above it must not be taken for a title."""
    reader = csv.reader((line[:_MAX_HEADER] for line in lines), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        for column, cell in zip(header, cells, strict=False):
            if column and column.name in ("email", "address") and _EMAIL.fullmatch(cell[:320].strip()):
                raise Invalid(
                    f"Line {reader.line_num} looks like a row, but the header is on line {len(lines)}. "
                    "Move the header to the top."
                )


def _records(
    lines: Iterable[str], skipped: int, delimiter: str, names: list[str], columns: list[Column | None]
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    width = max(position for position, name in enumerate(names, 1) if name.strip())
    while True:
        number = skipped + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            last = skipped + reader.line_num
            lost = f" Nothing up to line {last} could be read." if last > number else ""
            yield number, Invalid(f"A quotation mark is unmatched or a cell is too long ({error}).{lost}")
            continue
        if cells == names or not "".join(cells).strip():
            continue
        try:
            if len(cells) != width:
                _check_width(cells, width, delimiter)
            value: Any = document_of(zip(columns, cells, strict=False))
        except Refusal as refusal:
            value = refusal
        yield number, value


def _check_width(cells: list[str], width: int, delimiter: str) -> None:
    """Some programs drop a row's empty cells at the end. A lone cell is more likely a note or a total."""
    if "".join(cells[width:]).strip():
        raise Invalid(
            f"The row has {len(cells)} cells and the header {width}; {delimiter!r} in a cell needs quotes."
        )
    if len(cells) == 1:
        raise Invalid(f"The row has one cell and the header {width}.")
