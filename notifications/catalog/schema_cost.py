"""Whether the validator can afford to say why data is wrong.

Its yes or no is cheap. Its list of faults follows every branch of every `anyOf` and is built whole, which
for a schema that refers to itself takes memory exponential in the depth of the data.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

MAX_VISITS = 100_000

_ON_ITSELF = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_ON_ITSELF_BY_NAME = ("dependentSchemas", "dependencies")
_ON_FIELDS = ("additionalProperties", "unevaluatedProperties", "propertyNames")
_ON_ITEMS = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def is_explainable(root: dict[str, Any], data: Any) -> bool:
    """Counts, generously, the pairs of a subschema and a value that the list of faults would visit."""
    visits = [(root, data)]
    for schema, value in visits:
        for visit in _next_visits(schema, value, root) if isinstance(schema, dict) else ():
            visits.append(visit)
            if len(visits) > MAX_VISITS:
                return False
    return True


def _next_visits(schema: dict[str, Any], value: Any, root: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    for keyword, inner in schema.items():
        if keyword in _REFERENCES:
            yield from ((target, value) for target in _targets(str(inner), root))
        elif keyword in _ON_ITSELF:
            yield from ((each, value) for each in _listed(inner))
        elif keyword in _ON_ITEMS and isinstance(value, list):
            yield from ((each, item) for each in _listed(inner) for item in value)
        elif not isinstance(value, dict) or not isinstance(inner, dict):
            continue
        elif keyword in _ON_ITSELF_BY_NAME:
            yield from ((each, value) for each in inner.values())
        elif keyword == "properties":
            yield from ((inner[name], value[name]) for name in inner.keys() & value.keys())
        elif keyword == "patternProperties":
            yield from ((each, field) for each in inner.values() for field in value.values())
        elif keyword in _ON_FIELDS:
            yield from ((inner, field) for field in value.values())


def _targets(reference: str, root: dict[str, Any]) -> Iterator[Any]:
    if reference == "#" or reference.startswith("#/"):
        with suppress(LookupError, TypeError, ValueError):
            target: Any = root
            for step in unquote(reference).split("/")[1:]:
                name = step.replace("~1", "/").replace("~0", "~")
                target = target[int(name) if isinstance(target, list) else name]
            return iter([target])
    return _named(root)


def _named(schema: Any) -> Iterator[Any]:
    """All that a reference by name could mean. Each other part yields None, so that the search counts too."""
    has_name = isinstance(schema, dict) and schema.keys() & {"$id", "id", "$anchor", "$dynamicAnchor"}
    yield schema if has_name else None
    for inner in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _named(inner)


def _listed(schemas: Any) -> list[Any]:
    return schemas if isinstance(schemas, list) else [schemas]
