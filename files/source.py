"""A file's bytes, decompressed, and its lines."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ..events.parsing import MAX_EVENT_BYTES
from .row import STDIN, Unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

READ_ERRORS = (
    OSError,
    EOFError,
    UnicodeError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)

_SEVERAL = "is an archive of several files. Unpack it, and name the files."
_NOT_READ: dict[bytes | tuple[bytes, ...], str] = {
    b"\xd0\xcf\x11\xe0": "a spreadsheet's own format",
    b"SQLite format": "an SQLite database or a GeoPackage",
    (b"PGDMP", b"-- MySQL dump", b"--\n-- PostgreSQL", b"INSERT INTO"): "an SQL dump",
    b"Obj\x01": "Avro",
    (b"ARROW1", b"FEA1"): "Arrow or Feather",
    (b"ORC\n", b"ORC\x11"): "ORC",
    b"\x89HDF": "HDF5",
    b"\0\0\x27\x0a": "a shapefile",
    (b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle",
    (b"X\n\0", b"RDX"): "R's own format",
    (b"7z\xbc\xaf", b"Rar!"): "a 7z or RAR archive",
    b"jsonFlickrApi(": "JSONP (ask Flickr for nojsoncallback=1)",
    b"%PDF": "a PDF",
}
_ANY_FILE_MAY_UNPACK_TO = 64 << 20
_MOST_SWELLING = 200


def refuse_if_swollen(what: str, packed: int, unpacked: int, remedy: str) -> None:
    """For what a library unpacks in one go, where a few bytes could ask for all the memory."""
    if unpacked > _ANY_FILE_MAY_UNPACK_TO + _MOST_SWELLING * packed:
        raise Unreadable(
            f"has {what} of {packed:,} bytes that would take {unpacked:,} in memory. {remedy}"
        )


def open_raw(path: Path) -> io.BufferedReader:
    # Not sys.stdin: exiting while a thread is reading that aborts the interpreter.
    return open(0, "rb", closefd=False) if path == STDIN else path.open("rb")


def decompressed(raw: io.BufferedReader) -> io.BufferedReader:
    """Goes by the first bytes, never by the file's name."""
    openers: dict[bytes, Any] = {
        b"\x1f\x8b": gzip.open,
        b"BZh": bz2.open,
        b"\xfd7zXZ": lzma.open,
        b"\x28\xb5\x2f\xfd": zstd.open,
        b"PK\x03\x04": _only_member,
    }
    head = raw.peek(8)
    opener = next((opener for magic, opener in openers.items() if head.startswith(magic)), None)
    data = io.BufferedReader(opener(raw)) if opener else raw
    head = data.peek(512)
    if kind := next((kind for magic, kind in _NOT_READ.items() if head.startswith(magic)), None):
        raise Unreadable(f"is {kind}, which is not read. Export it as CSV, JSON or Parquet.")
    if head[257:262] == b"ustar":
        raise Unreadable(_SEVERAL)
    return data


def _only_member(raw: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(raw)
    if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
        raise Unreadable("is a spreadsheet's own format. Save it as CSV UTF-8.")
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if len(members) != 1:
        raise Unreadable(_SEVERAL)
    (member,) = members
    if member.compress_type != zipfile.ZIP_DEFLATED:  # the only one that zipfile unpacks bit by bit
        refuse_if_swollen("a member", member.compress_size, member.file_size, "Unpack it first.")
    try:
        return archive.open(member)
    except RuntimeError as error:  # a password, or a method that zipfile lacks
        raise Unreadable(f"cannot be unpacked: {error}") from None


def as_text(data: io.BufferedReader, encoding: str | None) -> io.TextIOWrapper:
    """UTF-8, 16 or 32 unless told. Other bytes survive, so that only their own row is rejected."""
    encoding = encoding or json.detect_encoding(data.peek(4)[:4])
    return io.TextIOWrapper(data, encoding, errors="surrogateescape")


def lines_of(text: io.TextIOWrapper) -> Iterator[str]:
    """A line past the limit is cut just after it, and so is rejected without being held whole."""
    while line := text.readline(MAX_EVENT_BYTES + 1):
        yield line.lstrip("\ufeff") or "\n"  # files joined with `cat` keep their byte order marks
        while len(line) > MAX_EVENT_BYTES and not line.endswith("\n"):
            line = text.readline(MAX_EVENT_BYTES + 1)


def as_bytes(text: str) -> bytes:
    return text.rstrip("\n").encode(errors="surrogateescape")
