import pytest

from notifications.channels.adapter import Outcome
from notifications.channels.messages import Attachment
from notifications.channels.providers.anymail.settings import PROVIDERS
from notifications.core.errors import Invalid
from tests.providers.servers import Behaviour, PostmarkServer, WebhookServer
from tests.providers.support import email, validated

FULL = email(
    subject="O'Neil & <Co>\r\nBcc: eve@example.com",
    to_name='Zoë "Z", <eve@example.com>',
    reply_to="Help <help@acme.example>",
    unsubscribe_url="https://tidings.example/u/token",
    attachments=(Attachment("receipt.pdf", "application/pdf", b"%PDF"),),
)


def test_every_part_of_the_email_reaches_the_provider(serve, connect):
    server = serve(PostmarkServer())
    assert connect(server).send(FULL).outcome is Outcome.ACCEPTED
    (copy,) = server.received
    assert (copy.to, copy.json["Subject"]) == ("ada@example.com", "O'Neil & <Co> Bcc: eve@example.com")
    assert (copy.json["TextBody"], copy.json["HtmlBody"]) == (FULL.text, FULL.html)
    assert "help@acme.example" in copy.json["ReplyTo"]
    assert {"Name": "List-Unsubscribe", "Value": "<https://tidings.example/u/token>"} in copy.json["Headers"]
    assert copy.json["Attachments"] == [
        {"Name": "receipt.pdf", "Content": "JVBERg==", "ContentType": "application/pdf"}
    ]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_provider_gets_one_request_for_a_full_email(serve, connect, provider):
    server = serve(WebhookServer(Behaviour.HANG_UP))
    server.adapter = "anymail"
    options = dict.fromkeys(PROVIDERS[provider].required + PROVIDERS[provider].optional, "fake")
    assert (
        connect(server, provider=provider, options=options, endpoint=server.url).send(FULL).outcome
        is Outcome.UNKNOWN
    )
    (copy,) = server.received
    assert b"tidings.example/u/token" in copy.body


@pytest.mark.parametrize(
    "options", [{}, {"server_token": "x", "idna_encoder": "os.getcwd"}, {"server_token": "x", "api_url": "x"}]
)
def test_only_the_providers_listed_options_are_taken(options):
    with pytest.raises(Invalid, match="postmark needs server_token"):
        validated("anymail", {"provider": "postmark", "options": options})
