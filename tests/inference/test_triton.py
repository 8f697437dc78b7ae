import asyncio
import base64
import shutil

import pytest
from PIL import Image as Picture

from placegraph.cli.local.triton import TritonServer
from placegraph.concepts.errors import Outage, PlacegraphError
from placegraph.concepts.events import Image
from placegraph.inference.classifier import MODEL_REPOSITORY, SMALL_MODEL, TRITON_MODEL
from placegraph.inference.fetch import Fetcher
from placegraph.inference.policy import FetchPolicy
from placegraph.inference.triton import TritonClassifier
from placegraph.streams.images import MOST_IMAGES_A_REQUEST, Looker, next_request_size
from placegraph.streams.patience import Patience
from support import faults
from support.pictures import NAMES, encoded, opened, photo

BLACK = encoded(Picture.new("RGB", (32, 32)), "BMP")  # it ends in zero bytes


@pytest.fixture
async def triton(triton_server):
    client = TritonClassifier(triton_server.address)
    yield client
    await client.close()


async def test_triton_answers_as_the_embedded_classifier_does(triton, network):
    large = encoded(opened(photo()).resize((1600, 1200)), "BMP")  # above gRPC's default 4 MB
    images = [*map(photo, NAMES), b"not an image", b"", large, BLACK]
    assert await triton.classify(images, 10) == (SMALL_MODEL, network.classify(images, 10))
    assert (await triton.classify([BLACK], 3)).looks == network.classify([BLACK], 3)


async def test_features_and_categories_can_be_asked_for_in_one_batch(triton, network):
    asked = triton.embed(photo()), triton.classify([BLACK], 2), triton.embed(b"?")
    good, categories, bad = await asyncio.gather(*asked)
    assert good.features.shape == (7, 7, 512)
    assert good.features == pytest.approx(network.embed(photo()), abs=0.02)
    assert (categories.looks, bad.features.reason) == (network.classify([BLACK], 2), "corrupt")


async def test_requests_are_batched_dynamically_and_keep_their_own_answers(triton, network):
    async def executions():
        stats = await triton._client.get_inference_statistics(TRITON_MODEL)
        return stats.model_stats[0].execution_count

    before, asked = await executions(), [(photo(NAMES[n % 4]), 1 + n % 3) for n in range(16)]
    answers = await asyncio.gather(*(triton.classify([image], top) for image, top in asked))
    assert [a.looks for a in answers] == [network.classify([image], top) for image, top in asked]
    assert await executions() - before < 16


async def test_the_largest_request_is_one_that_triton_takes(triton):
    answer = await triton.classify([b"?"] * MOST_IMAGES_A_REQUEST, 10)
    assert len(answer.looks) == MOST_IMAGES_A_REQUEST


def test_requests_grow_while_answers_are_quick_and_shrink_when_they_are_slow():
    sizes = [2]
    for seconds in [0.1] * 20 + [2] + [9] * 5:
        sizes.append(next_request_size(sizes[-1], seconds))
    assert sizes[:3] + sizes[20:] == [2, 4, 6, 32, 32, 16, 8, 4, 2, 2]


async def test_more_images_than_one_request_holds(triton, store, tmp_path, monkeypatch):
    async def fetch(image):
        return BLACK

    fetcher = Fetcher(FetchPolicy())
    monkeypatch.setattr(fetcher, "fetch", fetch)
    looker = Looker(store, fetcher, triton, Patience(give_up_after=0))
    looks = await looker.look([Image(str(n)) for n in range(70)])
    await fetcher.close()
    assert [len(look) for look in looks.values()] == [10] * 70
    assert store.model() == SMALL_MODEL


async def test_a_frozen_server_is_an_outage(triton_server):
    client = TritonClassifier(triton_server.address)
    await client.classify([BLACK], 1)
    client._deadline = 0.5  # only now, since a busy machine may take longer over a real answer
    with faults.frozen(triton_server.pid), pytest.raises(Outage, match="Deadline"):
        await asyncio.wait_for(client.classify([BLACK], 1), 20)
    await client.close()


async def test_another_model_than_the_one_asked_for_is_an_error(triton_server):
    client = TritonClassifier(triton_server.address, model="timm/other")
    with pytest.raises(PlacegraphError, match=f"Triton serves {SMALL_MODEL}"):
        await client.classify([BLACK], 1)
    await client.close()


async def test_an_image_is_blamed_only_if_the_server_classifies_others(triton_runs_here, tmp_path):
    """The real model never raises for an image, so this copy of it is made to."""
    server, broken = TritonServer(tmp_path / "triton", SMALL_MODEL), tmp_path / "broken"
    server.repository = shutil.copytree(MODEL_REPOSITORY, tmp_path / "models")
    with (server.repository / TRITON_MODEL / "1" / "model.py").open("a") as model:
        model.write(
            "\nfrom placegraph.inference.network import Network\n"
            "real = Network.classify\n"
            "def classify(self, images, top):\n"
            f"    assert b'poison' not in images and not os.path.exists({str(broken)!r})\n"
            "    return real(self, images, top)\n"
            "Network.classify = classify\n"
        )
    with server:
        client = TritonClassifier(server.wait_until_ready().address)
        good, poison = (await client.classify([photo(), b"poison"], 10)).looks
        assert (len(good), poison.reason) == (10, "corrupt")
        broken.touch()
        with pytest.raises(Outage):
            await client.classify([photo()], 10)
        await client.close()


async def test_a_triton_that_still_serves_the_old_model_is_waited_for(triton, store):
    store.change_model("timm/newer")
    fetcher = Fetcher(FetchPolicy())
    looker = Looker(store, fetcher, triton, Patience(give_up_after=0))
    with pytest.raises(Outage, match="classified by timm/newer"):
        await looker.look([Image("", base64.b64encode(BLACK).decode())])
    await fetcher.close()
