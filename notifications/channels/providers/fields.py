"""Fields that the adapters' settings share."""

import re
import ssl
from typing import Any

from rest_framework import serializers

from notifications.channels.providers.wire import tls_context
from notifications.core.fields import Strict, Text, refuse

DEFAULT_TIMEOUT_SECONDS = 20


class Patterned(Text):
    def __init__(self, pattern: str, expected: str, **options: Any) -> None:
        self.pattern = pattern
        self.expected = expected
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> str:
        text = super().to_internal_value(data)
        return text if re.fullmatch(self.pattern, text) else refuse(f"Expected {self.expected}.")


class Certificates(Text):
    def to_internal_value(self, data: Any) -> str:
        text = super().to_internal_value(data)
        try:
            tls_context(text)
        except (ssl.SSLError, TypeError, ValueError):
            refuse("Expected the text of one or more PEM certificates.")
        return text


class ProviderSettings(Strict):
    # With the slowest look-up that a resolver allows (30 s), this stays within CALL_DEADLINE_SECONDS.
    timeout = serializers.FloatField(min_value=0.05, max_value=30, required=False)
    ca_certificate = Certificates(max_length=65536, required=False)
