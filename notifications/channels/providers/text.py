"""Cutting text to a provider's limits."""


def cut_bytes(text: str, limit: int) -> str:
    """The longest start of `text` that takes at most `limit` bytes of UTF-8."""
    return text.encode()[:limit].decode(errors="ignore")
