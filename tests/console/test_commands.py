from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from notifications.audit.actions import ActorKind
from notifications.audit.models import ActionEntry
from notifications.tenants.models import Tenant
from tests.api_client import Api
from tests.console.support import all_rows


@pytest.fixture
def tidings(db):
    def run(line):
        out = StringIO()
        call_command(*line.split(), stdout=out)
        return out.getvalue().strip()

    return run


def test_a_new_tenant_prints_only_a_key_that_can_do_everything(tidings):
    key = tidings("tenant create acme")
    Api(key).patch("policy", {"name": "Acme"})
    assert not any(key in row for _, row in all_rows())
    tidings("tenant create trial --sandbox")
    assert tidings("tenant list").split() == ["acme", "trial", "sandbox"]
    assert Tenant.objects.get(slug="trial").sandbox


def test_a_key_has_only_its_scopes_and_stops_when_revoked(tidings):
    tidings("tenant create acme")
    key = tidings("key create --scopes read --name reports")
    Api(key).get("types")
    Api(key).patch("policy", {}, status=403)
    listed = tidings("key list")
    assert key not in listed
    prefix, scopes, _, name = listed.splitlines()[-1].split()
    assert (scopes, name) == ("read", "reports")
    tidings(f"key revoke {prefix}")
    Api(key).get("types", status=401)


def test_one_tenant_cannot_revoke_the_key_of_another(tidings):
    key, _ = tidings("tenant create acme"), tidings("tenant create beta")
    with pytest.raises(CommandError, match="has no key"):
        tidings(f"key revoke {key} --tenant beta")
    Api(key).get("types")


def test_staff_are_made_given_roles_and_relieved_of_them(tidings):
    tidings("tenant create acme")
    password = tidings("staff create sam --email sam@acme.example")
    assert tidings("staff grant sam support editor") == "sam in acme: editor, support."
    assert tidings("staff revoke sam editor") == "sam in acme: support."
    assert tidings("staff list").split() == ["USER", "ROLES", "sam", "support"]
    form = {"username": "sam", "password": password}
    assert (
        Client().post("/admin/login/?next=/admin/", form, follow=True).request["PATH_INFO"]
        == "/admin/t/acme/"
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tenant create acme", "already exists"),
        ("tenant create Acme/1", "lower-case"),
        ("key create", "--tenant: acme, beta"),
        ("key create --tenant acmee", "Did you mean 'acme'"),
        ("key create --tenant acme --scopes root", "send, read, catalog, admin"),
        ("staff grant zed support --tenant acme", "no user 'zed'"),
        ("staff grant zed king --tenant acme", "invalid choice"),
        ("staff create a/b", "valid username"),
    ],
)
def test_a_mistake_is_named(tidings, line, cause):
    tidings("tenant create acme")
    tidings("tenant create beta")
    with pytest.raises(CommandError, match=cause):
        tidings(line)


def test_tenants_and_keys_are_in_the_audit_log(tidings):
    first, second = tidings("tenant create acme")[:14], tidings("key create --scopes send")[:14]
    for _ in range(2):
        tidings(f"key revoke {second}")
    entries = ActionEntry.objects.filter(actor_kind=ActorKind.COMMAND).order_by("id")
    assert [(entry.action, entry.detail) for entry in entries] == [
        ("tenant.created", {"sandbox": False}),
        ("key.created", {"key": first, "scopes": ["send", "read", "catalog", "admin"]}),
        ("key.created", {"key": second, "scopes": ["send"]}),
        ("key.revoked", {"key": second}),
    ]
