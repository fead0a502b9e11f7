"""Keeping a template out of the places where MiniJinja counts no fuel.

What can be read off the source is refused. What depends on a value gets a guard: a test, written into the
source, that raises unless the value is harmless. A filter would not do: Python would turn 2.0 into 2.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from notifications.catalog.copies import check_copies, written_pattern
from notifications.catalog.meter import spend
from notifications.catalog.tags import Runaway, Tag, Token, read_tags, runs, split, token_at

_NO_LIST = "A list cannot be multiplied."
_TRIMMED = (r"(?:\w+=)?[0']?", "Write out the characters to remove, in quotes.")
_FILLED = (
    r"[^,*]*|(?:\w+=)?[09],(?:\w+=)?[09']",
    "To fill up, write out a count below 100, and a filler of at most 100 characters.",
)
# These repeat an argument, or go through it, once for each part of their value. See `_shape`.
_ARGUMENTS = {
    "tojson": (r"(?:indent=)?0?", "The indent of 'tojson' is one digit."),
    "batch": _FILLED,
    "slice": _FILLED,
    "sum": (
        r"(?:attribute=)?[^,*=]*(?:,(?:start=)?-?[09#])?|start=-?[09#](?:,attribute=[^,*]*)?",
        "The start of 'sum' is a number, written out.",
    ),
    "map": (
        r"attribute=[^,*]*(?:,default=-?[09#'])?|default=-?[09#'],attribute=[^,*]*|'(?:,.*)?",
        "Give 'map' a filter's name in quotes, or an attribute with a written-out default of at most "
        "100 characters.",
    ),
    "trim": _TRIMMED,
}
_TRIMMING_METHODS = ("strip", "lstrip", "rstrip")
_ONLY_BARE_IN_MAP = {*_ARGUMENTS, "chain", "zip", "groupby", "format"}
_PLAIN_NAME = re.compile(r"""["'](\w+)["']""")


class GuardError(Exception):
    """Its message is the problem."""


def _factor(value: Any) -> bool:
    if value is None or isinstance(value, (int, float, str)):
        return True
    raise GuardError(_NO_LIST)


def _pattern(value: Any) -> bool:
    if isinstance(value, str) and "%(" not in value:
        return True
    raise GuardError("The filter 'format' needs text, which must be written out in quotes if it has names.")


def _indented(value: Any) -> bool:
    """Each entry will get a line, as long as it lies deep."""
    pending = [(value, 1)]
    for each, depth in pending:
        if isinstance(each, (Mapping, Sequence)) and not isinstance(each, str):
            spend(len(each) * (50 + 10 * depth))
            entries = (each[name] for name in each) if isinstance(each, Mapping) else each
            pending += ((entry, depth + 1) for entry in entries)
    return True


GUARDS: dict[str, Callable[[Any], bool]] = {"_factor": _factor, "_pattern": _pattern, "_indented": _indented}


def check_bounds(source: str) -> None:
    """For publishing. Raises `Runaway`."""
    tags = read_tags(source)
    has_block = any(tag.verb == "block" for tag in tags)
    for code, position, is_on_block in _places(tags):
        token = code[position]
        if has_block and token[:2] == ("name", "self"):
            raise Runaway(token.start, "A block cannot be called through 'self'. Use a macro.")
        if is_on_block and token[:2] == ("filter", "format"):
            raise Runaway(token.start, "'format' cannot be applied to a block.")
        if problem := _argument_problem(token, token_at(code, position + 1)):
            raise Runaway(token.start, problem)
    check_copies(tags)


def guarded(source: str) -> str:
    """The source to compile, line for line. Raises `Runaway`."""
    guards = {
        guard
        for code, position, is_on_block in _places(read_tags(source))
        if not is_on_block
        for guard in _guards(code, position)
    }
    insertions = [(start, "[") for start, _, _ in guards]
    insertions += [(end, f"]|select('{guard}')|first ") for _, end, guard in guards]
    pieces, done = [], 0
    for offset, text in sorted(insertions):
        pieces += [source[done:offset], text]
        done = offset
    return "".join(pieces) + source[done:]


def _places(tags: Sequence[Tag]) -> Iterator[tuple[Sequence[Token], int, bool]]:
    """Each token as its code and position, and whether that code is applied to a block."""
    for tag in tags:
        captures = tag.verb == "filter" or (tag.verb == "set" and len(split(tag.code, ("=",))) == 1)
        for code in runs(tag.code):
            yield from ((code, position, captures and code is tag.code) for position in range(len(code)))


def _argument_problem(token: Token, following: Token) -> str | None:
    if following[:2] != ("brackets", "("):
        return None
    if token[:2] == ("field", "format"):
        return "Use the filter 'format' or '~' instead of the method 'format'."
    name = "trim" if token.kind == "field" and token.text in _TRIMMING_METHODS else token.text
    if name not in _ARGUMENTS or (token.kind != "filter" and name == token.text):
        return None
    allowed, problem = _ARGUMENTS[name]
    if not re.fullmatch(allowed, _shape(following.inner).removesuffix(",")):
        return problem
    first, *others = split(following.inner)
    if name == "map" and first[0].kind == "literal":
        if not (mapped := len(first) == 1 and _PLAIN_NAME.fullmatch(first[0].text)):
            return problem
        if mapped[1] == "pprint" or (mapped[1] in _ONLY_BARE_IN_MAP and any(others)):
            return f"'{mapped[1]}' cannot be used like this inside 'map'. Use a loop."
    return None


def _shape(arguments: Sequence[Token]) -> str:
    """Signs and the names of arguments stay. A digit or `true` is 0, two digits are 9, another number is #,
    a short string is ' and anything else is ?."""
    shape = ""
    for position, (kind, text, *_) in enumerate(arguments):
        if kind == "sign" or token_at(arguments, position + 1).is_sign("="):
            shape += text
        elif kind != "literal" or len(text) > 102:
            shape += "?"
        elif text[0].isdigit():
            shape += {1: "0", 2: "9"}.get(len(text), "#")
        else:
            shape += "'" if text[0] in "'\"" else "0"
    return shape


def _guards(code: Sequence[Token], position: int) -> Iterator[tuple[int, int, str]]:
    """Where each guarded value starts and ends in the source, and its guard."""
    token = code[position]
    has_indent = token[:2] == ("filter", "tojson") and token_at(code, position + 1).inner
    if token[:2] == ("filter", "format") and written_pattern(code, position) is None:
        guard, values = "_pattern", [_value_before(code, position)]
    elif has_indent or token[:2] == ("filter", "pprint"):
        guard, values = "_indented", [_value_before(code, position)]
    elif token.is_sign("*") and token_at(code, position - 1).ends_value:
        guard, values = "_factor", [_value_before(code, position), _value_after(code, position)]
        if not values[1]:  # The engine would read a keyword here as a variable.
            raise Runaway(token.start, "The template has a syntax error.")
        if any(len(value) == 1 and value[0][:2] == ("brackets", "[") for value in values):
            raise Runaway(token.start, _NO_LIST)
        values = [value for value in values if any(each.kind != "literal" for each in value)]
    else:
        return
    yield from ((value[0].start, value[-1].end, guard) for value in values if value)


def _value_before(code: Sequence[Token], end: int) -> Sequence[Token]:
    start = end
    while _is_within_value(code, start - 1):
        start -= 1
    while token_at(code, start - 1).is_sign("-", "+") and not token_at(code, start - 2).ends_value:
        start -= 1
    return code[start:end]


def _value_after(code: Sequence[Token], position: int) -> Sequence[Token]:
    end = position + 1
    while token_at(code, end).is_sign("-", "+"):
        end += 1
    while _is_within_value(code, end):
        end += 1
    return code[position + 1 : end]


def _is_within_value(code: Sequence[Token], position: int) -> bool:
    """Fields, calls, filters and tests all bind more tightly than an operator."""
    token = token_at(code, position)
    is_negation = token.is_sign("not") and token_at(code, position - 1).is_sign("is")
    return token.ends_value or token.is_sign("is") or is_negation
