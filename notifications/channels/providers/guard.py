"""Which addresses a URL or host that somebody else chose may lead to."""

import socket
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from django.conf import settings

from notifications.channels.providers.urls import parse_url
from notifications.channels.providers.wire import ForbiddenAddress, Resolver, resolve_host
from notifications.core.errors import Invalid

_GLOBAL_UNICAST = ip_network("2000::/3")  # Outside it lie NAT64, site-local and multicast, among others.
_NOT_PUBLIC = [  # `is_global` is true of these, at least in some Python versions.
    ip_network("192.0.0.0/24"),
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("168.63.129.16/32"),  # Azure's host agent
    ip_network("224.0.0.0/4"),
    ip_network("2001::/23"),  # Teredo
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),
]
_EXEMPTION_HINT = "The operator can exempt it in TIDINGS_WEBHOOK_ALLOW."


def permitted_addresses(host: str, resolve: Resolver = resolve_host, *, secure: bool = True) -> list[str]:
    """Those that are public or exempt; without TLS, only the exempt. Connect to these, not to the name."""
    names, networks = _exemptions(tuple(settings.TIDINGS_WEBHOOK_ALLOW))
    addresses = resolve(host)
    if host.lower().rstrip(".") in names:
        return addresses
    permitted = [
        text
        for text, address in zip(addresses, map(_unmapped, addresses), strict=True)
        if any(address in network for network in networks) or (secure and _is_public(address))
    ]
    if not permitted:
        raise ForbiddenAddress
    return permitted


def check_host(host: str, resolve: Resolver = resolve_host, *, field: str | None = None) -> None:
    """Refuses a host that leads only to private addresses now. One that does not resolve yet passes."""
    try:
        permitted_addresses(host, resolve)
    except ForbiddenAddress:
        raise Invalid(f"'{host}' is not a public address. {_EXEMPTION_HINT}", field=field) from None
    except socket.gaierror:
        pass


def check_url(url: str, resolve: Resolver = resolve_host) -> None:
    """Refuses what can never be delivered to. An HTTPS name is looked up later, at each connection."""
    try:
        target = parse_url(url)
    except ValueError as error:
        raise Invalid(str(error), field="url") from None
    if target.secure:
        check_host(target.host, _without_dns, field="url")
        return
    networks = _exemptions(tuple(settings.TIDINGS_WEBHOOK_ALLOW))[1]
    try:  # Only an exempt network can make a look-up change the answer.
        permitted_addresses(target.host, resolve if networks else lambda _: [], secure=False)
    except OSError:
        raise Invalid(f"The URL must start with https://. {_EXEMPTION_HINT}", field="url") from None


def _without_dns(host: str) -> list[str]:
    host = host.rstrip(".")
    if f".{host}".endswith(".localhost"):
        return ["127.0.0.1", "::1"]
    with suppress(ValueError):
        return [str(ip_address(host))]
    try:  # The resolver also reads 2130706433 and 0x7f.1 as addresses.
        return [socket.inet_ntoa(socket.inet_aton(host))]
    except OSError:
        raise socket.gaierror("A name.") from None


def _unmapped(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    unicast = address.version == 4 or address in _GLOBAL_UNICAST
    return unicast and address.is_global and not any(address in network for network in _NOT_PUBLIC)


@lru_cache(maxsize=8)
def _exemptions(entries: tuple[str, ...]) -> tuple[set[str], list[IPv4Network | IPv6Network]]:
    names, networks = set(), []
    for entry in entries:
        try:
            networks.append(ip_network(entry.strip(), strict=False))
        except ValueError:
            names.add(entry.strip().lower().rstrip("."))
    return names, networks
