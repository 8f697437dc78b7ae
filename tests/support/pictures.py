"""Real photos, and ways to spoil them."""

import io

from PIL import ExifTags, Image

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


def with_position(data, lat, lon):
    """As a JPEG with this position, north and east, and a date in March, in its EXIF."""
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (lat, 0.0, 0.0), 3: "E", 4: (lon, 0.0, 0.0)}
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2020:03:14 12:00:00"}
    return encoded(opened(data).convert("RGB"), "JPEG", exif=exif.tobytes(), quality=95)


def categories_in(outputs):
    """Each image's categories, or its failure."""
    return [getattr(output, "categories", output) for output in outputs]


def categories_of(network, images, top=10):
    return categories_in(network.classify(images, top))
