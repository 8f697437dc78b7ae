"""What a photo says of itself: EXIF's position and time, XMP's or IPTC's keywords and creator."""

import io
import math
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring
from PIL import ExifTags, Image, IptcImagePlugin

from ...inference.images.decode import FORMATS

_DC = "{http://purl.org/dc/elements/1.1/}"
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_IPTC_CHARSET, _IPTC_KEYWORDS, _IPTC_BYLINE = (1, 90), (2, 25), (2, 80)


class Metadata(NamedTuple):
    position: tuple[float, float] | None
    keywords: list[str]
    creator: str | None
    taken: str | None


def read_metadata(path: Path, encoding: str = "utf-8") -> Metadata | str:
    """The metadata, or why the file cannot be opened. `encoding` is for IPTC that names none."""
    try:
        with Image.open(path, formats=FORMATS) as picture:
            exif, xmp = picture.getexif(), _xmp(picture, path)
            iptc = IptcImagePlugin.getiptcinfo(picture) or {}
            position, taken = _position(exif.get_ifd(ExifTags.IFD.GPSInfo)), _taken(exif)
    except Exception as error:  # decoders raise all sorts
        return f"it cannot be opened as a photo ({type(error).__name__})"
    # XMP comes first: IPTC cuts a keyword at 64 bytes, and programs leave old copies of it behind.
    keywords = _xmp_list(xmp, "subject") or _iptc_list(iptc, _IPTC_KEYWORDS, encoding)
    creators = _xmp_list(xmp, "creator") or _iptc_list(iptc, _IPTC_BYLINE, encoding)
    artist = str(exif.get(ExifTags.Base.Artist) or "").strip("\0 ")
    return Metadata(position, keywords, next(iter(creators), artist) or None, taken)


def read_where_and_when(photo: bytes) -> tuple[tuple[float, float] | None, str | None]:
    """EXIF's position, if it is valid, and time. 0,0 is what a camera writes when it has none."""
    with suppress(Exception), Image.open(io.BytesIO(photo), formats=FORMATS) as picture:
        exif = picture.getexif()
        lat, lon = _position(exif.get_ifd(ExifTags.IFD.GPSInfo)) or (0, 0)
        is_valid = (lat or lon) and abs(lat) <= 90 and abs(lon) <= 180
        return (lat, lon) if is_valid else None, _taken(exif)
    return None, None


def _taken(exif: Image.Exif) -> str | None:
    fields = exif.get_ifd(ExifTags.IFD.Exif)
    time, zone = (
        str(fields.get(tag, "")).strip("\0 :")
        for tag in (ExifTags.Base.DateTimeOriginal, ExifTags.Base.OffsetTimeOriginal)
    )
    return time + zone if time else None


def _position(gps: dict[int, Any]) -> tuple[float, float] | None:
    def degrees(value: int, side: int, negative: str) -> float:
        parts = gps[value] if isinstance(gps[value], tuple) else (gps[value],)
        total = sum(float(part) / 60**n for n, part in enumerate(parts))
        return -total if str(gps[side]).upper().startswith(negative) else total

    tags = ExifTags.GPS
    with suppress(KeyError, TypeError, ValueError):
        lat = degrees(tags.GPSLatitude, tags.GPSLatitudeRef, "S")
        lon = degrees(tags.GPSLongitude, tags.GPSLongitudeRef, "W")
        return None if math.isnan(lat + lon) else (lat, lon)  # a camera's 0/0 is NaN
    return None


def _xmp(picture: Image.Image, path: Path) -> list[Element]:
    """A sidecar file's XMP, where there is one, and then the photo's own."""
    sidecars = (path.with_name(path.name + ".xmp"), path.with_suffix(".xmp"))
    packets = [*(file.read_bytes() for file in sidecars if file.is_file()), picture.info.get("xmp")]
    roots = []
    for packet in filter(None, packets):
        with suppress(ParseError, ValueError):
            roots.append(fromstring(packet.rstrip(b"\0 \n")))
    return roots


def _xmp_list(roots: list[Element], name: str) -> list[str]:
    for root in roots:
        items = (item.text or "" for item in root.iterfind(f".//{_DC}{name}//{_RDF}li"))
        if texts := [text.strip() for text in items if text.strip()]:
            return texts
    return []


def _iptc_list(
    iptc: dict[tuple[int, int], Any], record: tuple[int, int], encoding: str
) -> list[str]:
    """Bytes that do not fit the encoding survive, and the row is then rejected with that cause."""
    values = iptc.get(record) or []
    encoding = "utf-8" if iptc.get(_IPTC_CHARSET) == b"\x1b%G" else encoding
    texts = (
        v.decode(encoding, "surrogateescape")
        for v in ([values] if isinstance(values, bytes) else values)
        if v
    )
    return [text.strip("\0 ") for text in texts if text.strip("\0 ")]
