"""Email addresses and phone numbers, in the one form in which they are stored."""

from typing import Any
from zoneinfo import ZoneInfo

import phonenumbers
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from notifications.core.fields import Text, refuse


class EmailAddress(Text):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=320, **options)

    def to_internal_value(self, data: Any) -> str:
        address = super().to_internal_value(data).strip()
        try:
            validate_email(address)
        except ValidationError:
            refuse("This is not an email address.")
        if not address.isprintable():
            refuse("This is not an email address.")
        return address


class PhoneNumber(Text):
    """Stored as E.164. With `region`, national numbers are read as that country's."""

    def __init__(self, region: str | None = None, **options: Any) -> None:
        self.region = region
        super().__init__(max_length=50, **options)

    def to_internal_value(self, data: Any) -> str:
        return e164(super().to_internal_value(data), self.region) or refuse(
            "This is not a phone number with its country code, such as +12025550142."
        )


def e164(text: str, region: str | None = None) -> str | None:
    try:
        number = phonenumbers.parse(" ".join(text.split()), region)
    except phonenumbers.NumberParseException:
        return None
    if phonenumbers.is_possible_number_with_reason(number) != phonenumbers.ValidationResult.IS_POSSIBLE:
        return None
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def country_of(phone: str) -> str:
    number = phonenumbers.parse(phone)
    return phonenumbers.region_code_for_number(number) or phonenumbers.region_code_for_country_code(
        number.country_code or 0
    )


def zone_of(phone: str) -> ZoneInfo | None:
    """Where the number was issued, which is only a hint about where the person is."""
    from phonenumbers import timezone  # Megabytes of tables that most processes never need.

    name = timezone.time_zones_for_number(phonenumbers.parse(phone))[0]
    return None if name == timezone.UNKNOWN_TIMEZONE else ZoneInfo(name)
