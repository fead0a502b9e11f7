"""The code in a template's tags, as tokens. MiniJinja keeps its own syntax tree to itself."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

# The compiler recurses along a chain of operators or of `elif`.
MAX_TAG_LENGTH = 2000
MAX_STATEMENTS = 1000
MAX_NESTING = 50

STRING = r""""(?:[^"\\]|\\.?)*+(?:"|\Z)|'(?:[^'\\]|\\.?)*+(?:'|\Z)"""  # Or unclosed: never scanned twice.
KEYWORDS = frozenset({"and", "or", "not", "in", "is", "if", "else"})

_TAG = re.compile(
    r"\{#.*?(?:#\}|\Z)|\{%[-+]?\s*raw\s*[-+]?%\}.*?(?:\{%[-+]?\s*endraw\s*[-+]?%\}|\Z)"
    rf"|\{{(?P<opener>[{{%])(?P<code>(?:{STRING}|(?![}}%]\}}).)*+)",
    re.DOTALL,
)
_WORD = r"(?:\w|[^\s\x00-\x7f])++"
_TOKEN = re.compile(
    rf"(?P<literal>{STRING}|[0-9]\w*(?:\.[0-9]\w*)?|(?:[tT]rue|[fF]alse|[nN]one)(?!{_WORD}))"
    rf"|(?P<name>{_WORD})|\.\s*(?P<field>{_WORD})|\|\s*(?P<filter>{_WORD})"
    r"|(?P<brackets>[(\[{])|(?P<closer>[)\]}])|(?P<sign>\*\*|[=!<>]=|\S)",
    re.DOTALL,
)


class Runaway(Exception):
    def __init__(self, offset: int, problem: str) -> None:
        self.offset = offset
        self.problem = problem


class Token(NamedTuple):
    """`kind` is a group of `_TOKEN`, and a keyword is a sign. Brackets hold the tokens between them."""

    kind: str
    text: str
    start: int
    end: int
    inner: Sequence["Token"] = ()

    @property
    def ends_value(self) -> bool:
        return self.kind != "sign"

    def is_sign(self, *signs: str) -> bool:
        return self.kind == "sign" and self.text in signs


NOTHING = Token("sign", "", 0, 0)


class Tag(NamedTuple):
    """`verb` is a statement's first word, and empty for a tag that prints."""

    verb: str
    start: int
    code: Sequence[Token]


def find_tags(source: str) -> list[re.Match[str]]:
    return [tag for tag in _TAG.finditer(source) if tag["opener"]]


def read_tags(source: str) -> list[Tag]:
    """Raises `Runaway`."""
    tags = find_tags(source)
    if sum(tag["opener"] == "%" for tag in tags) > MAX_STATEMENTS:
        raise Runaway(0, f"At most {MAX_STATEMENTS:,} statements are allowed.")
    return [_read(tag) for tag in tags]


def _read(tag: re.Match[str]) -> Tag:
    if len(tag["code"]) > MAX_TAG_LENGTH:
        raise Runaway(tag.start(), f"This tag is not closed within {MAX_TAG_LENGTH:,} characters.")
    start, end = tag.span("code")
    levels: list[list[Token]] = [[]]
    for match in _TOKEN.finditer(tag.string, start + tag["code"].startswith(("-", "+")), end):
        kind = str(match.lastgroup)
        if kind == "closer" and len(levels) > 1:
            inner = levels.pop()
            levels[-1][-1] = levels[-1][-1]._replace(end=match.end(), inner=inner)
            continue
        is_sign = kind == "closer" or match[0] in KEYWORDS
        levels[-1].append(Token("sign" if is_sign else kind, match[kind], *match.span()))
        if kind == "brackets":
            levels.append([])
            if len(levels) > MAX_NESTING + 1:
                raise Runaway(tag.start(), f"Brackets may be nested {MAX_NESTING} deep.")
    # The engine would read on past two closing braces, through code that nothing here has measured.
    if any(level[-1].text == "{" for level in levels[:-1]):
        raise Runaway(tag.start(), "A '{' in this tag is not closed. Where two end together, write '} }'.")
    code = levels[0][:-1] if tag["code"].endswith(("-", "+")) else levels[0]
    if tag["opener"] == "{" or not code:
        return Tag("", tag.start(), code)
    verb, *code = code
    if verb.text == "filter" and code:
        code[0] = code[0]._replace(kind="filter")
    return Tag(verb.text, tag.start(), code)


def split(code: Sequence[Token], signs: Container[str] = (",",)) -> list[Sequence[Token]]:
    pieces: list[list[Token]] = [[]]
    for token in code:
        if token.kind == "sign" and token.text in signs:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return [*pieces]


def runs(code: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """The code itself, and what each pair of brackets in it holds."""
    yield code
    for token in code:
        if token.inner:
            yield from runs(token.inner)


def token_at(code: Sequence[Token], position: int) -> Token:
    return code[position] if 0 <= position < len(code) else NOTHING
