"""One compiled template, and the limits that it runs under."""

import re
from typing import Any

import minijinja

from notifications.catalog.bounds import GUARDS, GuardError, guarded
from notifications.catalog.filters import FILTERS, TESTS, FilterError
from notifications.catalog.meter import start_meter
from notifications.catalog.tags import Runaway
from notifications.catalog.values import Items, Record

FUEL = 200_000  # MiniJinja charges for instructions and for the bytes that they produce.
MAX_OUTPUT = 2_000_000  # Characters: room for 256 KB of data in which every one needs escaping.

# In HTML, this stands on both sides of each printed value; see `plaintext`. No template can contain it.
MARK = "\0"
_CAPTURES_OUTPUT = re.compile(r"\bend(?:set|filter|macro|call|autoescape|block)\b|\brecursive\b")
_NAMES_READER = re.compile(r"\brecipient\b")
_HAS_CODE = re.compile(r"\{[{%#]")
_PROBLEMS = {
    "OutOfFuel": "The template does too much work.",
    "SyntaxError": "The template has a syntax error.",
    "TemplateNotFound": "A template cannot include, import or extend another.",
    "UnknownFilter": "The template uses an unknown filter.",
    "UnknownMethod": "A method is unknown, or was called on a missing value.",
}


class RenderError(Exception):
    """Its message never quotes data. `detail` may, so it is only for a type's own examples."""

    def __init__(self, key: str, line: int, problem: str, detail: str | None = None) -> None:
        super().__init__(f"{key}, line {line}: {problem}")
        self.key = key
        self.line = line
        self.problem = problem
        self.detail = detail


def _printed(value: Any) -> Any:
    if type(value) is str:
        return NotImplemented
    is_empty = value is None or (isinstance(value, (list, Items, Record)) and not value)
    return "" if is_empty else NotImplemented


def _marked(value: Any) -> Any:
    if type(value) in (str, int):
        return "" if value == "" else f"{MARK}{str(value).replace(MARK, '')}{MARK}"
    if isinstance(value, str):  # Already HTML.
        markup = str(value).replace(MARK, "")
        return minijinja.safe(markup if "<" in markup or not markup else f"{MARK}{markup}{MARK}")
    return _printed(value)


def environment(*, html: bool = False, marked: bool = False) -> minijinja.Environment:
    engine = minijinja.Environment(
        debug=False,
        fuel=FUEL,
        undefined_behavior="chainable",
        filters=FILTERS,
        tests=TESTS | GUARDS,
        finalizer=_marked if marked else _printed,
        auto_escape_callback=lambda _name: html,
    )
    engine.remove_global("debug")
    engine.remove_global("namespace")  # One that holds itself overflows the engine's stack.
    return engine


class Template:
    """`key` is its place in the type, such as `content.en.email.html`. It compiles on first use."""

    __slots__ = ("_engine", "_is_constant", "is_html", "is_marked", "is_personal", "key", "source")

    def __init__(self, key: str, source: str) -> None:
        self.key = key
        self.source = source
        self.is_html = key.endswith("html")
        self.is_marked = self.is_html and not _CAPTURES_OUTPUT.search(source)
        self._is_constant = not _HAS_CODE.search(source)
        # The engine's own list of variables misses some, and a miss would send one reader's words to all.
        self.is_personal = not self._is_constant and bool(_NAMES_READER.search(source))
        self._engine: minijinja.Environment | None = None

    def compile(self) -> minijinja.Environment:
        engine = environment(html=self.is_html, marked=self.is_marked)
        try:
            engine.add_template("source", guarded(self.source))
        except Runaway as error:
            raise self.refusal(error) from None
        except minijinja.TemplateError as error:
            raise self._explain(error) from None
        self._engine = engine
        return engine

    def render(self, scope: dict[str, Any]) -> str:
        if self._is_constant:
            return self.source
        engine = self._engine or self.compile()
        meter = start_meter()
        try:
            output = engine.render_template("source", **scope)
        except BaseException as error:
            # A Rust panic arrives as a BaseException whose class cannot be imported.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            if not meter.is_exhausted:
                raise self._explain(error) from None
        if meter.is_exhausted:
            raise RenderError(self.key, 1, _PROBLEMS["OutOfFuel"])
        if len(output) > MAX_OUTPUT:
            raise RenderError(self.key, 1, f"The result is longer than {MAX_OUTPUT:,} characters.")
        return output

    def refusal(self, error: Runaway) -> RenderError:
        return RenderError(self.key, self.line_at(error.offset), error.problem)

    def line_at(self, offset: int) -> int:
        return self.source.count("\n", 0, offset) + 1

    def _explain(self, error: BaseException) -> RenderError:
        if isinstance(error, minijinja.TemplateError):
            problem = _PROBLEMS.get(error.kind, "A value is missing or of the wrong kind.")
            return RenderError(self.key, error.line or 1, problem, error.detail)
        # The engine gives no line for an error raised in Python: name the first use of the culprit.
        if isinstance(error, FilterError):
            culprit = re.search(rf"\|\s*{error}\b", self.source)
            problem = f"The filter '{error}' cannot use its value or arguments."
        elif isinstance(error, GuardError):
            culprit, problem = None, str(error)
        elif isinstance(error, AttributeError):
            culprit, problem = re.search(rf"\.{error.name}\s*\(", self.source), _PROBLEMS["UnknownMethod"]
        else:
            culprit, problem = None, "The template could not be rendered."
        return RenderError(self.key, self.line_at(culprit.start()) if culprit else 1, problem)
