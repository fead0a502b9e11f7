"""No type takes a process down, and the limits that see to it leave ordinary types alone."""

import json
import subprocess
import sys

import pytest

from notifications.catalog import publishing, validation
from notifications.catalog.kinds import Kind
from notifications.catalog.rendering import Composer, RenderError
from notifications.core.errors import Invalid
from notifications.core.vocabulary import Channel
from tests.catalog.runaways import SCHEMAS, TEMPLATES
from tests.catalog.samples import BRAND, document, fact, faults, kind, printed, reader, render
from tests.pipeline import run

# What depends on the data cannot be refused at publishing.
PUBLISHED = {"doubled text", "product", "format", "deep indent", "comparisons"}
PUBLISHED |= SCHEMAS.keys() - {"references", "patterns"}
TREE = [{"name": "a", "below": [{"name": "b"}]}]


def test_runaway_types_end_in_a_refusal_under_a_memory_cap():
    command = [sys.executable, "-m", "tests.catalog.runaways"]

    process = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)

    assert process.returncode == 0, process.stdout + process.stderr
    endings = [json.loads(line) for line in process.stdout.splitlines()]
    assert {name: ending for name, refusal, ending in endings if not refusal} == {
        name: "RenderError" if name in TEMPLATES else "Invalid" for name in PUBLISHED
    }
    assert len(endings) == len(TEMPLATES) + len(SCHEMAS)


def test_a_version_that_was_stored_before_a_limit_on_publishing_still_sends(product, smtp, monkeypatch):
    old = {
        "content": {"en": {"title": "{{ [1] | batch(data.n, data.text) | first | join }}"}},
        "schema": {"anyOf": [{"pattern": str(n)} for n in range(501)]},
    }
    assert faults(document(**old)).keys() == {"schema", "content.en.title"}
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "checked", Kind)
        product.define(**old)

    product.person()
    event = product.send(data={"n": 3, "text": "x"})
    run()

    assert (product.outcome(event)[0], product.titles()) == ("sent", ["1xx"])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "{% macro t(nodes, depth, path) %}{% for n in nodes | sort(attribute='name') %}"
            "{{ depth }}{{ path }}{{ t(n.below or [], depth + 1, path ~ n.name) }}{% endfor %}{% endmacro %}"
            "{{ t(data.tree, 0, '/') }}",
            "0/1/a",
        ),
        ("{% for n in data.tree recursive %}{{ n.name }}{{ loop(n.below or []) }}{% endfor %}", "ab"),
        (
            "{% macro row(cells) %}{{ ', '.join(cells) }}{% endmacro %}"
            "{% macro two(n) %}{{ row([n.name, n.name | upper]) }}{% endmacro %}{{ two(data.tree[0]) }}",
            "a, A",
        ),
        (
            "{% macro b() %}<{{ caller(2) if caller }}>{% endmacro %}"
            "{% call(n) b() %}{{ n * n }}{% endcall %}",
            "<4>",
        ),
        (
            "{% for k, v in {'a': {'b': 1} } | items recursive %}{{ k }}"
            "{{ loop(v | dictsort) if v is mapping }}{% endfor %}",
            "ab",
        ),
        ("{% set n = data.tree | first %}{{ [" + "n.name, " * 20 + "] | unique | join }}", "a"),
        ("{% set s = '' %}" + "{% set s = s + data.tree[0].name %}" * 20 + "{{ s | length }}", "20"),
        (
            "{{ data.n * -data.n * data.tree | length }} {{ '-' * data.n }} {{- data.n*4 -}} .",
            "-9 ---12.",
        ),
        ("{{ data.n * data.n if (data.n * 2) is even }} {{ range(*[1, data.n]) | list }}", "9 [1, 2]"),
        (
            "{% set net = data.n * 100 %}{% set tax = net * 0.25 %}{% set total = net + tax %}"
            "{% set tip = total / 5 %}{% set due = total + tip %}"
            "{{ [net, tax, total, tip, due] | map('int') | join(' ') }}",
            "300 75 375 75 450",
        ),
        ("{{ data.संख्या * data.संख्या }} {{ (data.n / 3) * 100 }}", "4 100.0"),
        (
            "{{ '%.1f' | format(data.n) }} {{ '%(n)s%(n)s' | format(n=data.n) }} "
            "{{ ('%' ~ 'd') | format(1) }}",
            "3.0 33 1",
        ),
        ("{{ [1, 2, 3] | batch(2, '') | last }} {{ [1, 2] | batch(data.n) | length }}", "[3, ''] 1"),
        ("{{ data.tree | map(attribute='x', default='?') | map('replace', '?', data.n ~ '') | join }}", "3"),
        ("{{ [1] | sum(start=2) }} {{ '/a/' | trim('/') }} {{ ' a '.strip() }}", "3 a a"),
        ("{{ {'n': [data.n]} | tojson(1) }}", '{\n "n": [\n  3\n ]\n}'),
        ("{% filter upper %}{{ 2 | plural('#', 'x' * 3000) | length }}x{% endfilter %}", "3000X"),
    ],
    ids=lambda text: text[:30],
)
def test_ordinary_templates_are_within_bounds(source, expected):
    assert printed(source, tree=TREE, n=3, संख्या=2) == expected


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{{ " + "(" * 51 + "1" + ")" * 51 + " }}", "50 deep"),
        ("{{ [" + "data, " * 201 + "] }}", "200 variables"),
        ("{% set a = data.a | upper %}\n{{ [" + "a, " * 9 + "] }}", "Line 2: This puts a computed variable"),
        ("{% macro f(a) %}{{ f(a + [1]) }}{% endmacro %}", "grows each time"),
        ("{{ data.a | map(data.b) }}", "name in quotes"),
        ("{{ data.a | slice(100, '') }}", "count below 100"),
        ("{{ data.a | sum(start=[]) }}", "is a number"),
        ("{{ data.a.strip(data.b) }}", "characters to remove"),
    ],
    ids=lambda text: text[:30],
)
def test_a_template_past_a_limit_is_refused_in_its_words(source, words):
    assert words in faults(document({"body": source}))["content.en.body"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{{ 'x' * 2000001 }}", "2,000,000 characters"),
        ("{{ ('x' * 1000001) | wordwrap }}", "'wordwrap'"),
        ("{{ data.list * 2 }}", "cannot be multiplied"),
    ],
)
def test_a_render_past_a_limit_says_which(source, words):
    with pytest.raises(RenderError, match=words):
        printed(source, list=[1])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"content": {f"en-{n:03}": {"title": "Hi"} for n in range(101)}}, "100 locales"),
        ({"examples": [{"data": {"a": "x" * 262_144}}]}, "256 KB"),
        ({"schema": json.loads('{"not":' * 32 + "{}" + "}" * 32)}, "32"),
        ({"schema": {"anyOf": [{"$ref": "#"}] * 1001}}, "2,000 references"),
        ({"schema": {"anyOf": [{"$anchor": f"a{n}"} for n in range(2001)]}}, "2,000 ids"),
        ({"schema": {"anyOf": [{"pattern": str(n)} for n in range(501)]}}, "500 different"),
        ({"schema": json.loads('{"unevaluatedProperties":false,"if":' * 25 + "{}" + "}" * 25)}, "intricate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_type_past_a_limit_is_refused_in_its_words(keys, words):
    assert words in str(faults(document(**keys)))


def test_a_batch_pays_once_for_a_failure_that_is_the_same_for_all():
    composer = Composer(kind({"body": "{{ 'x' * 2000001 }}"}), Channel.PUSH, fact(), BRAND)
    errors = []

    for name in ("Ada", "Bo"):
        with pytest.raises(RenderError) as error:
            composer.render(reader(name))
        errors.append(error.value)

    assert errors[0] is errors[1]


def test_checking_a_type_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(validation, "MAX_CHECK_SECONDS", -1)

    assert "fewer examples" in faults(document())["content"]


def test_a_large_schema_checks_and_explains_a_large_event():
    line = {"properties": {f"f{n}": {"type": "string", "pattern": "^[a-z]{1,50}$"} for n in range(100)}}
    wide = kind(
        schema={"properties": {"lines": {"items": {"$ref": "#/$defs/line"}}}, "$defs": {"line": line}}
    )
    lines = [{"f1": "abc", "f2": "def"} for _ in range(7000)]

    wide.check_data({"lines": lines})
    with pytest.raises(Invalid) as refusal:
        wide.check_data({"lines": [*lines, {"f1": 1}]})

    assert refusal.value.field == "data.lines[7000].f1"


def test_deeply_nested_lists_keep_their_words_in_the_text_part():
    deep = kind({"email": {"html": "<ul><li>a" * 100}})

    assert render(deep, event=fact()).text.count("a") == 100
