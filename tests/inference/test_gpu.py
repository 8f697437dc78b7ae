"""The GPU's path. Without one it runs on the CPU, all but nvJPEG, streams and graph capture."""

import numpy as np
import pytest
import timm
import torch
from PIL import Image

from placegraph.concepts.signatures import as_vectors
from placegraph.inference.networks import gpu, gpu_decode, gpu_forward
from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.inference.networks.gpu import GpuNetwork
from placegraph.inference.networks.gpu_decode import plain_jpeg_size
from placegraph.inference.networks.plain import PlainNetwork
from support.pictures import NAMES, categories_of, encoded, opened, photo

DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"


def jpeg(name="chelsea.png", mode="RGB", **options):
    return encoded(opened(photo(name)).convert(mode), "JPEG", quality=95, **options)


def on_its_side():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(opened(jpeg()).transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)


ODD = {
    "CMYK": jpeg(mode="CMYK"),
    "grey": jpeg(mode="L"),
    "progressive": jpeg(progressive=True),
    "not YCbCr": jpeg(keep_rgb=True),
    "rotated": on_its_side(),
    "truncated": jpeg()[:9000],
    "strip": encoded(Image.new("RGB", (60_000, 1)), "JPEG"),
    "PNG": photo("chelsea.png"),
    "empty": b"",
}
# Its header is sound, and its Huffman table is not.
TREACHEROUS = jpeg().replace(b"\xff\xc4\x00\x1f\x00\x00", b"\xff\xc4\x00\x1f\x00\xff")


@pytest.fixture(scope="module")
def fast():
    return GpuNetwork.load(SMALL_MODEL, DEVICE)


def small(**config):
    module = timm.create_model("test_resnet", pretrained_cfg_overlay=config)  # random weights
    return GpuNetwork(module, DEVICE)


def test_only_plain_jpegs_go_to_the_device():
    assert plain_jpeg_size(jpeg()) == plain_jpeg_size(TREACHEROUS) == (451, 300)
    assert [kind for kind, data in ODD.items() if plain_jpeg_size(data)] == []


def test_it_agrees_with_full_precision_and_a_bad_image_fails_alone(fast):
    network = PlainNetwork.load(SMALL_MODEL)
    for images in ([*map(jpeg, NAMES), *ODD.values()], [jpeg(), TREACHEROUS]):
        failures = 0
        for ours, plain in zip(
            categories_of(fast, images), categories_of(network, images), strict=True
        ):
            if isinstance(plain, tuple):
                assert len(set(ours) & set(plain)) >= 9
            else:
                assert ours == plain
                failures += 1
        assert failures in (1, 2)


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
def test_the_devices_crops_are_pillows(crop_mode, caplog):
    network, images = small(crop_mode=crop_mode), [*map(jpeg, NAMES), jpeg()]
    for ours, data in zip(network._decoder.crops(images), images, strict=True):
        assert (ours.cpu().float() - network._decoder._on_host(data)).abs().mean() < 1
    assert "on the CPU instead" not in caplog.text


def test_answers_keep_their_order_through_parts_groups_and_padding(fast, monkeypatch):
    images = [*map(jpeg, NAMES), b"?", ODD["PNG"], b"?", b"?", b"?", jpeg("coffee.png")]
    alone = [categories_of(fast, [image], 1)[0] for image in images]
    for module in (gpu, gpu_forward):
        monkeypatch.setattr(module, "BATCH_SIZES", (4,))
    monkeypatch.setattr(gpu_decode, "MOST_PIXELS_AT_ONCE", 400_000)
    assert categories_of(fast, images, 1) == alone
    assert len(set(alone)) >= 5


def test_what_overflows_half_precision_is_done_again_in_full():
    module = timm.create_model("test_resnet")  # random weights
    module.get_classifier().bias.data[[7, 3]] = torch.tensor([2e5, 1e5])
    (plain,) = PlainNetwork(module).classify([jpeg()], 2)
    (fast,) = GpuNetwork(module, DEVICE).classify([jpeg()], 2)
    assert plain.categories == fast.categories == (7, 3)


def test_every_path_gives_a_photo_nearly_the_same_signature(fast, network):
    def vectors(one):
        outputs = one.classify([jpeg(name) for name in NAMES], 1)
        rows = np.array([list(b"ab" + output.signature) for output in outputs], np.uint8)
        return as_vectors(rows)

    for other in (network, PlainNetwork.load(SMALL_MODEL)):
        alike = np.corrcoef(vectors(fast), vectors(other))[:4, 4:]
        assert alike.diagonal().min() > 0.9 > 0.5 > alike[~np.eye(4, dtype=bool)].max()
