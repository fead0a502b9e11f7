"""The API speaks JSON only."""

import json
from typing import Any, NoReturn

import orjson
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer

from notifications.core.errors import Invalid, Refusal
from notifications.core.fields import MAX_DEPTH


class JsonParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        # Not orjson, which would round a huge integer silently and fail a whole batch for half an emoji.
        try:
            return json.loads(stream.read(), parse_constant=_refuse_constant)
        except RecursionError:
            raise Invalid(f"At most {MAX_DEPTH} levels of nesting are allowed.", code="too_large") from None
        except ValueError as error:
            raise Refusal(f"The body is not valid JSON: {error}.", code="malformed_json") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


class JsonRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None
    ) -> bytes:
        return b"" if data is None else orjson.dumps(data, option=orjson.OPT_UTC_Z)


class AlwaysJson(BaseContentNegotiation):
    """Whatever the headers say: `curl -d` labels JSON as a form, and no cookie can authorise a request."""

    def select_parser(self, request: Any, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type
