"""The sign that a warm standby is there to take the lease, so that no cold process need do so."""

from ..lease import LEASE_SECONDS
from ..store import Store


def announce_standby(store: Store) -> None:
    """Not from a thread of its own, as a lease is renewed: one that is stuck must not count."""
    store.connection.call("set", store.keys.standby, 1, px=round(1000 * LEASE_SECONDS))


def withdraw_standby(store: Store) -> None:
    """If there is another, it announces itself again within a second."""
    store.connection.call("delete", store.keys.standby)


def has_standby(store: Store) -> bool:
    return bool(store.connection.call("exists", store.keys.standby))


def lease_is_lapsing(store: Store) -> bool:
    """Its holder has missed a renewal."""
    return bool(store.connection.call("pttl", store.keys.lease) < 650 * LEASE_SECONDS)
