from collections import Counter
from random import Random

import pytest

from placegraph.state.counters.entries import ENTRY, amounts_in, as_entries
from placegraph.state.photos.plan import Plan, new_token
from placegraph.state.photos.users import UserCache
from placegraph.state.photos.writer import Batch, Writer
from placegraph.state.shard import Shard
from placegraph.state.store import Store
from support.events import erase, upload
from support.stores import write


@pytest.fixture
def lone(connection, prefix):
    return Store.open_or_create(connection, prefix)


def stored(store, tag):
    return store.connection.call("get", store.shards[0].keys.tag_prefix + tag)


@pytest.mark.parametrize("fields", [20, 170, 340, 1259])
def test_a_string_keeps_its_sums_and_stays_short(lone, fields):
    random, expected = Random(fields), Counter()
    for _ in range(300):
        some = random.sample(range(fields), random.randint(1, fields // 4))
        amounts = {field: random.randint(-70_000, 70_000) for field in some}
        expected.update(amounts)
        lone.shards[0].write(Plan(token=new_token()), {"sea": as_entries(amounts)})
        assert len(stored(lone, "sea")) <= max(1024, 3 * ENTRY.itemsize * fields)
    assert amounts_in(stored(lone, "sea")) == {
        f: amount for f, amount in expected.items() if amount
    }


def test_an_erased_users_entries_do_not_stay_behind_in_a_shared_tag(lone):
    write(lone, upload("bo", 1, categories=[1]))
    alone = stored(lone, "bridge")
    write(lone, upload("ana", 1, lat=-5, categories=[2, 3]))
    write(lone, erase("ana"))
    assert (len(stored(lone, "bridge")), amounts_in(stored(lone, "bridge"))) == (
        len(alone),
        amounts_in(alone),
    )


def test_a_long_erasure_folds_a_tag_only_when_the_user_leaves_it(lone, monkeypatch):
    write(lone, *(upload("ana", n) for n in range(50)))
    real, folds = Shard.write, []
    monkeypatch.setattr(Shard, "write", lambda *args: folds.append(args[1].folds) or real(*args))
    write(lone, erase("ana"), writer=Writer(lone, step_budget=2500))
    assert (len(folds) > 2, [tag for tags in folds for tag in tags]) == (True, ["bridge"])
    assert stored(lone, "bridge") is None


def test_the_cache_weighs_users_by_what_they_hold_and_drops_the_longest_unused(lone):
    many_tags = " ".join(f"t{n}" for n in range(200))
    events = [upload("wordy", 1, many_tags), *(upload(user, 1) for user in range(5))]
    write(lone, *events)
    cache = UserCache(capacity=20_000)
    for event in events:
        cache.fetch(lone.shards[0], Batch([event]).events)
        cache.release()
    assert list(cache._users) == list(Batch(events[1:]).events)
