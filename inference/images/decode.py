"""Encoded bytes to an upright RGB picture, in about 1 GB at most for the whole process."""

import ctypes
import io
import math
import threading

from PIL import ExifTags, Image, UnidentifiedImageError
from pillow_heif import register_heif_opener

from ...concepts.events import ImageFailure

MAX_PIXELS = 256_000_000

# Photo formats only: some of Pillow's other readers hand the bytes to an outside program.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP")
MAX_ASPECT = 16

_DECODING_BYTES = 4 * MAX_PIXELS
_BYTES_A_PIXEL = {"WEBP": 16, "HEIF": 10, "AVIF": 16}
"""What these decoders hold at their peak. The others hold little but the picture, at 4."""
_SMALL_BYTES = 64 << 20
_PIXELS_A_STRIP = 4_000_000
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

_one_large_picture = threading.Lock()

register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def decode(data: bytes, least_side: int) -> Image.Image | ImageFailure:
    """A large picture is reduced by a whole factor, with no side below `least_side`."""
    try:
        picture = _opened(data)
        pixels, cost = picture.width * picture.height, _bytes_a_pixel(picture)
        if pixels > (limit := int(_DECODING_BYTES / max(cost, 4))):
            kind = "" if limit == MAX_PIXELS else f" for this kind of {picture.format}"
            return _too_large(limit, kind)
        if pixels * cost <= _SMALL_BYTES:
            return _decoded(picture, least_side)
        with _one_large_picture:
            try:
                return _decoded(_opened(data), least_side)  # so that it is gone by the end
            finally:
                _return_freed_memory()
    except Image.DecompressionBombError:
        return _too_large(MAX_PIXELS, "")
    except UnidentifiedImageError:
        return ImageFailure("corrupt", f"not one of {', '.join(FORMATS)}", True)
    except Exception as error:  # decoders raise all sorts
        return ImageFailure("corrupt", f"{type(error).__name__}: {error}"[:200], True)


def _opened(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data), formats=FORMATS)


def _decoded(picture: Image.Image, least_side: int) -> Image.Image:
    picture.draft("RGB", (least_side, least_side))
    picture.load()
    small, turn = _reduced(picture, least_side), _turn_of(picture)
    return small if turn is None else small.transpose(turn)


def _return_freed_memory() -> None:
    """glibc would keep it for the thread that freed it, and so a gigabyte for each."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _too_large(limit: int, kind: str) -> ImageFailure:
    return ImageFailure("too_large", f"more than the limit of {limit:,} pixels{kind}", True)


def _bytes_a_pixel(picture: Image.Image) -> float:
    if picture.format in ("JPEG", "MPO") and picture.info.get("progressive"):
        # It holds two bytes for each sample, and colour is often sampled more coarsely.
        samples = [across * down for _, across, down, _ in picture.layer]  # type: ignore[attr-defined]
        return float(2 * sum(samples) / max(samples))
    if picture.format == "TIFF":
        # A strip or tile may be the whole picture, and one that is turned is copied.
        bits = picture.getexif().get(ExifTags.Base.BitsPerSample, 8)
        return float(8 + (sum(bits) if isinstance(bits, tuple) else bits) / 8)
    return _BYTES_A_PIXEL.get(picture.format or "", 4)


def _reduced(picture: Image.Image, least_side: int) -> Image.Image:
    """A strip at a time, so that no copy is as large as the picture.

    Of a long picture, only the middle is kept. Only that is classified.
    """
    width, height = (min(side, MAX_ASPECT * min(picture.size)) for side in picture.size)
    left, top = (picture.width - width) // 2, (picture.height - height) // 2
    factor = max(1, min(width, height) // least_side)
    rows = factor * max(1, _PIXELS_A_STRIP // (width * factor))
    small = Image.new("RGB", (math.ceil(width / factor), math.ceil(height / factor)))
    for row in range(0, height, rows):
        strip = picture.crop((left, top + row, left + width, top + min(row + rows, height)))
        small.paste(_to_rgb(strip).reduce(factor), (0, row // factor))
    return small


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I;16"):  # converting would clip it to white
        picture = picture.convert("I").point(lambda value: value / 256)
    picture.info.pop("transparency", None)  # dropped anyway, and Pillow would warn about it
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _turn_of(picture: Image.Image) -> Image.Transpose | None:
    try:
        return _TO_UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # broken metadata is no reason to lose good pixels
        return None
