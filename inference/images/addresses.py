"""Which addresses an image URL may reach.

Anyone who can upload a photo chooses its URL, so by default it may reach public addresses only.
Names are checked as they are resolved, and the connection uses those very answers. Literal
addresses never reach a resolver, so they are checked with each request, redirects included.
"""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp import ClientHandlerType, ClientRequest, ClientResponse
from aiohttp.abc import AbstractResolver, ResolveResult

_NAT64 = ip_network("64:ff9b::/96")


class Refused(Exception):
    def __init__(self, host: str) -> None:
        super().__init__(f"{host} is not a public address; allow it with --allow-image-host")


def is_public(text: str) -> bool:
    try:
        address = ip_address(text)
    except ValueError:  # such as 2130706433 or 127.1, which a socket would accept
        return False
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            address = IPv4Address(address.packed[-4:])
        elif inner := address.ipv4_mapped or address.sixtofour:
            address = inner
        elif address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


class AddressGuard(AbstractResolver):
    """Give it to aiohttp as the resolver, and `check_request` as a middleware."""

    def __init__(self, resolver: AbstractResolver, allowed_hosts: Iterable[str]) -> None:
        self._resolver = resolver
        self._allowed = set(map(_plain, allowed_hosts))

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        answers = await self._resolver.resolve(host, port, family)
        for answer in answers:
            self._check(host, answer["host"])
        return answers

    async def check_request(
        self, request: ClientRequest, send: ClientHandlerType
    ) -> ClientResponse:
        host = request.url.raw_host or ""
        if ":" in host or host.replace(".", "").isdigit():
            self._check(host, host)
        return await send(request)

    async def close(self) -> None:
        await self._resolver.close()

    def allows(self, host: str) -> bool:
        return _plain(host) in self._allowed

    def _check(self, host: str, address: str) -> None:
        if not self.allows(host) and not is_public(address):
            raise Refused(host)


def _plain(host: str) -> str:
    return host.strip().strip("[]").rstrip(".").lower()
