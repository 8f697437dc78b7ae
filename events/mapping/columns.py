"""Which column is which field of an event. Names match whatever their case and punctuation."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from ..schema import FIELDS

_WITHIN = (
    "gps geo location position coordinates photo exif decimal compositegps xmpgps exifgps gpsgps"
)


def _anywhere(names: str, endings: str = "") -> str:
    places, ends = ["", *_WITHIN.split()], endings.split() or [""]
    return " ".join(
        place + name + end for place in places for name in names.split() for end in ends
    )


_LAT, _LON = "lat latitude", "lon longitude lng long"
_REF = "ref reference hem hemi hemisphere dir direction sign"
_MINUTES, _SECONDS = "minutes mins min m", "seconds secs sec s"

# The most telling name comes first: beside PhotoID, a plain ID is a row number.
_USUAL = {
    "op": "op",
    "id": "photoid imageid pictureid mediaid flickrid photovideoidentifier gbifid idstr id",
    "user": "userid usernsid ownerid ownernsid nsid authorid photographerid uploaderid user owner "
    "uid username ownerusername ownername author photographer uploader creator userlogin "
    "recordedby artist exifartist",
    "lat": f"{_anywhere(_LAT)} {_anywhere(_LAT, 'e6 e7 deg degrees')}",
    "lon": f"{_anywhere(_LON)} {_anywhere(_LON, 'e6 e7 deg degrees')}",
    "lat_ref": f"{_anywhere(_LAT, _REF)} ns northsouth hemisphere",
    "lon_ref": f"{_anywhere(_LON, _REF)} ew eastwest hemisphere",
    "lat_minutes": _anywhere(_LAT, _MINUTES),
    "lon_minutes": _anywhere(_LON, _MINUTES),
    "lat_seconds": _anywhere(_LAT, _SECONDS),
    "lon_seconds": _anywhere(_LON, _SECONDS),
    "obscured": "coordinatesobscured obscured",
    "tags": "tags usertags phototags taglist tagstag keywords iptckeywords xmpsubject hashtags "
    "entitieshashtags tag keyword hashtag tagname species scientificname",
    "categories": "categories",
    "updated": "updated",
    "taken": "taken datetaken takenat capturedat datetimeoriginal exifdatetimeoriginal datestaken "
    "observedon eventdate",
    "uploaded": "uploaded dateuploaded dateupload uploadedat uploaddate datesposted",
    "text": "text caption",
    "image_base64": "imagebase64 imagebytes",
    # A plain `url` is as often the photo's page. Of Flickr's sizes, the least that is large enough.
    "image": "image imageurl imagepath photoimageurl downloadurl photovideodownloadurl "
    "urlz urlm urlc urll urlo urln urls sourcefile filepath path filename",
}
NAMES = {field: names.split() for field, names in _USUAL.items()}
BESIDE_A_POSITION = {field for field in NAMES if field not in FIELDS}
"""They change what `lat` and `lon` mean, and are no part of an event."""
REQUIRED = ("id", "user", "lat", "lon", "tags")
MAX_NAME_LENGTH = 256

MOST_COLUMNS = 10_000
"""Any after these are found only by their exact names."""

_NUMBERED_TAG = re.compile(r"(hash|user)?(tag|keyword)(s?\d+(text|name|tag)?)?")
_SIDE_IN_NAME = re.compile(r"[\w ]+[(\[_ ][° ]*(?:deg\w* )?(w|west|s|south)[)\]]?", re.IGNORECASE)


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """`Latitude (°N)` and `LATITUDE` are one name."""
    return re.sub(r"\((?!min|sec).*?\)|[\W_]", "", name[:MAX_NAME_LENGTH]).casefold()


def find_columns(
    names: Sequence[str], named: Mapping[str, str], by_usual_names: bool = True
) -> dict[str, str]:
    """For each field that has one, its column: one of the names, or a path.

    An exact name wins over one that is written a little differently, and both win over a path.
    A field that is `named` as "" is left out.
    """
    by_plain = {plain(name): name for name in reversed(names[:MOST_COLUMNS]) if plain(name)}
    columns = {field: field for field in NAMES if field in names}
    if by_usual_names:
        columns = _usual_columns(names, by_plain)
    if columns.get("categories") == named.get("tags"):  # as in Wikimedia Commons
        columns.pop("categories", None)
    for field, name in named.items():
        columns[field] = name if name in names else by_plain.get(plain(name), name)
    for axis in ("lat", "lon"):
        if side := _SIDE_IN_NAME.fullmatch(columns.get(axis, "")):
            columns.setdefault(f"{axis}_ref", f"'{side[1]}'")
    return {field: columns[field] for field in NAMES if field in columns and named.get(field) != ""}


def _usual_columns(names: Sequence[str], by_plain: Mapping[str, str]) -> dict[str, str]:
    columns = {}
    for field, usual in NAMES.items():
        if found := next((name for name in usual if name in by_plain), None):
            name = by_plain[found]
            is_scaled = found.endswith(("e6", "e7"))
            columns[field] = f"{found[-2:]}({json.dumps(name)})" if is_scaled else name
    if not {"latmax", "latitudemax"}.isdisjoint(by_plain):  # then `min` is no minutes
        columns = {field: name for field, name in columns.items() if "minutes" not in field}
    numbered = [name for name in names[:MOST_COLUMNS] if _NUMBERED_TAG.fullmatch(plain(name))]
    if any(map(str.isdigit, "".join(numbered))) and columns.get("tags") in (None, *numbered):
        columns["tags"] = json.dumps(numbered, ensure_ascii=False)
    if "image" in columns:
        columns.setdefault("id", columns["image"])
    return columns
