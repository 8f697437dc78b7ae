"""Real photos, and ways to spoil them."""

import io

from PIL import Image

from placegraph.cli.sample import photo_folder

NAMES = ("chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png")


def photo(name="rocket.jpg"):
    return (photo_folder() / name).read_bytes()


def encoded(picture, format="PNG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))
