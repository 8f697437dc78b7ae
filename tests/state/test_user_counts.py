from collections import Counter
from itertools import combinations
from random import Random

import pytest

from placegraph.concepts.steps.areas import empty_cuts
from placegraph.state.counters.entries import Deltas
from placegraph.state.counters.user_counts import UserCounts
from placegraph.state.photos.records import Live

TAGS = [f"t{n}" for n in range(40)]
LONG_TAIL = [1 / rank for rank in range(1, len(TAGS) + 1)]


@pytest.mark.parametrize("seed", range(5))
def test_pairs_follow_an_album_as_its_tags_grow_common_and_rare_again(seed):
    random, counts, stored, counted = Random(seed), UserCounts([]), [], Counter()
    for most_added, most_removed in 2 * ([(6, 2)] * 80 + [(2, 6)] * 90):
        added = [
            Live(None, 1, 1, " ".join(sorted(set(random.choices(TAGS, LONG_TAIL, k=4)))))
            for _ in range(random.randint(0, most_added))
        ]
        random.shuffle(stored)
        gone = random.randint(0, most_removed)
        removed, stored = stored[:gone], stored[gone:] + added
        counts.change(added, removed, empty_cuts(4), deltas := Deltas())
        for tag, others in deltas.pairs.items():
            counted.update({(tag, other): users for other, users in others.items()})
        pairs = {pair for photo in stored for pair in combinations(photo.tags.split(), 2)}
        assert counted == Counter(pairs)
    counts.change([], stored, empty_cuts(4), Deltas())
    assert counts.size == 0


def test_an_album_takes_memory_in_proportion_to_its_size():
    def size(photos):
        counts = UserCounts([])
        trips = (f"a{n // 8} b{n // 8} photo{n}" for n in range(photos))
        counts.change([Live(None, 1, 1, tags) for tags in trips], [], empty_cuts(4), Deltas())
        return counts.size

    assert size(40_000) < 11 * size(4000)
