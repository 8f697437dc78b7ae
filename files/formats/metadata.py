"""What a photo and its sidecars say of it. Pillow reads EXIF and IPTC, and finds the XMP."""

import io
import json
import math
import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any, NamedTuple

from defusedxml.ElementTree import ParseError, fromstring
from PIL import Image, IptcImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from ...events.parsing import InvalidEvent
from ...inference.images.decode import FORMATS

_GPS = (GPS.GPSLatitude, GPS.GPSLatitudeRef, GPS.GPSLongitude, GPS.GPSLongitudeRef)
_IPTC_CHARSET, _IPTC_KEYWORDS, _IPTC_BYLINE = (1, 90), (2, 25), (2, 80)
_TREES = {"hierarchicalSubject": "|", "TagsList": "/", "LastKeywordXMP": "/"}
_MANAGERS = ("darktable", "_Digikam_Internal_Tags_")


class Metadata(NamedTuple):
    keywords: list[str] | None = None  # empty if they were removed, None if it does not say
    creator: str | None = None
    position: tuple[float, float] | None = None
    taken: str | None = None
    problem: str | None = None


def read_metadata(sources: list[Path], encoding: str) -> Metadata:
    """The first file that tells a thing decides it. `encoding` is for text that names none."""
    told = _merged(*(_read(file, encoding) for file in sources))
    if told.problem and (told.position is None or told.keywords is None):
        raise InvalidEvent("field", told.problem)
    return told


def read_where_and_when(photo: bytes) -> tuple[tuple[float, float] | None, str | None]:
    with suppress(Exception), Image.open(io.BytesIO(photo), formats=FORMATS) as picture:
        told = _embedded(picture.getexif(), picture.info.get("xmp"), {}, "utf-8")
        return told.position, told.taken
    return None, None


def _merged(*sources: Metadata) -> Metadata:
    fields = zip(*sources, strict=True)
    return Metadata._make(next((v for v in values if v is not None), None) for values in fields)


def _read(file: Path, encoding: str) -> Metadata:
    try:
        if sidecar := {".xmp": _xmp, ".json": _takeout}.get(file.suffix.lower()):
            if (told := sidecar(file.read_bytes())).problem:  # it may hold a correction
                raise ValueError(told.problem)
            return told
        if file.suffix.lower() in Image.registered_extensions():
            with Image.open(file, formats=FORMATS) as picture:
                exif, iptc = picture.getexif(), IptcImagePlugin.getiptcinfo(picture) or {}
                return _embedded(exif, picture.info.get("xmp"), iptc, encoding)
        with file.open("rb") as raw, suppress(SyntaxError):  # most RAW files are laid out as TIFF
            (exif := Image.Exif()).load_from_fp(raw)
            return _embedded(exif, exif.get(Base.XMLPacket), {}, encoding)
        return Metadata()
    except Exception as error:  # decoders raise all sorts
        raise InvalidEvent("field", f"{file.name} cannot be read: {error}") from None


def _embedded(exif: Image.Exif, xmp: bytes | None, iptc: dict[Any, Any], encoding: str) -> Metadata:
    """XMP's words come first: IPTC cuts one at 64 bytes, and programs leave old copies behind."""
    times = map(exif.get_ifd(IFD.Exif).get, (Base.DateTimeOriginal, Base.OffsetTimeOriginal))
    time, zone = (str(text or "").strip("\0 :") for text in times)
    charset = "utf-8" if iptc.get(_IPTC_CHARSET) == b"\x1b%G" else encoding
    windows = "".join(_texts(exif.get(Base.XPKeywords), "utf-16-le"))
    keywords = _texts(iptc.get(_IPTC_KEYWORDS), charset) or re.findall("[^;]+", windows)
    artist = str(exif.get(Base.Artist) or "").encode("latin-1")  # as Pillow decoded it
    creators = _texts(iptc.get(_IPTC_BYLINE), charset) or _texts(artist, encoding)
    gps = list(map(exif.get_ifd(IFD.GPSInfo).get, _GPS))
    camera = _located(*gps)._replace(taken=time + zone if time else None)
    older = Metadata(keywords or None, creators[0] if creators else None)
    told = _merged(camera, _xmp(xmp) if xmp else Metadata(), older)
    is_partial = re.search(r"\d, nan", str(gps))  # XMP then holds a copy, with the gap guessed
    return told._replace(position=None) if is_partial else told


def _texts(values: Any, encoding: str) -> list[str]:
    """Bytes that do not fit the encoding survive, and the row is then rejected with that cause."""
    items = values if isinstance(values, list) else [values]
    texts = (bytes(item or b"").decode(encoding, "surrogateescape").strip("\0 ") for item in items)
    return list(filter(None, texts))


def _xmp(packet: bytes) -> Metadata:
    """A property is an attribute or an element, and there may be several descriptions."""
    try:
        root = fromstring(packet.rstrip(b"\0 \n"))
    except (ParseError, ValueError) as error:
        return Metadata(problem=f"its XMP is not valid XML ({error})")
    lists: dict[str, list[str]] = {}
    for about in root.findall("{*}RDF/{*}Description") or root.findall("{*}Description"):
        attributes = [(name, [text]) for name, text in about.items()]
        for name, texts in attributes + [(child.tag, child.itertext()) for child in about]:
            lists[name.rpartition("}")[2]] = [text.strip() for text in texts if text.strip()]
    first = {name: texts[0] for name, texts in lists.items() if texts}
    taken = first.get("DateTimeOriginal") or first.get("DateCreated")
    where = _located(*(first.get(tag.name) for tag in _GPS))
    return where._replace(keywords=_keywords(lists), creator=first.get("creator"), taken=taken)


def _keywords(lists: dict[str, list[str]]) -> list[str] | None:
    """The flat ones, or else the last word of each path, less what a manager keeps for itself."""
    paths = {path: path.split(_TREES[name]) for name in _TREES for path in lists.get(name, ())}
    own = {word for path in paths.values() if path[0] in _MANAGERS for word in path}
    own -= {word for path in paths.values() if path[0] not in _MANAGERS for word in path}
    given = [paths.get(word) or word.split("|") for word in lists.get("subject") or paths]
    words = [path[-1] for path in given if path[0] not in _MANAGERS and path[-1] not in own]
    return words if lists.keys() & {"subject", *_TREES} else None


def _takeout(data: bytes) -> Metadata:
    if not isinstance(told := json.loads(data), dict):  # some other program's
        return Metadata()
    places = (told.get(name, {}) for name in ("geoData", "geoDataExif"))
    where = _merged(*(_located(at.get("latitude"), "N", at.get("longitude"), "E") for at in places))
    seconds = int(told.get("photoTakenTime", {}).get("timestamp", 0))
    hours = round(where.position[1] / 15) if where.position else 0  # a photo's day is the local one
    taken = datetime.fromtimestamp(seconds, timezone(timedelta(hours=hours))).isoformat()
    keywords: list[str] | None = [] if told.get("trashed") else None
    return where._replace(keywords=keywords, taken=taken if seconds else None)


def _located(lat: Any, lat_side: Any, lon: Any, lon_side: Any) -> Metadata:
    """A camera with no fix writes 0,0, or 0/0, which is NaN."""
    try:
        lat, lon = _degrees(lat, lat_side, "NS", 90), _degrees(lon, lon_side, "EW", 180)
    except (ValueError, ZeroDivisionError) as error:
        return Metadata(problem=f"its position is undefined: {error}")
    return Metadata(position=(lat, lon) if abs(lat) + abs(lon) > 0 else None)


def _degrees(value: Any, side: Any, sides: str, limit: int) -> float:
    """EXIF has (37, 49, 11.64) and "N" apart. XMP has "37,49.194N", or a signed number."""
    text = str(math.nan if value in (None, "", ()) else value).upper()
    numbers = re.findall(r"(NAN|[\d.]+(?:E-\d+)?)(?:/(\d+))?", text)
    parts = [float(number) / float(divisor or 1) for number, divisor in numbers]
    total = round(sum(part / 60**n for n, part in enumerate(parts)), 8)
    side = text[-1] if text[-1] in "NSEW" else str(side or "").upper().strip("\0 ")[:1]
    if total > 0 and (side not in sides or not (side or isinstance(value, str))):
        raise ValueError(f"the hemisphere of {total:g} degrees is neither {' nor '.join(sides)}")
    if total > limit or max(parts[1:], default=0) > 60:
        raise ValueError(f"{text:.40} is not degrees, minutes and seconds within {limit}")
    return -total if side == sides[1] or "-" in text[:2] else total
