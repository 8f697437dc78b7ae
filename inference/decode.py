"""Encoded bytes to an upright RGB picture."""

import io
from contextlib import suppress

from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from ..concepts.events import ImageFailure

MAX_PIXELS = 256_000_000

# Photo formats only: some of Pillow's other readers hand the bytes to an outside program.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP")
MAX_ASPECT = 16

register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def decode(data: bytes, least_side: int) -> Image.Image | ImageFailure:
    """A large JPEG is decoded at a half, quarter or eighth, with no side below `least_side`."""
    try:
        picture = Image.open(io.BytesIO(data), formats=FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        picture.draft("RGB", (least_side, least_side))
        picture.load()
        with suppress(Exception):  # broken metadata is no reason to lose good pixels
            ImageOps.exif_transpose(picture, in_place=True)
        return _to_rgb(_trim(picture))
    except Image.DecompressionBombError:
        return ImageFailure("too_large", f"more than the limit of {MAX_PIXELS:,} pixels", True)
    except UnidentifiedImageError:
        return ImageFailure("corrupt", f"not one of {', '.join(FORMATS)}", True)
    except Exception as error:  # decoders raise all sorts
        return ImageFailure("corrupt", f"{type(error).__name__}: {error}"[:200], True)


def _trim(picture: Image.Image) -> Image.Image:
    """Keep the middle of a long strip. Only that is classified, and scaling it all is costly."""
    width, height = (min(side, MAX_ASPECT * min(picture.size)) for side in picture.size)
    if (width, height) == picture.size:
        return picture
    left, top = (picture.width - width) // 2, (picture.height - height) // 2
    return picture.crop((left, top, left + width, top + height))


def _to_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I;16"):  # converting would clip it to white
        picture = picture.convert("I").point(lambda value: value / 256)
    picture.info.pop("transparency", None)  # dropped anyway, and Pillow would warn about it
    return picture.convert("RGB")
