import asyncio
import shutil

import pytest
from PIL import Image as Picture
from tritonclient.grpc.aio import InferenceServerClient

from placegraph.cli.local.triton import TritonServer
from placegraph.concepts.errors import Outage, PlacegraphError
from placegraph.inference.networks.classifier import MODEL_REPOSITORY, SMALL_MODEL, TRITON_MODEL
from placegraph.inference.networks.triton import TritonClassifier
from placegraph.streams.images.pipeline import MOST_IMAGES_A_REQUEST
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
    assert (await triton.classify([BLACK], 3)).outputs == network.classify([BLACK], 3)


async def test_one_pass_gives_features_with_the_categories_if_they_are_asked_for(triton, network):
    asked = triton.classify([photo(), b"?"], 10, with_features=True), triton.classify([BLACK], 2)
    (_, (good, bad)), (_, plain) = await asyncio.gather(*asked)
    (expected,) = network.classify([photo()], 10, with_features=True)
    assert (good.categories, good.features.shape) == (expected.categories, (7, 7, 512))
    assert (good.features == expected.features).all()
    assert (plain, bad.reason) == (network.classify([BLACK], 2), "corrupt")


async def test_requests_are_batched_dynamically_and_keep_their_own_answers(
    triton, triton_server, network
):
    async def executions():
        async with InferenceServerClient(triton_server.address) as client:
            stats = await client.get_inference_statistics(TRITON_MODEL)
        return stats.model_stats[0].execution_count

    before, asked = await executions(), [(photo(NAMES[n % 4]), 1 + n % 3) for n in range(16)]
    answers = await asyncio.gather(*(triton.classify([image], top) for image, top in asked))
    assert [a.outputs for a in answers] == [network.classify([image], top) for image, top in asked]
    assert await executions() - before < 16


async def test_the_largest_request_is_one_that_triton_takes(triton):
    answer = await triton.classify([b"?"] * MOST_IMAGES_A_REQUEST, 10)
    assert len(answer.outputs) == MOST_IMAGES_A_REQUEST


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
            "\nfrom placegraph.inference.networks.cpu import CpuNetwork as Network\n"
            "real = Network.classify\n"
            "def classify(self, images, *rest):\n"
            f"    assert b'poison' not in images and not os.path.exists({str(broken)!r})\n"
            "    return real(self, images, *rest)\n"
            "Network.classify = classify\n"
        )
    with server:
        client = TritonClassifier(server.wait_until_ready().address)
        good, poison = (await client.classify([photo(), b"poison"], 10)).outputs
        assert (len(good.categories), poison.reason) == (10, "corrupt")
        broken.touch()
        with pytest.raises(Outage):
            await client.classify([photo()], 10)
        await client.close()
