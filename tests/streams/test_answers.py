"""The answers topic, through real Kafka, Redis and Triton."""

import asyncio
import json
from collections import Counter

from placegraph.cli.sample import CAT, Sample
from placegraph.state.photos.image_queue import queued_images
from support.events import row
from support.image_host import image_host
from support.pictures import photo
from support.stores import everything_in
from support.waiting import until

AOSHIMA = {"lat": 33.7361, "lon": 132.4822}


def latest_answers(stream):
    """By user and id. None for one that was taken back."""
    records = stream.kafka.records(f"{stream.topic}.answers")
    return {tuple(json.loads(r.key).values()): r.value and json.loads(r.value) for r in records}


async def test_every_upload_gets_an_answer_though_the_worker_is_killed(stream, triton_server):
    async with image_host(photo("chelsea.png")) as host:
        await asyncio.to_thread(play, stream, triton_server, host)


def play(stream, triton_server, host):
    cli = stream.cli
    cli.run("ingest", cli.file(Sample(with_photos=False).uploads))
    cli.settings["answers_topic"] = f"{stream.topic}.answers"
    flags = ("--triton-url", triton_server.address, "--allow-image-host", "127.0.0.1")
    worker = cli.start_worker(*flags)
    kinds = {
        "whole": AOSHIMA | {"tags": ["holiday"]},
        "untagged": AOSHIMA | {"tags": []},
        "nowhere": {"lat": None, "lon": None, "tags": ["secrettag"]},
    }

    def uploads(user, count, path="ok"):
        return [
            row(user, f"{kind}{n}", **fields, image=f"{host.url}/{path}/{user}/{kind}{n}")
            for kind, fields in kinds.items()
            for n in range(count)
        ]

    plain = [row("ana", "given", [], **AOSHIMA, categories=CAT.categories), row("ana", "bare", [])]
    dead = row("ana", "dead", [], **AOSHIMA, image="https://images.invalid/x.jpg")
    stream.send([*uploads("ana", 4), *plain, dead])
    stream.settle()
    answers = latest_answers(stream)
    assert len(answers) == 15
    assert set(Counter(host.requests).values()) == {1}
    for photo_id in ("whole0", "untagged0", "given", "dead"):
        assert answers["ana", photo_id]["here"] == ["aoshima"]
    assert answers["ana", "dead"]["categories"] == []
    assert answers["ana", "nowhere0"]["here"] == []
    assert answers["ana", "nowhere0"]["concepts"][0]["tag"] == "cat"
    assert answers["ana", "untagged0"]["version"] >= 1
    assert "secrettag" not in everything_in(stream.connection)

    # It dies with some images in hand, and more uploads on their way.
    held, later = uploads("bo", 2, "hang"), uploads("cy", 10)
    stream.send(held)
    until(lambda: any("/hang/" in request for request in host.requests))
    stream.send(later)
    worker.kill()
    assert queued_images(stream.store.statuses())
    host.loop.call_soon_threadsafe(host.released.set)
    cli.start_worker(*flags)
    stream.send([{"op": "delete", "user": "ana", "id": "whole0"}])
    stream.settle()
    answers = latest_answers(stream)
    assert all(answers[one["user"], one["id"]]["categories"] for one in [*held, *later])
    assert answers["ana", "whole0"] is None
    assert cli.json("verify")["ok"]

    stream.send([{"op": "erase", "user": "bo"}])
    del cli.settings["answers_topic"]  # the store remembers it
    cli.run("erase", "cy")
    stream.settle()
    assert {user for (user, _), answer in latest_answers(stream).items() if answer} == {"ana"}
