from io import BytesIO

from babel.messages.mofile import read_mo
from babel.messages.pofile import read_po
from django.conf import settings


def assert_translated(domain, language, used):
    """The .po file translates just the phrases `used`, as Babel extracts them, and the .mo file agrees."""
    folder = settings.BASE_DIR / "locale" / language / "LC_MESSAGES"
    written = read_po(BytesIO((folder / f"{domain}.po").read_bytes()))
    compiled = read_mo(BytesIO((folder / f"{domain}.mo").read_bytes()))
    assert _table(written).keys() == {_forms(phrase)[:2] for phrase in used}
    assert all(all(strings) for strings in _table(written).values())
    assert _table(written) == _table(compiled)
    assert list(written.check()) == []


def _forms(text):
    return (text,) if isinstance(text, str) else tuple(text)


def _table(catalog):
    return {_forms(message.id): _forms(message.string) for message in catalog if message.id}
