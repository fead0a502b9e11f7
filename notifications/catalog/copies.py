"""How many copies of one value a template can gather in a list or a map.

`[a, a]` doubles `a` for almost no fuel, and the engine writes the result out in full before it charges for
it. So each name is followed through the template, with the most that its value can hold.
"""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from notifications.catalog.tags import KEYWORDS, MAX_NESTING, Runaway, Tag, Token, runs, split, token_at

MAX_PARTS = 2000
MAX_VARIABLES = 200
MAX_COPIES = 8  # Of something that the template computed, which the fuel lets grow to 13 MB.
_MAX_PASSES = 12
_USE_TILDE = "To join text, use '~' and not '+'."

# Counts by origin: one of these three, or the offset at which a computed value got its name.
Held = Counter[int]
_PARTS, _GIVEN, _UNNAMED = -1, -2, -3

_CONTEXT = {"data", "actor", "recipient", "tenant", "event", "items", "actors", "who"}
_BETWEEN_VALUES = {"if", "else", "and", "or", "==", "!=", "<", "<=", ">", ">=", "="}
_JOINING = {"chain", "zip"}
_NESTING = {"batch", "slice", "zip", "groupby"}
_CHOOSING = {
    "d",
    "default",
    "first",
    "last",
    "list",
    "reverse",
    "sort",
    "unique",
    "items",
    "dictsort",
    "groupby",
}
_CHOOSING |= {"select", "selectattr", "reject", "rejectattr", "length", "count", "int", "float", "round"}
_CHOOSING |= {"batch", "slice"}
_CHOOSING_METHODS = {"get", "items", "keys", "values"}
_ANY_MACRO = "*"
_NAMED_FIELD = re.compile(r"%\(|\\[^nrt]")  # An escape could spell one.


class _Scope(NamedTuple):
    start: int
    verb: str  # "for" only if it is recursive.


def check_copies(tags: Sequence[Tag]) -> None:
    """Raises `Runaway`. A macro's arguments are known only after its body, hence several passes."""
    flow = _Flow(tags)
    for _ in range(_MAX_PASSES):
        if (growing := flow.run()) is None:
            return
    raise Runaway(growing or 0, f"A value grows each time this calls itself. {_USE_TILDE}")


def written_pattern(code: Sequence[Token], position: int) -> str | None:
    """What the filter `format` at this position is applied to, if that is one literal."""
    pattern = token_at(code, position - 1)
    return pattern.text if pattern.kind == "literal" and not token_at(code, position - 2).ends_value else None


def _largest(values: Iterable[Held]) -> Held:
    return reduce(operator.or_, filter(None, values), Held())


def _together(values: Iterable[Held]) -> Held:
    return sum(filter(None, values), Held())


def _named(held: Held, offset: int) -> Held:
    return Held({offset if origin == _UNNAMED else origin: count for origin, count in held.items()})


def _checked(held: Held, offset: int) -> Held:
    if held[_PARTS] > MAX_PARTS:
        raise Runaway(offset, f"This builds a value of more than {MAX_PARTS:,} parts out of earlier ones.")
    if held[_GIVEN] > MAX_VARIABLES or len(held) > MAX_VARIABLES:
        raise Runaway(offset, f"This gathers more than {MAX_VARIABLES} variables in one value. {_USE_TILDE}")
    if any(count > MAX_COPIES for origin, count in held.items() if origin >= 0):
        raise Runaway(
            offset,
            f"This puts a computed variable into one value more than {MAX_COPIES} times. " + _USE_TILDE,
        )
    if held[_UNNAMED] > 1:  # Each was paid for.
        held[_UNNAMED] = 1
    return held


class _Flow:
    def __init__(self, tags: Sequence[Tag]) -> None:
        self._tags = tags
        self._macros = {token_at(tag.code, 0).text for tag in tags if tag.verb == "macro"}
        self._macros |= {"caller" for tag in tags if tag.verb == "call"}
        self._macros |= {"loop" for tag in tags if _is_recursive(tag)}
        uses = [
            (token.text, token_at(code, position + 1))
            for tag in tags
            for code in runs(tag.code)
            for position, token in enumerate(code)
            if token.kind == "name"
        ]
        self._has_rest = any(name in ("varargs", "kwargs") for name, _ in uses)
        # Once a macro is passed around as a value, any call may be a call of it.
        self._are_passed = any(
            name in self._macros and after.text != "(" and after.kind != "field" for name, after in uses
        )
        self._is_range_passed = any(name == "range" and after.text != "(" for name, after in uses)
        self._arguments: dict[str, Held] = defaultdict(Held)
        self._known: dict[_Scope, dict[str, Held]] = {}

    def run(self) -> int | None:
        """The offset of a place where a value was larger than in the last pass, if that can matter."""
        self._earlier, self._known = self._known, defaultdict(dict)
        self._scopes = [_Scope(-1, "")]
        self._growing: int | None = None
        opened: list[bool] = []
        for tag in self._tags:
            if tag.verb in ("for", "macro", "call"):
                opened.append(tag.verb != "for" or _is_recursive(tag))
            elif tag.verb in ("endfor", "endmacro", "endcall") and opened and opened.pop():
                self._scopes.pop()
            self._follow(tag)
        changed = (scope.start for scope, names in self._known.items() if names != self._earlier.get(scope))
        if self._growing is None and self._macros and (start := max(changed, default=None)) is not None:
            return max(start, 0)
        return self._growing

    def _follow(self, tag: Tag) -> None:
        code = tag.code
        if tag.verb == "set":
            self._assign(code, "=")
        elif tag.verb == "with":
            for assignment in split(code):
                self._assign(assignment, "=")
        elif tag.verb == "for":
            if _is_recursive(tag):
                self._enter(tag, "loop", split(code, ("in",))[0], ("loop",))
            self._assign(code, "in", ("loop",))
        elif tag.verb == "macro":
            self._enter(tag, token_at(code, 0).text, token_at(code, 1).inner, ("varargs", "kwargs"))
        elif tag.verb == "call":
            has_parameters = token_at(code, 0).kind == "brackets"
            self._value(code[has_parameters:])
            self._enter(tag, "caller", code[0].inner if has_parameters else (), ("varargs", "kwargs"))
        else:
            self._value(code)

    def _enter(self, tag: Tag, name: str, parameters: Sequence[Token], implicit: Sequence[str]) -> None:
        self._scopes.append(_Scope(tag.start, tag.verb))
        if len(self._scopes) > MAX_NESTING + 1:
            raise Runaway(tag.start, f"Macros may be nested {MAX_NESTING} deep.")
        passed = self._arguments[name] | self._arguments[_ANY_MACRO]
        for parameter in split(parameters):
            self._bind(split(parameter, ("=",))[0], passed, implicit)
            if any(token.is_sign("=") for token in parameter):
                self._assign(parameter, "=")

    def _assign(self, code: Sequence[Token], sign: str, implicit: Sequence[str] = ()) -> None:
        if not code:
            return
        at = next((position for position, token in enumerate(code) if token.is_sign(sign)), None)
        if at is None:  # It captures a block, perhaps through filters.
            at = next((position for position, token in enumerate(code) if token.kind == "filter"), len(code))
            held = self._value(code[at:]) | Held([_UNNAMED])
        else:
            held = self._value(code[at + 1 :])
        self._bind(code[:at] or code[:1], _named(held, code[0].start), implicit)

    def _bind(self, targets: Sequence[Token], held: Held, implicit: Sequence[str]) -> None:
        tokens = [token for code in runs(targets) for token in code]
        for token in tokens:
            if token.is_sign(*KEYWORDS):
                raise Runaway(token.start, f"'{token.text}' cannot be the name of a variable.")
        known = self._known[self._scopes[-1]]
        for name in (*implicit, *(token.text for token in tokens if token.kind == "name")):
            known[name] = held | known[name] if name in known else held

    def _lookup(self, name: str) -> Held:
        """A macro sees what is set after it, and a recursive loop what it set on the way down."""
        found = [Held([_GIVEN])] if name in _CONTEXT else []
        is_later = False
        for scope in reversed(self._scopes):
            views = (self._known, self._earlier) if is_later or scope.verb == "for" else (self._known,)
            found += [view[scope][name] for view in views if name in view.get(scope, ())]
            is_later |= scope.verb == "macro"
        return _largest(found)

    def _value(self, code: Sequence[Token]) -> Held:
        entries = self._entries(code)
        return entries[0] if len(entries) == 1 else self._gathered(entries, code[0].start)

    def _entries(self, code: Sequence[Token]) -> list[Held]:
        return [
            _largest(self._term(term) for term in _terms(entry) if term) for entry in split(code, (",", ":"))
        ]

    def _gathered(self, entries: list[Held], offset: int) -> Held:
        return _checked(_together([*entries, Held({_PARTS: len(entries)})]), offset)

    def _term(self, code: Sequence[Token]) -> Held:
        values = [
            self._lookup(token.text) if token.kind == "name" else self._brackets(code, position)
            for position, token in enumerate(code)
            if token.kind in ("name", "brackets")
        ]
        signs = {token.text for token in code if token.kind == "sign"}
        filters = [token.text for token in code if token.kind == "filter"]
        filters += [name for position in range(len(code)) if (name := _mapped(code, position))]
        is_joining = bool(_JOINING & {*filters})
        # A product is a number or new text, as its factors are guarded. A leading `*` spreads a list.
        is_product = any(before.ends_value and token.is_sign("*", "/") for before, token in pairwise(code))
        if ("~" in signs or is_product) and signs.isdisjoint({"+", *KEYWORDS}) and not is_joining:
            return Held([_UNNAMED])
        held = _together(values) if "+" in signs or is_joining else _largest(values)
        held[_PARTS] += sum(name in _NESTING for name in filters)
        held[_UNNAMED] += bool(signs & {"+", "*", "~"} or {*filters} - _CHOOSING)
        return _checked(+held, code[0].start)

    def _brackets(self, code: Sequence[Token], position: int) -> Held:
        token, before = code[position], token_at(code, position - 1)
        entries = self._entries(token.inner)
        if not before.ends_value:
            is_grouping = token.text == "(" and len(entries) == 1
            return entries[0] if is_grouping else self._gathered(entries, token.start)
        if token.text != "(":  # An index, or what a test compares with.
            self._gathered(entries, token.start)
            return Held()
        if before[:2] == ("filter", "format"):
            uses = len(_NAMED_FIELD.findall(written_pattern(code, position - 1) or ""))
            _checked(_together([_named(_largest(entries), token.start)] * uses), token.start)
        if before.kind == "filter" and before.text not in _JOINING:
            return _largest(entries)
        return self._call(before, entries, token.start)

    def _call(self, callee: Token, arguments: list[Held], offset: int) -> Held:
        name = callee.text if callee.kind == "name" else ""
        if self._are_passed or name in self._macros:
            passed = _named(
                self._gathered(arguments, offset) if self._has_rest else _largest(arguments), offset
            )
            key = _ANY_MACRO if self._are_passed else name
            if not passed <= self._arguments[key]:
                self._arguments[key] = _checked(self._arguments[key] | passed, offset)
                self._growing = offset
        if name in self._macros - {"dict", "cycler", "range"} and not self._are_passed:
            return Held([_UNNAMED])
        is_passed = self._are_passed or self._is_range_passed
        if callee.kind == "field" and callee.text in _CHOOSING_METHODS and not is_passed:
            return self._gathered(arguments, offset)
        # A range costs next to no fuel, and written out is as large as several events.
        is_range = name == "range" or self._is_range_passed
        return self._gathered([*arguments, Held({_UNNAMED: 1, _GIVEN: 10 * is_range})], offset)


def _terms(code: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Where a value or a test's argument is due, the engine reads a keyword as a variable."""
    start = 0
    for position, token in enumerate(code):
        is_after_test = token_at(code, position - 2).is_sign("is", "not")
        if token.is_sign(*_BETWEEN_VALUES) and token_at(code, position - 1).ends_value and not is_after_test:
            yield code[start:position]
            start = position + 1
    yield code[start:]


def _is_recursive(tag: Tag) -> bool:
    return tag.verb == "for" and token_at(tag.code, len(tag.code) - 1).text == "recursive"


def _mapped(code: Sequence[Token], position: int) -> str:
    """The filter that a `map` at this position applies."""
    if code[position][:2] != ("filter", "map"):
        return ""
    return token_at(token_at(code, position + 1).inner, 0).text.strip("'\"")
