"""Small generated places, and what must hold of any version's meanings."""

from itertools import count
from random import Random

from .events import graph_of, parse_rows

_ids = count()


def crowd(users, tags, lat=45.0, lon=7.0, km=0.05, seed=0, **fields):
    """A row for each user. A tag may come with the share of them who write it: ("arch", 0.5)."""
    random, users = Random(f"{seed} {tags}"), list(users)
    shares = [tag if isinstance(tag, tuple) else (tag, 1) for tag in tags]
    writers = {tag: set(random.sample(users, round(share * len(users)))) for tag, share in shares}
    return [
        {
            "user": f"user{user}",
            "id": next(_ids),
            "lat": random.gauss(lat, km / 111),
            "lon": random.gauss(lon, km / 80),
            "tags": [tag for tag in writers if user in writers[tag]],
            **fields,
        }
        for user in users
    ]


def elsewhere(photos=4000):
    """Enough photos from all over that a crowd's tags are local."""
    random = Random(0)
    return [
        {"user": f"far{n}", "id": n, "tags": [f"own{n}"]}
        | {"lat": random.uniform(-60, 60), "lon": random.uniform(-170, 170)}
        for n in range(photos)
    ]


def concepts_of(*crowds):
    return graph_of(parse_rows([row for rows in (*crowds, elsewhere()) for row in rows])).concepts


def assert_meanings_agree(concepts):
    """Also while they trail: no link leads nowhere, goes one way only, or comes round."""
    for tag, concept in concepts.items():
        assert concept.label, tag
        assert tag not in concept.within
        assert all(tag not in concepts[other].within for other in concept.within)
        assert all(concepts[alias].same_as == tag for alias in concept.aliases)
        assert all(tag in concepts[other].represents for other in concept.representatives)
        assert all(tag in concepts[other].representatives for other in concept.represents)
        assert len(concept.similarities) == len(concept.representatives)
        if concept.same_as:
            leader = concepts[concept.same_as]
            assert (leader.same_as, tag in leader.aliases) == (None, True)
