"""One real Triton stands behind several loopback addresses, and a small DNS server names them."""

import asyncio
import socket
import struct
from collections import Counter
from contextlib import closing, suppress

import grpc
import pytest

from placegraph.cli.local.server import LOOPBACK, free_port
from placegraph.inference.networks.triton import TritonClassifier
from support.pictures import photo

OLD, NEW = "127.0.0.2", "127.0.0.3"


class Dns(asyncio.DatagramProtocol):
    def __init__(self):
        self.addresses = [OLD]

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, sender):
        question = query[12 : query.index(0, 12) + 5]
        found = self.addresses if question.endswith(b"\0\1\0\1") else []
        records = (struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(a) for a in found)
        header = query[:2] + struct.pack("!5H", 0x8180, 1, len(found), 0, 0)
        self.transport.sendto(header + question + b"".join(records), sender)


@pytest.fixture
async def dns(monkeypatch):
    transport, dns = await asyncio.get_running_loop().create_datagram_endpoint(Dns, (LOOPBACK, 0))
    server, real = (
        f"{LOOPBACK}:{transport.get_extra_info('sockname')[1]}",
        grpc.aio.insecure_channel,
    )
    monkeypatch.setattr(
        grpc.aio,
        "insecure_channel",
        lambda name, options: real(
            f"dns://{server}/{name}", [*options, ("grpc.enable_http_proxy", 0)]
        ),
    )
    with closing(transport):
        yield dns


@pytest.fixture
async def replicas(triton_server):
    """Their port, and the bytes that each has been sent."""
    port, sent = free_port(), Counter()

    async def copy(reader, writer, address):
        with closing(writer), suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                sent[address] += len(data)
                writer.write(data)

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection(LOOPBACK, triton_server.port)
        address = writer.get_extra_info("sockname")[0]
        await asyncio.gather(copy(reader, requests, address), copy(answers, writer, None))

    with closing(await asyncio.start_server(relay, [OLD, NEW], port)):
        yield port, sent


async def test_requests_are_shared_among_the_replicas(dns, replicas):
    (port, sent), image = replicas, photo()
    dns.addresses = [OLD, NEW]
    client = TritonClassifier(f"triton.test.:{port}")
    for _ in range(8):
        await client.classify([image], 1)
    await client.close()
    assert min(sent[OLD], sent[NEW]) > 2 * len(image)


async def test_a_replica_that_is_added_beside_a_healthy_one_gets_work(dns, replicas, monkeypatch):
    (port, sent), image = replicas, photo()
    client = TritonClassifier(f"triton.test.:{port}")
    await client.classify([image], 1)
    assert sent[OLD] > len(image) > sent[NEW]

    dns.addresses = [OLD, NEW]
    with monkeypatch.context() as patch:
        patch.setattr("placegraph.inference.networks.replicas.RENEW_SECONDS", 0)
        await asyncio.gather(*(client.classify([image], 1) for _ in range(3)))
    sent.clear()
    for _ in range(10):
        await client.classify([image], 1)
    assert min(sent[OLD], sent[NEW]) > 3 * len(image)

    dns.addresses = []
    monkeypatch.setattr("placegraph.inference.networks.replicas.RENEW_SECONDS", 0)
    assert len((await client.classify([image], 1)).outputs[0].categories) == 1
    await client.close()
