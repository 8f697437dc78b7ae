import pytest

from placegraph.concepts.errors import Outage, PlacegraphError
from placegraph.state.connection import Connection
from placegraph.state.lease import Lease
from placegraph.state.store import NoStore, Store
from support import faults
from support.waiting import until


def test_a_setting_that_is_not_given_comes_from_the_store(connection, prefix):
    Store.open_or_create(connection, prefix, shards=3, min_users=7)
    store = Store.open_or_create(connection, prefix, min_users=7)
    assert (len(store.shards), store.method.min_users) == (3, 7)
    with pytest.raises(
        PlacegraphError, match="--shards is 4, but the store has 3; --min-users is 5"
    ):
        Store.open_or_create(connection, prefix, shards=4, min_users=5)


def test_bad_settings_make_no_store(connection, prefix):
    with pytest.raises(PlacegraphError, match="min_uniformity"):
        Store.open_or_create(connection, prefix, min_uniformity=1.5)
    with pytest.raises(PlacegraphError, match="prefix"):
        Store.open_or_create(connection, "a{b}")
    with pytest.raises(NoStore):
        Store.open(connection, prefix)


def test_what_shapes_the_stored_data_cannot_be_changed(store):
    with pytest.raises(PlacegraphError, match="--splits shapes what is stored"):
        store.change_thresholds({"splits": 5})


def test_another_format_is_refused(store):
    store.connection.call("set", store.keys.settings, '{"format": 99}')
    with pytest.raises(PlacegraphError, match="format 99"):
        Store.open(store.connection, store.prefix)


@pytest.mark.redis_only
def test_an_evicting_redis_is_refused_and_a_dead_one_is_an_outage(own_redis):
    Connection(own_redis.url).call("config_set", "maxmemory-policy", "allkeys-lru")
    with pytest.raises(PlacegraphError, match="noeviction"):
        Connection(own_redis.url)
    faults.kill(own_redis)
    with pytest.raises(Outage):
        Connection(own_redis.url)


def test_a_lease_has_one_holder_and_is_renewed_until_released(connection, prefix):
    first, second = (Lease(connection, [prefix], seconds=2) for _ in range(2))
    with first:
        until(lambda: connection.call("pttl", prefix) < 1900)
        until(lambda: connection.call("pttl", prefix) > 1900)
        assert not second.take()
        second.release()
        assert connection.call("get", prefix) == first.token.encode()
    assert connection.call("get", prefix) is None
