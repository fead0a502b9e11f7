"""Run as a process with capped memory. Prints how each runaway type ends, when published or else used."""

import json
import resource

import django

LONG = {"text": "a" * 100_000, "list": [0] * 30_000, "rows": [{"n": n} for n in range(5000)], "n": 20_000}
HUGE = "{% set a = 'x' * 9000000 %}"

TEMPLATES = {
    "macro": "{% macro f(a, n) %}{{ f([a, a], n - 1) if n else a }}{% endmacro %}{{ f(1, 40) }}",
    "macro as a value": "{% macro f(g, a) %}{{ g(g, [a, a]) }}{{ a }}{% endmacro %}{{ f(f, 1) }}",
    "caller": "{% macro f(a) %}{{ caller([a, a, a]) }}{% endmacro %}"
    + HUGE
    + "{% call(b) f(a) %}{{ [b, b, b] }}{% endcall %}",
    "closure": "{% macro f() %}{{ [b, b, b] }}{% endmacro %}" + HUGE + "{% set b = [a, a, a] %}{{ f() }}",
    "loop": "{% for a in [1] recursive %}{{ loop([[a, a]]) if loop.depth < 40 else a }}{% endfor %}",
    "loop's own variable": "{% set b = 1 %}{% for a in [1] recursive %}{% set b = [b, b] %}"
    "{{ loop([1]) if loop.depth < 40 else b }}{% endfor %}",
    "block": "{% set b = 1 %}{% block a %}{% set b = [b, b] %}{{ b }}{{ self.a() }}{% endblock %}",
    "doubled list": "{% set a = [1] %}" + "{% set a = a + a %}" * 40 + "{{ a }}",
    "behind a test": "{% set a = [1] %}" + "{% set a = a + 2 is odd | d(a, true) %}" * 40 + "{{ a }}",
    "doubled text": "{% set a = 'x' %}" + "{% set a = a ~ a %}" * 40,
    "copies": HUGE + "{{ [" + "a, " * 500 + "] }}",
    "product": "{% set a = [data.text] %}{{ data.n * a | list }}",
    "filler": "{{ [1] | batch(data.n, data.text) }}",
    "default": "{{ data.list | map(attribute='x', default=data.text) | list }}",
    "format": "{{ ('%(a)s' * data.n) | format(a=data.text) }}",
    "indent": "{{ data.rows | map('tojson', 99999999) | list }}",
    "deep indent": "{% set a = range(99999) %}" + "{% set a = [[[[[a]]]]] %}" * 390 + "{{ a | tojson(9) }}",
    "comparisons": "{{ data.rows | unique | list | length }}",
    "operators": "{{ 1" + "+1" * 50_000 + " }}",
}
ITSELF = {"$ref": "#"}
CHAIN = {str(n): {"not": {"not": {"$ref": f"#/$defs/{n + 1}"}}} for n in range(5000)}
SCHEMAS = {
    "branches": {"anyOf": [ITSELF, ITSELF], "required": ["absent"]},
    "references": {"$ref": "#/$defs/0", "$defs": CHAIN | {"5000": {"properties": {"a": ITSELF}}}},
    "rules": {"properties": {"list": {"items": {"allOf": [{"minimum": -n} for n in range(12_000)]}}}},
    "enum": {"properties": {"list": {"items": {"enum": list(range(1, 40_000))}}}},
    "required": {"properties": {"rows": {"items": {"required": [str(n) for n in range(30_000)]}}}},
    "copies of data": {"allOf": [{"type": "array"}] * 12_000},
    "pattern": {"properties": {"text": {"pattern": "[ab]*a[ab]{20000}c"}}},
    "patterns": {"properties": {str(n): {"pattern": rf"\p{{L}}{{150}}{n}"} for n in range(4000)}},
}


def main():
    django.setup()
    from notifications.catalog import meter
    from notifications.catalog.kinds import Kind
    from notifications.catalog.rendering import RenderError
    from notifications.catalog.validation import checked
    from notifications.core.errors import Invalid
    from tests.catalog.samples import document, fact, render

    def ending(step, *arguments):
        try:
            step(*arguments)
        except (Invalid, RenderError) as error:
            return type(error).__name__
        return None

    def use(stored):
        stored.check_data(LONG)
        render(stored, event=fact(**LONG))

    meter.MAX_SECONDS = 0.1
    resource.setrlimit(resource.RLIMIT_AS, (1500 << 20, 1500 << 20))
    documents = {name: document({"body": source}) for name, source in TEMPLATES.items()}
    documents |= {name: document(schema=schema) for name, schema in SCHEMAS.items()}
    for name, each in documents.items():
        refusal = ending(checked, each)
        print(json.dumps([name, refusal, refusal or ending(use, Kind(each))]), flush=True)


if __name__ == "__main__":
    main()
