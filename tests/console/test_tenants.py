from notifications.channels.models import ProviderAccount
from tests.console.support import Console
from tests.factories import TenantFactory
from tests.pipeline import Product, run
from tests.providers.servers import FcmServer, SmtpServer


def test_the_same_recipient_id_in_two_tenants_uses_only_the_senders_credentials_and_tokens(api, other_api):
    with (
        SmtpServer(security="starttls", password="first-password") as first_mail,
        SmtpServer(security="starttls", password="second-password") as second_mail,
        FcmServer() as first_push,
        FcmServer() as second_push,
    ):
        tenants = {
            "first": (Product(api), first_mail, first_push),
            "second": (Product(other_api), second_mail, second_push),
        }
        for name, (product, *servers) in tenants.items():
            product.define(channels=["inbox", "email", "push"])
            product.person(email=f"ada@{name}.example")
            product.api.post("recipients/ada/devices", {"platform": "fcm", "token": f"{name}-token"})
            for server in servers:
                product.provider(server)
        Product(api).send(id="alone", data={"text": "first"})
        run()
        assert second_mail.calls == second_push.calls == 0
        for name, (product, *_) in tenants.items():  # In one batch, under one event id.
            product.send(id="together", data={"text": name})
        run()
        for (name, (product, mail, push)), copies in zip(tenants.items(), (2, 1), strict=True):
            assert [copy.to for copy in mail.received] == [f"ada@{name}.example"] * copies
            assert [copy.to for copy in push.received] == [f"{name}-token"] * copies
            assert product.titles() == [name] * copies


def test_one_tenants_staff_cannot_list_open_or_delete_anothers_item(product, server, tenant):
    product.provider(server, "their-mail")
    stranger = Console(TenantFactory(), "operator")
    assert "their-mail" not in stranger.read("providers") + stranger.read("dashboard")
    stranger.get("provider", "their-mail", status=404)
    stranger.post("delete_provider", "their-mail", status=404)
    stranger.tenant = tenant
    stranger.post("delete_provider", "their-mail", status=404)
    assert ProviderAccount.objects.get(name="their-mail").deleted_at is None
