import pytest

from notifications.channels.models import ProviderAccount
from tests.delivery.support import PHONE
from tests.pipeline import Product, run
from tests.providers.servers import ApnsServer, FcmServer, SesServer, SmtpServer, TwilioServer


def test_credentials_are_encrypted_and_never_shown_again(api, account):
    server = account(SmtpServer(password="hunter2"))
    shown = [server.account, api.get("providers"), api.patch("providers/smtp", {"weight": 2})]
    assert "hunter2" not in str(shown)
    assert shown[2]["settings"]["username"] == "tidings"
    assert b"hunter2" not in bytes(ProviderAccount.objects.get().sealed_settings)
    assert api.post("providers/smtp/test", {"to": "ada@example.com"})["outcome"] == "accepted"


@pytest.mark.parametrize(
    ("kind", "to"),
    [(SesServer, "ada@example.com"), (TwilioServer, PHONE), (FcmServer, "t1"), (ApnsServer, "aa")],
)
def test_test_message_gives_the_providers_answer(api, account, kind, to):
    server = account(kind("credentials"))
    refused, accepted = (api.post(f"providers/{kind.adapter}/test", {"to": to}) for _ in range(2))
    assert (refused["outcome"], accepted["outcome"]) == ("credentials", "accepted")
    assert [(copy.to, copy.provider_id) for copy in server.received] == [
        (to, accepted["provider_message_id"])
    ]


def test_test_message_honours_the_suppression_list(api, account):
    server = account(SmtpServer())
    api.put("suppressions/email/ada@example.com", {})
    for to in ("ada@example.com", "nonsense"):
        api.post("providers/smtp/test", {"to": to}, status=422)
    assert server.calls == 0


@pytest.mark.parametrize("change", [{"host": "localhost"}, {"port": 1}, {"security": "starttls"}])
def test_stored_password_does_not_follow_the_account_elsewhere(api, account, change):
    account(SmtpServer(password="hunter2"))
    assert "settings.password" in str(api.patch("providers/smtp", {"settings": change}, status=422))
    api.patch("providers/smtp", {"settings": change | {"password": "hunter2"}})


def test_part_of_a_secret_does_not_take_the_rest_elsewhere(api, account):
    server, elsewhere = account(FcmServer()), "http://localhost:1"
    for change in (
        {"endpoint": elsewhere, "service_account": {}},
        {"service_account": {"token_uri": elsewhere}},
    ):
        assert "private_key" in str(api.patch("providers/fcm", {"settings": change}, status=422))
    api.patch("providers/fcm", {"settings": {"service_account": {"private_key_id": "2"}}})
    api.patch("providers/fcm", {"settings": server.settings | {"endpoint": elsewhere}})


@pytest.mark.parametrize(
    ("body", "status", "word"),
    [
        ({"adapter": "smpt"}, 422, "smtp"),
        ({"adapter": "smtp", "settings": {}}, 422, "settings.host"),
        ({"adapter": "webhook"}, 422, "no account"),
        ({"adapter": "ses", "settings": {"region": "eu-west-1"}}, 422, "its own credentials"),
        ({"adapter": "smtp", "settings": {"host": "127.0.0.1"}, "rate_limit": "nan"}, 422, "rate_limit"),
        ({"id": "smtp", "adapter": "smtp", "settings": {"host": "127.0.0.1"}}, 409, "already"),
    ],
)
def test_faulty_account_is_refused_by_name(api, account, body, status, word):
    account(SmtpServer())
    assert word in str(api.post("providers", {"id": "new"} | body, status=status))


def test_in_production_a_tenants_account_cannot_reach_a_private_address(api, account, settings):
    server = account(SmtpServer())
    settings.TIDINGS_DEVELOPMENT, settings.TIDINGS_WEBHOOK_ALLOW = False, []
    api.post("providers", {"id": "new", "adapter": "smtp", "settings": server.settings}, status=422)
    assert api.post("providers/smtp/test", {"to": "ada@example.com"})["code"] == "forbidden_address"
    assert server.connections == 0


def test_own_account_replaces_the_deployments_for_that_tenant_until_it_is_deleted(
    product, other_api, account, smtp
):
    own, other = account(SmtpServer(), "own"), Product(other_api)
    for each, name in ((product, "ada"), (other, "bo")):
        each.define()
        each.send([each.person(name)])
    run()
    other_api.delete("providers/own", status=404)
    product.api.delete("providers/own")
    product.send()
    run()
    assert [mail.to for mail in own.received] == ["ada@example.com"]
    assert [mail.to for mail in smtp.received] == ["bo@example.com", "ada@example.com"]
