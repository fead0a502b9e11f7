"""A type's JSON Schema: checking an event's data against it."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

import jsonschema_rs

from notifications.catalog.schema_cost import is_explainable
from notifications.core.errors import Invalid, InvalidFields, Refusal


def compile_schema(schema: dict[str, Any], mask: str | None = "The value") -> jsonschema_rs.Validator:
    """It fetches nothing, matches patterns in linear time and quotes no value."""
    return jsonschema_rs.validator_for(
        schema, offline=True, pattern_options=jsonschema_rs.RegexOptions(), validate_formats=True, mask=mask
    )


def check_data(
    validator: jsonschema_rs.Validator, schema: dict[str, Any], data: dict[str, Any], secret: Collection[str]
) -> None:
    if validator.is_valid(data):
        return
    if not is_explainable(schema, data):
        raise Invalid("This does not match the type's schema, in too many ways to list.", field="data")
    raise InvalidFields([_fault(error, secret) for error in islice(validator.iter_errors(data), 20)])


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
