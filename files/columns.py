"""Which column is which field of an event. Names match whatever their case and punctuation."""

import re
from collections.abc import Iterable, Sequence

from .row import Reading, Unreadable

_WITHIN = ("", "gps", "geo", "location", "position", "coordinates", "photo", "exif", "decimal")

# The most telling name comes first: beside PhotoID, a plain ID is a row number.
_USUAL = {
    "op": "op",
    "id": "photoid imageid pictureid mediaid flickrid photovideoidentifier id",
    "user": "userid usernsid ownerid ownernsid nsid authorid photographerid uploaderid user owner "
    "uid username ownerusername ownername author photographer uploader creator",
    "lat": " ".join(f"{within}lat {within}latitude" for within in _WITHIN),
    "lon": " ".join(
        f"{within}lon {within}longitude {within}lng {within}long" for within in _WITHIN
    ),
    "tags": "tags usertags phototags taglist tagstag keywords hashtags tag",
    "categories": "categories",
    "updated": "updated",
    "taken": "taken datetaken takenat capturedat datetimeoriginal datestaken",
    "uploaded": "uploaded dateuploaded dateupload uploadedat uploaddate datesposted",
    "text": "text caption",
    "image_base64": "imagebase64 imagebytes",
    # A plain `url` is as often the photo's page. Of Flickr's sizes, the least that is large enough.
    "image": "image imageurl imagepath photoimageurl downloadurl photovideodownloadurl "
    "urlz urlm urlc urll urlo urln urls filepath path filename",
}
NAMES = {field: names.split() for field, names in _USUAL.items()}
REQUIRED = ("id", "user", "lat", "lon", "tags")
MAX_NAME_LENGTH = 256


def plain(name: str) -> str:
    """`Latitude (°N)` and `LATITUDE` are one name."""
    return re.sub(r"\(.*?\)|[\W_]", "", name[:MAX_NAME_LENGTH]).casefold()


def find_columns(names: Sequence[str], reading: Reading) -> dict[str, int]:
    """For each field that has one, the index of its column."""
    plains = [plain(name) for name in names]
    columns = {}
    for field, usual in NAMES.items():
        wanted = [plain(reading.columns[field])] if field in reading.columns else usual
        if name := next((name for name in wanted if name and name in plains), None):
            columns[field] = plains.index(name)
    if "id" not in columns and "id" not in reading.columns and "image" in columns:
        columns["id"] = columns["image"]
    return columns


def require_columns(found: Iterable[str], names: Sequence[str], reading: Reading) -> None:
    """A missing column must stop the file: without tags, say, each row would retract its photo."""
    fields = {*found, *(["user"] if reading.user else [])}
    needed: Sequence[str] = (
        ("user",) if "op" in fields and not fields & {"lat", "lon", "tags"} else REQUIRED
    )
    needed = () if reading.are_queries else needed
    named = [field for field, name in reading.columns.items() if name]
    if missing := [field for field in dict.fromkeys([*needed, *named]) if field not in fields]:
        remedy = f"Name it with --column {missing[0]}=NAME"
        remedy += ", or give one --user for all rows" if missing[0] == "user" else ""
        listed = ", ".join(f"{name!r:.30}" for name in names[:30])
        raise Unreadable(f"has no column for {', '.join(missing)}. It has {listed}. {remedy}.")


def require_distinct(names: Sequence[str], columns: dict[str, int]) -> None:
    plains = [plain(name) for name in names]
    for index in columns.values():
        if plains.count(plains[index]) > 1:
            raise Unreadable(f"has two columns named {names[index]!r}. Rename one of them.")
