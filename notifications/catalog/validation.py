"""Everything that is checked before a type is published. It needs no database."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from itertools import islice
from time import thread_time
from typing import Any

from notifications.catalog.kinds import Kind
from notifications.catalog.lint import template_faults
from notifications.catalog.models import RESERVED_PREFIX
from notifications.catalog.outline import Knowledge, Outline
from notifications.catalog.previews import example_fact, previews, sample_reader
from notifications.catalog.rules import rule_faults
from notifications.catalog.sandbox import RenderError
from notifications.catalog.schemas import schema_fault
from notifications.core.errors import Invalid, InvalidFields, Refusal
from notifications.core.fields import JsonObject, parse

MAX_DOCUMENT_BYTES = 1024 * 1024
MAX_FAULTS = 50
MAX_CHECK_SECONDS = 20

_KEYWORDS = (
    "additionalItems additionalProperties allOf anyOf const contains default definitions dependencies "
    "dependentRequired dependentSchemas deprecated description else enum example examples exclusiveMaximum "
    "exclusiveMinimum format if items maxContains maxItems maxLength maxProperties maximum minContains "
    "minItems minLength minProperties minimum multipleOf not oneOf pattern patternProperties prefixItems "
    "properties propertyNames readOnly required then title type unevaluatedItems unevaluatedProperties "
    "uniqueItems writeOnly contentEncoding contentMediaType contentSchema id nullable"
)


class TemplateFault(Invalid):
    """`line` counts within the template."""

    def __init__(self, error: RenderError, circumstance: str = "") -> None:
        self.line = error.line
        self.problem = (
            error.problem.removesuffix(".") + f": {error.detail}." if error.detail else error.problem
        )
        self.problem += circumstance
        super().__init__(f"Line {self.line}: {self.problem}", field=error.key, code="template")


def checked(document: Any) -> Kind:
    """The compiled draft, or `InvalidFields` naming each fault."""
    parse(JsonObject(allow_nul=True, max_bytes=MAX_DOCUMENT_BYTES), document)
    kind = Kind(document)
    if faults := list(islice(_faults(kind, _stopwatch()), MAX_FAULTS)):
        raise InvalidFields(faults)
    return kind


def _stopwatch() -> Callable[[], None]:
    """Each step is bounded, but a type has templates times locales times examples of them."""
    limit = thread_time() + MAX_CHECK_SECONDS

    def check_time() -> None:
        if thread_time() > limit:
            problem = (
                f"Checking takes over {MAX_CHECK_SECONDS} seconds. Give fewer examples or simpler templates."
            )
            raise InvalidFields([Invalid(problem, field="content", code="too_large")])

    return check_time


def _faults(kind: Kind, check_time: Callable[[], None]) -> Iterator[Refusal]:
    if kind.spec.key.startswith(RESERVED_PREFIX):
        yield Invalid(f"Keys that start with '{RESERVED_PREFIX}' are reserved.", field="key")
    schema, examples = kind.values.get("schema", {}), kind.values.get("examples", [])
    schema_faults = list(islice(_schema_faults(schema), MAX_FAULTS))
    data, actor = Outline(), Outline.of("id", "name", knowledge=Knowledge.HINTS)
    if not schema_faults:
        data.learn_schema(schema)
    for example in examples:
        data.learn_example(example.get("data"))
        actor.learn_example(example.get("actor"), Knowledge.HINTS)
    faults = [*schema_faults, *rule_faults(kind, data)]
    yield from faults
    for template in kind.wording.templates():
        for error in template_faults(template, data, actor, check_time):
            faults.append(TemplateFault(error))
            yield faults[-1]
    for position, example in enumerate(() if schema_faults else examples):
        check_time()
        try:
            kind.check_data(example.get("data", {}))
        except Invalid as refusal:
            faults += (misfits := [_under(f"examples[{position}]", fault) for fault in refusal.faults])
            yield from misfits
    if not faults:
        yield from _trial_faults(kind, examples, check_time)


def _under(place: str, fault: Refusal) -> Invalid:
    return Invalid(fault.detail, field=f"{place}.{fault.field}", code=fault.code)


def _schema_faults(schema: dict[str, Any]) -> Iterator[Invalid]:
    if fault := schema_fault(schema):
        yield fault
        return
    if "object" not in schema.get("type", "object"):
        yield Invalid("An event's data is always an object.", field="schema.type")
    yield from _unknown_keywords(schema, "schema")


def _unknown_keywords(schema: Any, place: str) -> Iterator[Invalid]:
    """JSON Schema ignores what it does not know, so a misspelt `required` would check nothing."""
    if not isinstance(schema, dict):
        return
    keywords = _KEYWORDS.split()
    for name, inner in schema.items():
        if name not in keywords and not name.startswith(("$", "x-")):
            nearest = get_close_matches(name[:100], keywords, n=1, cutoff=0.75)
            hint = f"Did you mean '{nearest[0]}'?" if nearest else "Fields go under 'properties'."
            yield Invalid(f"Unknown JSON Schema keyword. {hint}", field=f"{place}.{name[:100]}")
        elif name in ("properties", "$defs") and isinstance(inner, dict):
            for field, rules in inner.items():
                yield from _unknown_keywords(rules, f"{place}.{name}.{field}")
        elif name == "items":
            yield from _unknown_keywords(inner, f"{place}.items")


def _trial_faults(
    kind: Kind, examples: list[dict[str, Any]], check_time: Callable[[], None]
) -> Iterator[Invalid]:
    """Renders each example, also for a reader without a name: an event can create one from an id alone."""
    failed = set()
    for position, example in enumerate(examples):
        fact = example_fact(kind, example)
        for locale in kind.wording.locales:
            named = sample_reader(locale)
            for reader, note in (
                (named, ""),
                (named._replace(name=None), ", for a recipient without a name"),
            ):
                try:
                    for _ in previews(kind, fact, reader):
                        check_time()
                except RenderError as error:
                    check_time()
                    if error.key not in failed:
                        failed.add(error.key)
                        yield TemplateFault(error, f" (With examples[{position}]{note}.)")
