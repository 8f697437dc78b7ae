"""Small photos, with metadata as cameras and photo managers write it."""

import struct

from PIL import ExifTags, Image

SANTIAGO = (-33_860_000, -70_500_000)

_GPS = {1: "S", 2: (33.0, 51.0, 36.0), 3: "W", 4: (70.0, 30.0, 0.0)}
_NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "ms": "http://ns.microsoft.com/photo/1.0/",
}


def bag(name, *words):
    items = "".join(f"<rdf:li>{word}</rdf:li>" for word in words)
    return f"<{name}><rdf:Bag>{items}</rdf:Bag></{name}>"


def xmp(elements, attributes=""):
    spaces = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMESPACES.items())
    about = f"<rdf:Description {attributes}>{elements}</rdf:Description>"
    return f"<x:xmpmeta {spaces}><rdf:RDF>{about}</rdf:RDF></x:xmpmeta>".encode()


_TAGGED = xmp(bag("dc:subject", "Río Maipo", "andes"))


def exif_of(gps=_GPS, taken="2019:12:31 23:00:00", artist=None, windows="", packet=None):
    exif, names = Image.Exif(), ExifTags.Base
    fields = {
        ExifTags.IFD.GPSInfo: gps,
        ExifTags.IFD.Exif: {names.DateTimeOriginal: taken, names.OffsetTimeOriginal: "-03:00"},
        names.Artist: artist,
        names.XPKeywords: windows.encode("utf-16-le"),
        names.XMLPacket: packet,
    }
    exif.update({tag: value for tag, value in fields.items() if value})
    return exif


def save(path, packet=_TAGGED, iptc=(), **exif):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (32, 32)).save(path, exif=exif_of(**exif).tobytes(), xmp=packet)
    if iptc:
        records = b"".join(b"\x1c\x02\x19" + struct.pack(">H", len(word)) + word for word in iptc)
        block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records
        jpeg = path.read_bytes()
        path.write_bytes(b"\xff\xd8\xff\xed" + struct.pack(">H", len(block) + 2) + block + jpeg[2:])
