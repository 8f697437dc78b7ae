import struct
import zlib
from functools import partial

import numpy as np
import pytest
from PIL import Image

from placegraph.inference.images import decode as decoding
from support.events import read_rows
from support.pictures import encoded, opened, photo

decode = partial(decoding.decode, least_side=500)

STORED_AS = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE"}
STORED_AS |= {6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270"}


@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_photo_is_turned_upright(orientation):
    upright, exif = opened(photo()), Image.Exif()
    exif[0x0112] = orientation
    stored = upright.transpose(Image.Transpose[STORED_AS[orientation]])
    assert decode(encoded(stored, exif=exif, compress_level=0)).tobytes() == upright.tobytes()


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        ("CMYK", "JPEG"),
        ("L", "JPEG"),
        ("P", "GIF"),
        ("RGBA", "WEBP"),
        ("RGB", "HEIF"),
        ("LA", "PNG"),
    ],
)
def test_every_kind_of_photo_becomes_rgb(mode, format):
    picture = decode(encoded(Image.new("RGB", (64, 48), (102, 102, 102)).convert(mode), format))
    assert (picture.mode, picture.size) == ("RGB", (64, 48))
    assert picture.getpixel((9, 9)) == pytest.approx((102, 102, 102), abs=4)


def test_sixteen_bits_are_scaled_and_not_clipped():
    grey = Image.fromarray(np.full((8, 8), 0x8000, np.uint16))
    assert decode(encoded(grey)).getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize(
    "data", [b"", b"<html>", b"%!PS-Adobe-3.0 EPSF-3.0\n", photo()[:9000]], ids=len
)
def test_what_is_not_a_whole_photo_is_corrupt_for_good(data):
    failure = decode(data)
    assert (failure.reason, failure.lasting) == ("corrupt", True)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [17_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = encoded(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    failure = decode(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    assert failure.detail == "more than the limit of 256,000,000 pixels"


def test_a_strip_is_trimmed_before_it_could_be_scaled_up():
    assert decode(encoded(Image.new("L", (60_000, 1)))).size == (16, 1)


@pytest.mark.parametrize(("stored", "decoded"), [(999, 999), (1000, 500), (3000, 750), (8000, 500)])
def test_a_large_jpeg_is_decoded_at_a_reduced_size(stored, decoded):
    assert decode(encoded(Image.new("L", (stored, stored)), "JPEG")).size == (decoded, decoded)


def test_real_camera_files_open(shared):
    for entry in read_rows(shared / "camera" / "index.jsonl"):
        assert decode((shared / "camera" / entry["image"]).read_bytes()).mode == "RGB", entry


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "1"])
def test_any_other_large_picture_is_reduced_a_strip_at_a_time(mode, monkeypatch):
    monkeypatch.setattr(decoding, "_PIXELS_A_STRIP", 10_000)
    picture = opened(photo()).convert(mode)
    expected = picture.convert("RGB").reduce(4)
    assert decode(encoded(picture), least_side=100).tobytes() == expected.tobytes()


def test_a_format_that_takes_more_memory_may_have_fewer_pixels(monkeypatch):
    monkeypatch.setattr(decoding, "_DECODING_BYTES", 4 * 100 * 100)
    picture = Image.new("RGB", (100, 100))
    assert decode(encoded(picture)).size == decode(encoded(picture, "JPEG")).size == (100, 100)
    for format, options in [
        ("WEBP", {}),
        ("TIFF", {}),
        ("JPEG", {"progressive": True, "subsampling": 0}),
    ]:
        assert f"for this kind of {format}" in decode(encoded(picture, format, **options)).detail
