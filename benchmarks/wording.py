"""The one message that both sides send: about 0.5 KB of text and 2 KB of HTML, with the name in it."""

from typing import Any

SENTENCE = "We have packed your order and handed it to the carrier, who expects to bring it by Thursday. "


def wording(name: str, number: str) -> dict[str, str]:
    """Given each side's way of writing the two variables."""
    link = f"https://shop.example/orders/{number}"
    paragraphs = f'<p style="margin:0 0 12px;font:16px Helvetica,Arial,sans-serif">{SENTENCE}</p>\n' * 12
    return {
        "subject": f"{name}, your order is on its way",
        "text": f"Hi {name},\n\n{SENTENCE * 4}\n\n{link}\n",
        "html": f'<html><body><h1>Hi {name},</h1>\n{paragraphs}<a href="{link}">Follow it</a></body></html>',
    }


def order_type(channels: dict[str, Any], **keys: Any) -> dict[str, Any]:
    words = wording("{{ recipient.name }}", "{{ recipient.id }}")
    content: dict[str, Any] = {"title": words["subject"], "body": SENTENCE}
    if "email" in channels:
        content["email"] = words
    return {"channels": channels, "content": {"en": content}} | keys
