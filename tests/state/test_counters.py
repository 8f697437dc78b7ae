from collections import Counter
from random import Random

import numpy as np
import pytest

from placegraph.state.counters import entries, folding, pairs
from placegraph.state.counters.entries import FOLD_BYTES, TagAmounts, read_counts, read_stored
from placegraph.state.counters.folding import fold
from placegraph.state.counters.pairs import Pairs, scan_pairs
from placegraph.state.log import Follower
from placegraph.state.photos.changes import Change
from placegraph.state.photos.plan import Plan, new_token
from placegraph.state.store import Store
from placegraph.state.upkeep import tidy
from support.events import delete, erase, upload
from support.stores import write


@pytest.fixture
def lone(connection, prefix):
    return Store.open_or_create(connection, prefix)


def amounts(by_field):
    fields, values = np.array(list(by_field.items())).T
    return TagAmounts(["sea"], 0 * fields, fields, values)


def pairs_of(users):
    first, second = np.array(list(users), np.uint64).T
    return Pairs(first, second, np.array(list(users.values()), np.int32))


def add(shard, **change):
    return shard.write(Plan(token=new_token()), Change(**change)).details


def stored_pairs(shard):
    columns = (map(np.ndarray.tolist, found) for _, _, found, _ in scan_pairs(shard))
    return {(a, b): users for some in columns for a, b, users in zip(*some, strict=True)}


def chunks(shard):
    return [
        one for _, pages in pairs.read_pages(shard, range(1024)) for one in pages.values() if one
    ]


@pytest.mark.parametrize(("fields", "most"), [(20, 3), (340, 40), (1019, 70_000)])
def test_a_tag_keeps_its_sums_and_its_entries_stay_short(lone, fields, most):
    random, expected, (shard,) = Random(fields), np.zeros(1019, int), lone.shards
    for _ in range(100):
        some = random.sample(range(fields), random.randint(1, min(fields // 2, 30)))
        by_field = {field: random.randint(-most, most) for field in some}
        expected[some] += list(by_field.values())
        fold(shard, add(shard, amounts=amounts(by_field)))
        assert len(read_stored(shard, ["sea"])[1][0][0]) < FOLD_BYTES
    assert read_counts(shard, ["sea"])[1].tolist() == [expected.tolist()]


def test_pairs_keep_their_sums_and_a_page_stays_short(lone):
    """Small numbers all lie in one page, and get the same sort key."""
    random, expected, (shard,) = Random(0), Counter(), lone.shards
    firsts, seconds = [1, 2, 2**63], [*range(3, 300), *(random.getrandbits(64) for _ in range(300))]
    for _ in range(100):
        some = {
            (random.choice(firsts), random.choice(seconds)): random.randint(-1, 2)
            for _ in range(90)
        }
        expected.update(some)
        fold(shard, add(shard, pairs=pairs_of(some)))
    assert stored_pairs(shard) == {pair: users for pair, users in expected.items() if users}
    assert [len(page) < 10 for page in chunks(shard)] == [True, True]


@pytest.mark.parametrize("meanwhile", ["a write", "another fold"])
@pytest.mark.parametrize(("module", "name"), [(entries, "sea"), (pairs, " 0")])
def test_a_fold_loses_and_doubles_nothing(lone, monkeypatch, module, name, meanwhile):
    (shard,), real = lone.shards, module.fold

    def add_one():
        add(shard, amounts=amounts({7: 1}), pairs=pairs_of({(1, 2): 1}))

    def interrupted(*arguments):
        monkeypatch.undo()
        if meanwhile == "another fold":
            folding.fold(shard, [name])
        add_one(), add_one()
        return real(*arguments)

    add_one(), add_one(), fold(shard, [name]), add_one()
    monkeypatch.setattr(module, "fold", interrupted)
    fold(shard, [name])
    assert (lone.counts("sea").categories, stored_pairs(shard)) == ({7: 5}, {(1, 2): 5})


def test_an_erased_user_leaves_no_trace_in_shared_counters(lone, monkeypatch):
    """Not even of what they had deleted before, by a writer that died before it folded."""
    (shard,) = lone.shards
    write(lone, upload("bo", 1, "bridge sea", categories=[1]))
    alone = stored_pairs(shard)
    with monkeypatch.context() as patch:
        patch.setattr("placegraph.state.photos.writer.fold", lambda *_: None)
        write(lone, *(upload("ana", n, f"bridge sea t{n}", categories=[2]) for n in (1, 2)))
        write(lone, delete("ana", 1))
        assert not shard.status().erasing
        write(lone, erase("ana"))
    assert shard.status().erasing
    tidy(lone)
    assert not shard.status().erasing
    assert (stored_pairs(shard), list(map(len, chunks(shard)))) == (alone, [1])
    assert lone.connection.call("hgetall", shard.keys.entries) == {b"bridge": b"", b"sea": b""}


def test_the_log_is_kept_for_the_slowest_follower_and_for_nobody_else(lone):
    (shard,) = lone.shards
    write(lone, upload("ana", 0))
    assert not lone.connection.call("exists", shard.keys.log)
    fast, slow = Follower(shard, "fast"), Follower(shard, "slow")
    write(lone, upload("ana", 1, "a b"))
    write(lone, erase("ana"))
    for follower in (fast, slow):
        tidy(lone)
        assert shard.status().erasing
        added, erased = follower.entries()
        assert (added.photos.tags, added.pairs.users.tolist()) == (["a", "b"], [1])
        assert erased.photos.photos.tolist() == [-1, -1]
        follower.keep()
    assert not shard.status().erasing


def test_a_silent_follower_does_not_keep_the_log_for_ever(lone, monkeypatch):
    (shard,) = lone.shards
    monkeypatch.setattr("placegraph.state.shard.LOG_LENGTH", 3)
    lone.connection.call("hset", shard.keys.followers, "dead", "0 0")
    kept = []
    for number in range(5):
        write(lone, upload("ana", number))
        kept.append(lone.connection.call("exists", shard.keys.log))
    assert kept == [1, 1, 1, 0, 0]
