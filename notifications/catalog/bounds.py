"""Refusing a template that would run away where MiniJinja counts no fuel, or overflow the process's stack."""

import re
from collections.abc import Iterable

# The compiler recurses along a chain of operators or of `elif`, and printing recurses into a value.
MAX_TAG_LENGTH = 2000
MAX_STATEMENTS = 1000
MAX_PARTS = 2000

_REFUSED = (
    (re.compile(r"(?<![\w\])])\[[^\[\]]*\]\s*\*|\*\s*\["), "A list cannot be multiplied."),
    (re.compile(r"\.\s*format\s*\("), "Use the filter 'format' or '~' instead of the method 'format'."),
    (
        re.compile(r"\btojson\s*\((?!\s*(?:indent\s*=\s*)?(?:\d|[tT]rue|[fF]alse)?\s*\))"),
        "The indent of 'tojson' is one digit.",
    ),
)
_JOINS = re.compile(r"[\[{(+,|]")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_ASSIGNMENT = re.compile(r"[-+]?\s*(?:set|with|for)\b(.*?)(?:=|\bin\b)(.*)", re.DOTALL)
_FURTHER_NAME = re.compile(r",\s*(\w+)\s*=")


def runaway(tags: Iterable[str]) -> tuple[int, str] | None:
    """Takes the code of each tag, without its strings. Gives the position of a faulty one, and its fault."""
    parts: dict[str, int] = {}
    for position, code in enumerate(tags):
        for pattern, problem in _REFUSED:
            if pattern.search(code):
                return position, problem
        # The engine would read on past these two braces, through code that nothing here has measured.
        if code.count("{") > code.count("}"):
            return position, "A '{' in this tag is not closed. Where two end together, write '} }'."
        assignment = _ASSIGNMENT.match(code)
        size = _parts(assignment[2] if assignment else code, parts)
        if size > MAX_PARTS:
            return position, f"This builds a value of more than {MAX_PARTS:,} parts out of earlier ones."
        for name in (*_NAME.findall(assignment[1]), *_FURTHER_NAME.findall(code)) if assignment else ():
            parts[name] = max(size, parts.get(name, 0))
    return None


def _parts(expression: str, known: dict[str, int]) -> int:
    """At most, with the template's own variables written out. `[a, a]` doubles `a` for almost no fuel."""
    used = [known.get(name, 0) for name in _NAME.findall(expression)]
    joins = len(_JOINS.findall(expression))
    return joins + sum(used) if joins else max(used, default=0)
