import asyncio
import base64

import httpx
import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from placegraph.concepts.events import Stamp
from placegraph.concepts.signatures import condense
from placegraph.inference.images.policy import FetchPolicy
from placegraph.state.keys import user_key
from placegraph.state.photos.precedence import Marker
from placegraph.state.photos.records import Live
from placegraph.state.photos.user_data import ban_user, erase_user
from placegraph.state.store import Store
from placegraph.web.pictures.candidates import USERS_A_CONCEPT, Candidates
from placegraph.web.pictures.choice import best_first
from placegraph.web.pictures.thumbnails import SIDE, Sources
from support.events import parse_rows, row
from support.image_host import image_host
from support.meanings import concepts_of, crowd, elsewhere
from support.pictures import encoded, opened, photo, with_position
from support.stores import settled_graph, write
from support.waiting import until

LOOKS = list(range(10))


def jpegs(url, tag, **headers):
    response = httpx.get(
        f"{url}api/concepts/{tag}/pictures", headers=headers, trust_env=False, timeout=60
    )
    urls = [one["url"] for one in response.raise_for_status().json()["pictures"]]
    return [
        base64.b64decode(one.removeprefix("data:image/jpeg;base64,"), validate=True) for one in urls
    ]


def test_paths_become_thumbnails_that_go_with_their_photos(
    serve, publish, connection, prefix, tmp_path
):
    (root := tmp_path / "root").mkdir()

    def by(user, *more, shade=None, folder=root):
        """Its shade of grey tells which it is."""
        shade = user if shade is None else shade
        grey = encoded(Image.new("L", (900, 600), 20 * shade))
        (folder / f"{shade}.jpg").write_bytes(with_position(grey, 45, 7))
        fields = {"lat": 45, "lon": 7, "categories": LOOKS, "image": str(folder / f"{shade}.jpg")}
        return row(f"user{user}", shade, ["orvanek", *more], **fields)

    def shown():
        found = jpegs(url, "Orvanek", Authorization="Bearer sesame")
        return sorted(round(opened(one).getpixel((0, 0))[0] / 20) for one in found)

    publish(*map(by, range(5)), by(5, "nsfw"), by(6, folder=tmp_path))
    publish(by(0, "with", "many", "tags", shade=7), *crowd(range(20, 30), ["orvanek"]))
    url = serve("--pictures", "--image-root", root, "--token", "sesame")
    until(lambda: shown() == [0, 1, 2, 3, 4, 5])
    first = opened(jpegs(url, "orvanek", Authorization="Bearer sesame")[0])
    assert (first.width, [name for name, _ in first.applist]) == (SIDE, ["APP0"])

    store = Store.open(connection, prefix)  # no version is published, and no walk waited for
    write(store, *parse_rows([{"op": "delete", "user": "user1", "id": 1}, by(2) | {"tags": ["x"]}]))
    erase_user(store, "user3")
    ban_user(store, "user4", True)
    store.change_blocked(["ns*"])
    assert shown() == [0]
    publish(by(8))
    until(lambda: shown() == [0, 8])


async def test_links_are_fetched_only_from_named_hosts_and_never_shown(serve, publish):
    async with image_host(photo("coffee.png")) as host:
        links = [f"{host.url}/ana/1.png?signature=secret", f"{host.url}/ben/same.png"]
        links += [f"http://localhost:{host.port}/unnamed.png", "path.png"]
        rows = crowd(range(10), ["orvanek"], categories=LOOKS)
        publish(*rows[5:], *(one | {"image": link} for one, link in zip(rows, links, strict=False)))
        flags = "--allow-image-host", "127.0.0.1", "--allow-image-host", "localhost"
        url = serve("--pictures", "--picture-host", "127.0.0.1", *flags)
        for _ in range(2):
            (coffee,) = await asyncio.to_thread(until, lambda: jpegs(url, "orvanek"))
        assert opened(coffee).size == (SIDE, 213)
        assert sorted(host.requests) == ["/ana/1.png?signature=secret", "/ben/same.png"]


@pytest.mark.parametrize(
    ("reference", "is_allowed"),
    [
        ("https://photos.example.org/1.jpg", True),
        ("HTTPS://ana:pw@A.CDN.example.org:8443/1.jpg?a=b", True),
        ("s3://public/1.jpg", True),
        ("s3://private/1.jpg", False),
        ("https://cdn.example.org/1.jpg", False),
        ("https://photos.example.org.other.test/1.jpg", False),
        ("https://photos.example.org@other.test/1.jpg", False),
        ("https://photos.example.org!.other.test/1.jpg", False),
        ("https://other.test?.cdn.example.org/1.jpg", False),
        ("https://[/1.jpg", False),
        ("photos/1.jpg", False),
        ("inline:00ff", False),
    ],
)
def test_which_references_may_be_shown(reference, is_allowed):
    sources = Sources(FetchPolicy(buckets=("public",)), ["photos.example.org", "*.cdn.example.org"])
    assert sources.allow(reference) is is_allowed


def test_the_flags_must_name_a_source(cli):
    assert "Give --picture-host" in cli.run("serve", "--pictures", code=1).stderr


def test_candidates_are_few_and_heed_a_marker_before_its_sweep(store, connection):
    rows = crowd([*range(100), *range(100)], ["orvanek"], categories=LOOKS)
    write(store, *parse_rows([*(one | {"image": one["user"]} for one in rows), *elsewhere(500)]))
    concepts, candidates = settled_graph(store).concepts, Candidates(connection, store.prefix, bool)
    list(candidates.renew(concepts))

    def owners():
        return [one.image for one in candidates.of("orvanek", concepts["orvanek"])]

    erased, banned, *others = owners()
    assert len({erased, banned, *others}) == len(others) + 2 == USERS_A_CONCEPT
    for user, marker in (
        (erased, Marker((Stamp(2**62, 0, 0, 0),))),
        (banned, Marker(ban=(1, True))),
    ):
        key = store.shard_of(user_key(user)).keys.user_prefix + user_key(user)
        connection.call("hset", key, "erased", msgspec.msgpack.encode(marker))
    assert owners() == others


def test_the_typical_come_first_and_the_far_not_at_all():
    random = np.random.default_rng(0)
    usual = random.normal(size=64)

    def taken(name, lat=45.0, categories=LOOKS, like=1):
        (signature,) = condense((like * usual + random.normal(size=64))[None])
        stamp = Stamp(0, 0, 0, 0)
        return Live(
            stamp,
            round(lat * 1e6),
            7_000_000,
            "a",
            tuple(categories),
            name,
            signature=b"m1" + signature,
        )

    concept = concepts_of(crowd(range(20), ["orvanektower"], categories=LOOKS))["orvanektower"]
    photos = [taken("unlike", categories=[99], like=0), taken("odd", like=0), taken("far", lat=46)]
    photos += [taken("usual") for _ in range(4)]
    assert [one.image for one in best_first(photos, concept)] == [*["usual"] * 4, "odd", "unlike"]
    assert len(best_first(photos, replace(concept, role="thing"))) == len(photos)
    assert best_first([], concept) == []
