"""A type's JSON Schema: checking an event's data against it."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

import jsonschema_rs

from notifications.catalog.schema_cost import SchemaCost
from notifications.core.errors import Invalid, InvalidFields, Refusal

_PATTERN_BYTES = 100_000_000  # Compiled, shared out among a schema's patterns.


class Schema:
    """It fetches nothing, matches patterns in linear time and quotes no value."""

    def __init__(self, rules: dict[str, Any]) -> None:
        self._cost = SchemaCost(rules)
        self._validator = _compile(rules, dfa_size_limit=_pattern_share(self._cost) // 5)

    def check(self, data: dict[str, Any], secret: Collection[str]) -> None:
        if not self._cost.can_check(data):
            problem = (
                "Checking this against the type's schema takes too much work. Send less, or simplify it."
            )
            raise Invalid(problem, field="data", code="too_large")
        if self._validator.is_valid(data):
            return
        if not self._cost.can_explain(data):
            raise Invalid("This does not match the type's schema, in too many ways to list.", field="data")
        raise InvalidFields(
            [_fault(error, secret) for error in islice(self._validator.iter_errors(data), 20)]
        )


def schema_fault(rules: dict[str, Any]) -> Invalid | None:
    """Why it cannot be published."""
    cost = SchemaCost(rules)
    if cost.excess:
        return Invalid(cost.excess, field="schema", code="too_large")
    try:
        _compile(rules, size_limit=_pattern_share(cost))
    except jsonschema_rs.ValidationError as error:
        return _unusable(error)
    return None


def _pattern_share(cost: SchemaCost) -> int:
    return _PATTERN_BYTES // max(len(cost.patterns), 10)


def _compile(rules: dict[str, Any], **limits: Any) -> jsonschema_rs.Validator:
    patterns = jsonschema_rs.RegexOptions(**limits)
    return jsonschema_rs.validator_for(
        rules, offline=True, pattern_options=patterns, validate_formats=True, mask="The value"
    )


def _unusable(error: jsonschema_rs.ValidationError) -> Invalid:
    path = error.instance_path
    if path and path[-1] == "type":
        problem = "Expected array, boolean, integer, null, number, object or string."
    elif path and path[-1] == "pattern":
        problem = "Expected a regular expression without look-around, back-references or huge counts."
    else:
        problem = f"This is not a usable JSON Schema: {error.message[:300]}."
    return Invalid(problem, field=field_path("schema", path))


def _fault(error: jsonschema_rs.ValidationError, secret: Collection[str]) -> Refusal:
    path = error.instance_path
    if path and path[0] in secret:  # Even the keys inside it may be secret.
        return Invalid("This secret field does not match the type's schema.", field=f"data.{path[0]}")
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
        field = field_path("data", [*path, error.kind.property])
        return Invalid("This field is required.", field=field, code="required")
    return Invalid(f"{error.message[:300]}.", field=field_path("data", path))


def field_path(root: str, steps: Iterable[str | int]) -> str:
    return root + "".join(f"[{step}]" if isinstance(step, int) else f".{step[:255]}" for step in steps)
