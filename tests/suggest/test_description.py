import numpy as np
import pytest
from PIL import Image

from placegraph.suggest.pixels import saliency
from placegraph.suggest.pixels.colour_texture import colour_moments, wavelet_texture
from placegraph.suggest.pixels.description import Description, describe
from placegraph.suggest.pixels.regions import are_salient, pool
from support.events import read_rows
from support.pictures import encoded, photo


def test_colour_moments_are_of_five_blocks_in_lab():
    pixels = np.zeros((64, 64, 3), np.uint8)
    pixels[:32, :32] = 255
    lightness = colour_moments(pixels).reshape(5, 3, 3)[:, :, 0]
    assert lightness[:4] == pytest.approx(np.array([[100, 0, 0], *[[0, 0, 0]] * 3]), abs=1e-3)
    assert lightness[4] == pytest.approx([25, 43.30, 45.43], abs=0.01)  # a quarter is white


def test_texture_tells_the_way_that_stripes_run():
    stripes = np.zeros((64, 64, 3), np.uint8)
    stripes[::2] = 255
    across, down, flat = map(wavelet_texture, (stripes, stripes.swapaxes(0, 1), stripes * 0 + 9))
    assert len(across) == 128
    assert across[1:64].argmax() != down[1:64].argmax()
    assert flat[1:] == pytest.approx(0, abs=1e-9)


def spotted():
    pixels = np.random.default_rng(0).integers(120, 130, (96, 96, 3), np.uint8)
    pixels[16:28, 64:76] = (250, 20, 20)
    return pixels


@pytest.mark.parametrize("name", ["centre_surround", "graph_based", "spectral_residual"])
def test_each_detector_finds_a_red_spot(name):
    given = spotted() if name == "spectral_residual" else saliency._channels(spotted())
    values = getattr(saliency, name)(given)
    assert np.unravel_index(values.argmax(), values.shape) == pytest.approx((5, 17), abs=2)


def test_the_region_with_the_spot_is_salient_and_pools_its_own_features():
    spot = np.zeros((96, 96), bool)
    spot[:48, 48:] = True
    masks = np.array([spot, spot[::-1, ::-1]])
    assert are_salient(spotted(), masks).tolist() == [True, False]
    features = np.random.default_rng(0).random((2, 2, 8))
    changed = features.copy()
    changed[1, 0] = 0.5
    assert np.isclose(pool(features, masks), pool(changed, masks)).all(axis=1).tolist() == [
        True,
        False,
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "data",
    [photo(), encoded(Image.new("L", (1, 1))), encoded(Image.new("RGB", (5000, 3), "white"))],
    ids=len,
)
def test_any_picture_has_a_finite_description_that_survives_packing(data, network):
    made = describe(data, network.classify([data], 1, True)[0].features)
    assert len(made.salient_regions) >= 1
    for ours, unpacked in zip(made, Description.unpack(made.pack()), strict=True):
        assert np.isfinite(ours).all()
        assert np.allclose(ours, unpacked, atol=1e-3)


def test_real_camera_files_are_described(shared):
    for entry in read_rows(shared / "camera" / "index.jsonl"):
        made = describe((shared / "camera" / entry["image"]).read_bytes(), np.ones((7, 7, 4)))
        assert all(np.isfinite(part).all() for part in made), entry
