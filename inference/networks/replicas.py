"""gRPC channels to the Tritons behind one name.

A channel looks its name up again only when a connection breaks, so it never finds a replica that
was added beside healthy ones. It is therefore replaced every so often. Channels share their
connections, so that costs one look-up.
"""

import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from tritonclient.grpc.aio import InferenceServerClient
from tritonclient.utils import InferenceServerException

RENEW_SECONDS = 30.0

_CHANNEL_ARGS = [
    # Giving any argument drops tritonclient's own, which lift gRPC's 4 MB limit.
    ("grpc.max_send_message_length", 2**31 - 1),
    ("grpc.max_receive_message_length", 2**31 - 1),
    ("grpc.max_reconnect_backoff_ms", 2000),
]


class Replicas:
    def __init__(self, url: str, ca_file: str | None) -> None:
        self._scheme, _, self._address = url.rstrip("/").rpartition("://")
        self._ca_file = ca_file
        self._current = self._connect("round_robin")
        self._renewed_at = time.monotonic()
        self._users = Counter([self._current])  # being current counts as one

    @asynccontextmanager
    async def in_turn(self) -> AsyncIterator[InferenceServerClient]:
        """Each request goes to the next replica."""
        if time.monotonic() - self._renewed_at > RENEW_SECONDS:
            await self._renew()
        client = self._current
        self._users[client] += 1
        try:
            yield client
        finally:
            await self._release(client)

    def just_one(self) -> InferenceServerClient:
        """All its requests go to the same replica. The caller closes it."""
        return self._connect("pick_first")

    async def close(self) -> None:
        await self._current.close()

    async def _renew(self) -> None:
        """While the name cannot be looked up, the replicas that are known stay in use."""
        self._renewed_at = time.monotonic()
        spare = self._connect("round_robin")
        self._users[spare] += 1
        try:
            with suppress(InferenceServerException):
                await spare.is_server_live(client_timeout=5)
                self._current, spare = spare, self._current
        finally:
            await self._release(spare)

    async def _release(self, client: InferenceServerClient) -> None:
        self._users[client] -= 1
        if not self._users[client]:
            del self._users[client]
            await client.close()

    def _connect(self, policy: str) -> InferenceServerClient:
        return InferenceServerClient(
            self._address,
            ssl=self._scheme == "grpcs" or self._ca_file is not None,
            root_certificates=self._ca_file,
            channel_args=[*_CHANNEL_ARGS, ("grpc.lb_policy_name", policy)],
        )
