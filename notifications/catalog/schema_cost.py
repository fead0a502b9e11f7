"""Whether the validator can afford to check some data, and to say why it is wrong.

Its yes or no follows a reference once for each value, so it takes at most all the rules times all the data.
Its list of faults follows every branch of every `anyOf` and is built whole, each fault with a copy of the
value and of the rule.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product, repeat
from typing import Any
from urllib.parse import unquote

import orjson

from notifications.core.fields import MAX_DATA_BYTES

MAX_REFERENCES = 2000  # The validator recurses through them, at each level of the data.
MAX_PATTERNS = 500
MAX_WEIGHT = 500_000
MAX_WORK = 50_000_000  # In simple rules applied to small values: under a second.
MAX_VISITS = 400_000
MAX_FAULT_BYTES = 10_000_000

_REFERENCE_WEIGHT = 50  # The validator remembers its outcome for each value.
_ON_ITSELF = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_ON_ITSELF_BY_NAME = ("dependentSchemas", "dependencies")
_ON_FIELDS = ("additionalProperties", "unevaluatedProperties")
_ON_ITEMS = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_UNEVALUATED = {"unevaluatedProperties", "unevaluatedItems"}
_NOTES = {"title", "description", "default", "examples", "example", "$comment"}
_NAMING = ("$id", "id", "$anchor", "$dynamicAnchor")
_APPLYING = {*_ON_ITSELF, *_ON_ITSELF_BY_NAME, *_ON_FIELDS, *_ON_ITEMS, *_REFERENCES}
_APPLYING |= {"properties", "patternProperties", "propertyNames"}
_READING = {"const", "contentEncoding", "contentMediaType", "format", "maxLength", "minLength", "uniqueItems"}
_SILENT = {*_NOTES, *_NAMING, *_REFERENCES, "$defs", "$schema", "allOf", "items", "properties", "required"}
_QUOTED = ("const", "enum", "not", "pattern", "required")
_PATTERN_PIECE = re.compile(r"\\.|\[(?:\\.|[^\\\]]){0,200}+\]|\{\s*(?:\d*\s*,\s*)?(\d+)[\s,]*\}|.", re.DOTALL)

# A subschema, a value, what tells that value's place from any other, and the length of the path to it.
Visit = tuple[Any, Any, Any, int]


class SchemaCost:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root = root
        self.patterns: set[str] = set()
        self._references = 0
        self._named: list[Any] = []
        self._own: dict[int, tuple[int, int]] = {}
        self._targets: dict[str, list[Any]] = {}
        self._weight = self._weigh(root, 1)

    @property
    def excess(self) -> str | None:
        """Why it is too large even to compile."""
        if self._references > MAX_REFERENCES:
            return (
                f"At most {MAX_REFERENCES:,} references are allowed. "
                "Each counts again for every allOf, anyOf or the like around it."
            )
        if len(self._named) > MAX_REFERENCES:
            return f"At most {MAX_REFERENCES:,} ids and anchors are allowed."
        if len(self.patterns) > MAX_PATTERNS:
            return f"At most {MAX_PATTERNS} different patterns are allowed."
        if self._weight > MAX_WEIGHT:
            return "This is too intricate. Use smaller counts in patterns, or nest 'unevaluated' rules less."
        return None

    def can_check(self, data: dict[str, Any]) -> bool:
        """Only a large schema with large data needs a closer look than their product."""
        if self._weight * MAX_DATA_BYTES <= MAX_WORK or self._weight * _size(data) <= MAX_WORK:
            return True
        work = 0
        for count, (schema, value, _, _) in enumerate(self._visits(data, remembers=True)):
            fixed, each_byte = self._own.get(id(schema), (1, 0))
            work += fixed + (each_byte and each_byte * _size(value))
            if work > MAX_WORK or count > MAX_VISITS:
                return False
        return True

    def can_explain(self, data: dict[str, Any]) -> bool:
        """Counts, generously, as if every rule failed."""
        total = 0
        for schema, value, _, path in self._visits(data, remembers=False):
            quoted = schema.keys() & _QUOTED if isinstance(schema, dict) else ()
            total += 50 + sum(_size(schema[name]) for name in quoted)
            if faults := _possible_faults(schema, value):
                encoded = orjson.dumps(value)  # In memory an object is far larger than its text.
                total += faults * (len(encoded) + 20 * encoded.count(b"{") + path + 50)
            if total > MAX_FAULT_BYTES:
                return False
        return True

    def _weigh(self, part: Any, depth: int) -> int:
        """Any object counts as a subschema, since a reference can make it one."""
        if isinstance(part, list):
            return sum(self._weigh(each, depth) for each in part)
        if not isinstance(part, dict):
            return int(isinstance(part, bool))
        references = sum(isinstance(part.get(name), str) for name in _REFERENCES)
        self._references += references * depth
        if any(isinstance(part.get(name), str) for name in _NAMING):
            self._named.append(part)
        patterns = [part["pattern"]] if isinstance(part.get("pattern"), str) else []
        patterns += by_name if isinstance(by_name := part.get("patternProperties"), dict) else ()
        self.patterns.update(patterns)
        fixed = len(part.keys() - _NOTES) + references * _REFERENCE_WEIGHT + _comparisons(part)
        each_byte = sum(1 + _positions(each) // 4 for each in patterns) + 3 * len(part.keys() & _READING)
        self._own[id(part)] = fixed, each_byte
        inner = sum(
            self._weigh(
                each, 1 if name in ("properties", "$defs", "definitions") else depth + (name in _APPLYING)
            )
            for name, each in part.items()
        )
        return fixed + each_byte + inner * _rounds(part)

    def _visits(self, data: Any, *, remembers: bool) -> Iterator[Visit]:
        followed: set[tuple[str, Any]] = set()
        pending: list[Iterable[Visit]] = [[(self._root, data, None, 0)]]
        while pending:
            for visit in pending.pop():
                yield visit
                schema, value, place, path = visit
                for keyword in schema.keys() & _APPLYING if isinstance(schema, dict) else ():
                    if keyword not in _REFERENCES:
                        pending += [_applied(keyword, visit) for _ in range(_rounds(schema))]
                    elif isinstance(schema[keyword], str) and (schema[keyword], place) not in followed:
                        followed.update([(schema[keyword], place)] if remembers else ())
                        pending.append(
                            zip(
                                self._resolve(schema[keyword]),
                                *map(repeat, (value, place, path)),
                                strict=False,
                            )
                        )

    def _resolve(self, reference: str) -> list[Any]:
        """All that it could mean, whichever part of the schema it is read against."""
        if reference not in self._targets:
            fragment = unquote(reference.partition("#")[2])
            if fragment and not fragment.startswith("/"):
                names = (fragment, f"#{fragment}")
                found = [part for part in self._named if any(part.get(key) in names for key in _NAMING)]
            else:
                bases = [self._root, *(part for part in self._named if part.keys() & {"$id", "id"})]
                found = [_pointed_at(fragment, base) for base in bases]
            self._targets[reference] = list({id(part): part for part in found if part is not None}.values())
        return self._targets[reference]


def _pointed_at(pointer: str, part: Any) -> Any:
    with suppress(LookupError, TypeError, ValueError):
        for step in pointer.split("/")[1:]:
            name = step.replace("~1", "/").replace("~0", "~")
            part = part[int(name) if isinstance(part, list) else name]
        return part
    return None


def _applied(keyword: str, visit: Visit) -> Iterator[Visit]:
    schema, value, place, path = visit
    inner = schema[keyword]
    by_name = inner if isinstance(inner, dict) else {}
    pairs: Iterable[tuple[Any, Any]] = ()
    if keyword in _ON_ITSELF or keyword in _ON_ITSELF_BY_NAME:
        for each in _listed(inner) if keyword in _ON_ITSELF else by_name.values():
            yield each, value, place, path
    elif isinstance(value, list) and keyword in _ON_ITEMS:
        positions = range(len(value))
        pairs = zip(inner if isinstance(inner, list) else repeat(inner), positions, strict=False)
    elif not isinstance(value, dict):
        return
    elif keyword == "propertyNames":
        yield from ((inner, name, (id(value), name, keyword), path) for name in value)
    elif keyword == "properties":
        pairs = ((by_name[name], name) for name in by_name.keys() & value.keys())
    elif keyword == "patternProperties":
        pairs = product(by_name.values(), value)
    elif keyword in _ON_FIELDS:
        pairs = product([inner], value)
    for each, step in pairs:
        yield each, value[step], (id(value), step), path + len(str(step))


def _rounds(schema: dict[str, Any]) -> int:
    """To learn what is left unevaluated, the validator goes through the other rules again."""
    return 1 if schema.keys().isdisjoint(_UNEVALUATED) else 2


def _comparisons(schema: dict[str, Any]) -> int:
    """What the rules cost whatever the value's size. Only an `enum` of strings or of integers is hashed."""
    options = _listed(schema.get("enum"))
    kinds = {type(option) for option in options}
    is_hashed = kinds <= {str, type(None)} or kinds == {int}
    listed = (0 if is_hashed else _size(options)) + len(_listed(schema.get("required", [])))
    return listed + _dependencies(schema) + 100 * ("multipleOf" in schema)


def _dependencies(schema: dict[str, Any]) -> int:
    return sum(_size(schema[name]) for name in ("dependentRequired", *_ON_ITSELF_BY_NAME) if name in schema)


def _positions(pattern: str) -> int:
    """Its length with counts written out. Matching can take that many steps for each character."""
    groups, last = [0], 0
    for piece in _PATTERN_PIECE.finditer(pattern):
        if piece[0] == "(":
            groups.append(0)
            continue
        if piece[1]:
            last *= max(int(piece[1][-9:]) - 1, 0)
        else:
            last = groups.pop() if piece[0] == ")" and len(groups) > 1 else 1
        groups[-1] += (last := min(last, 10 * MAX_WEIGHT))
    return sum(groups)


def _possible_faults(schema: Any, value: Any) -> int:
    if not isinstance(schema, dict):
        return schema is False
    required = _listed(schema.get("required", [])) if isinstance(value, dict) else ()
    missing = sum(isinstance(name, str) and name not in value for name in required)
    return len(schema.keys() - _SILENT) + missing + _dependencies(schema)


def _size(value: Any) -> int:
    return len(orjson.dumps(value))


def _listed(schemas: Any) -> list[Any]:
    return schemas if isinstance(schemas, list) else [schemas]
