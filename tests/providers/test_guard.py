"""Nothing here opens a socket or asks a real resolver."""

import pytest

from notifications.channels.providers.guard import check_host, check_url, permitted_addresses
from notifications.channels.providers.wire import ForbiddenAddress
from notifications.core.errors import Invalid

PUBLIC = ["93.184.215.14", "2606:2800:21f::1"]
NOT_PUBLIC = [
    "0.0.0.0",
    "127.0.0.2",
    "10.0.0.1",
    "172.16.0.1",
    "192.168.0.1",
    "169.254.0.1",
    "100.64.0.1",
    "192.0.0.9",
    "198.18.0.1",
    "224.0.0.1",
    "255.255.255.255",
    "::",
    "::1",
    "::10.0.0.1",
    "::ffff:10.0.0.1",
    "64:ff9b::a00:1",
    "64:ff9b:1::1",
    "2002:a00:1::",
    "2001::1",
    "fc00::1",
    "fe80::1%eth0",
    "fec0::1",
    "ff02::1",
]


@pytest.fixture(autouse=True)
def _no_exemptions(_only_this_machine, settings):
    settings.TIDINGS_WEBHOOK_ALLOW = []


def resolving_to(*addresses):
    return lambda host: list(addresses)


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_address_that_is_not_public_is_refused(address):
    with pytest.raises(ForbiddenAddress):
        permitted_addresses("hooks.example", resolving_to(address))


def test_only_the_public_addresses_of_a_mixed_answer_are_used():
    assert permitted_addresses("hooks.example", resolving_to("10.0.0.1", *PUBLIC)) == PUBLIC


@pytest.mark.parametrize("entry", ["10.1.0.0/16", "10.1.2.3", " Hooks.Internal"])
def test_exempt_host_or_network_may_be_private_and_plain(settings, entry):
    settings.TIDINGS_WEBHOOK_ALLOW = [entry]
    check_url("http://hooks.internal/x", resolving_to("10.1.2.3"))
    assert permitted_addresses("hooks.internal", resolving_to("10.1.2.3"), secure=False) == ["10.1.2.3"]
    with pytest.raises(ForbiddenAddress):
        permitted_addresses("hooks.internal.example", resolving_to("10.2.0.1", *PUBLIC), secure=False)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://hooks.example/", "https://"),
        ("ftp://hooks.example/", "such as"),
        ("https:///path", "such as"),
        ("https://localhost./", "not a public"),
        ("https://10.0.0.1/", "not a public"),
        ("https://[::ffff:10.0.0.1]/", "not a public"),
        ("https://2130706433/", "not a public"),
        ("https://0x7f.1/", "not a public"),
        ("https://user:secret@hooks.example/", "password"),
        ("https://hooks.example\\@10.0.0.1/", "backslashes"),
        ("https://hooks.example/\r\nHost: x", "spaces"),
        ("https://hooks.example:99999/", "malformed"),
        ("https://hooks.example/" + "x" * 3000, "2,048"),
    ],
)
def test_hopeless_url_is_refused_at_registration(url, cause):
    with pytest.raises(Invalid, match=cause):
        check_url(url, resolving_to(*PUBLIC))


@pytest.mark.parametrize(
    "url", ["https://hooks.example", "https://bücher.example:8443/é?a=1", "https://93.184.215.14/"]
)
def test_good_url_is_registered_without_a_look_up(url):
    assert check_url(url, pytest.fail) is None


def test_accounts_host_is_vetted_by_where_it_leads():
    check_host("mail.example", resolving_to(*PUBLIC))
    with pytest.raises(Invalid, match="TIDINGS_WEBHOOK_ALLOW"):
        check_host("mail.example", resolving_to("10.0.0.1"))
