"""The event contract: one line of JSON in, an event or the reason for rejecting it out."""

import hashlib
import time
import unicodedata
from functools import lru_cache
from typing import TypeVar

import msgspec
import numpy as np

from ..concepts.events import (
    INLINE,
    MICRODEGREES,
    Basis,
    Delete,
    Erase,
    Event,
    Image,
    Photo,
    Stamp,
    Upload,
)
from ..concepts.tags import normalize_tags, spellings_of
from .schema import (
    KEPT_TEXT_LENGTH,
    MAX_DISTINCT_TAGS,
    MAX_ID_LENGTH,
    MAX_REFERENCE_LENGTH,
    MAX_TAG_BYTES,
    MAX_TAG_LENGTH,
    MAX_TAGS,
    Body,
    Header,
)
from .times import NEVER, When, at_time, photo_time, strict_micros

MAX_EVENT_BYTES = 16 << 20
MAX_NESTING = 64
MAX_MICROS_AHEAD = 24 * 3600 * 1_000_000

REASONS = ("json", "field", "position", "time", "limit")

_BRACES_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))

T = TypeVar("T")


class InvalidEvent(Exception):
    """The line can never be applied as it stands. `reason` is one of REASONS."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class _Extras(msgspec.Struct):
    user: object = None
    id: object = None


_EXTRAS = msgspec.json.Decoder(_Extras)
_HEADER = msgspec.json.Decoder(Header)
_SCALAR = msgspec.json.Decoder[str | float | None](str | float | None)
_BODY = msgspec.json.Decoder(Body)


def parse_event(
    line: bytes, arrival: Stamp, top_categories: int, as_of: int | None = None
) -> Event:
    """Parse a line that arrived with the given stamp. `as_of` stands in for a missing `updated`."""
    check_size(line)
    header = _decode(_HEADER, line)
    user = _identifier("user", header.user)
    is_dated = header.updated not in (None, "")
    updated = parse_time(header.updated or 0) if is_dated else as_of
    stamp = _stamp(arrival, updated)
    if header.op in (None, "upload"):
        body = _decode(_BODY, line)
        is_timed = is_dated or arrival.basis is Basis.STREAM  # a file's time of reading is no time
        photo, when, is_misdated = _photo(body, top_categories, stamp.micros // 1_000_000, is_timed)
        photo_id = _identifier("id", header.id)
        text = one[:KEPT_TEXT_LENGTH] if isinstance(one := _leniently(body.text), str) else ""
        whole, rest = (photo, None) if photo.is_whole else (None, photo)
        return Upload(
            user, photo_id, stamp, whole, _image(body), rest, when.time, text, is_misdated
        )
    if stamp.basis is Basis.SENT:  # only an upload can bring something back
        stamp = stamp._replace(basis=Basis.STREAM)
    match header.op:
        case "delete":
            return Delete(user, _identifier("id", header.id), stamp)
        case "erase":
            return Erase(user, stamp)
    raise InvalidEvent("field", f"`op` must be upload, delete or erase, not {header.op!r:.40}")


def check_event(line: bytes) -> Event:
    """Parse a line as a worker would if it were sent from a file now."""
    return parse_event(
        line, Stamp(time.time_ns() // 1000, 0, 0, 0, 0, Basis.SENT), top_categories=1
    )


def parse_query(line: bytes, top_categories: int) -> tuple[str | None, Photo, Image | None]:
    """An upload as a question: its id, what it has of a photo, and its image. It needs no user."""
    check_size(line)
    body, photo_id = _decode(_BODY, line), _decode(_EXTRAS, line).id
    photo, *_ = _photo(body, top_categories, int(time.time()), is_timed=False)
    return None if photo_id is None else str(photo_id), photo, _image(body)


def user_of(line: bytes) -> str:
    """The user of a line that may be invalid, or "" if not even that can be read."""
    try:
        check_size(line)
        return _identifier("user", _decode(_EXTRAS, line).user)
    except InvalidEvent:
        return ""


def is_skipped(event: Event) -> bool:
    return isinstance(event, Upload) and event.photo is None


def lacks(event: Event) -> tuple[str, ...]:
    """What the reader of a file should be told of a photo's time."""
    if not (isinstance(event, Upload) and event.photo):
        return ()
    return ("misdated",) * event.is_misdated + ("timeless",) * (not event.time)


def parse_time(value: str | float) -> int:
    """RFC 3339 with a zone, or a Unix time, as microseconds since 1970."""
    if (micros := strict_micros(value)) is None:
        raise InvalidEvent(
            "time",
            f"{value!r:.40} is not a time: expected RFC 3339 with a zone, such as "
            "2024-05-01T12:00:00Z, or Unix seconds or milliseconds",
        )
    return micros


def check_size(line: bytes) -> None:
    check_limit("bytes in an event", len(line), MAX_EVENT_BYTES)
    if line.count(b"[") + line.count(b"{") > MAX_NESTING:
        check_limit("levels of nesting", _depth(line), MAX_NESTING)


def _depth(line: bytes) -> int:
    """How deep its brackets go outside strings, found without recursion or a loop in Python."""
    unescaped = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(_BRACES_AS_BRACKETS, _NOT_MARKS), np.uint8)
    outside = marks[~np.logical_xor.accumulate(marks == ord('"'))]
    steps = (outside == ord("[")).astype(np.int8) - (outside == ord("]"))
    return int(steps.cumsum(dtype=np.int32).max(initial=0))


def check_limit(what: str, found: int, limit: int) -> None:
    if found > limit:
        raise InvalidEvent("limit", f"more than the limit of {limit:,} {what}")


def _decode(decoder: msgspec.json.Decoder[T], line: bytes) -> T:
    try:
        return decoder.decode(line)
    except msgspec.ValidationError as error:
        raise InvalidEvent("field", str(error)) from None
    except msgspec.DecodeError as error:
        raise InvalidEvent("json", str(error)) from None
    except UnicodeDecodeError:
        raise InvalidEvent("json", "the text is not UTF-8") from None


def _leniently(raw: msgspec.Raw) -> str | float | None:
    try:
        return _SCALAR.decode(raw) if raw else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _identifier(field: str, value: object) -> str:
    text = "" if value is None else str(value)
    if not 0 < len(text) <= MAX_ID_LENGTH:
        check_limit("characters in `id` or `user`", len(text), MAX_ID_LENGTH)
        raise InvalidEvent("field", f"`{field}` is missing or empty")
    return text


def _stamp(arrival: Stamp, updated: int | None) -> Stamp:
    if updated is None:
        return arrival
    if updated > arrival.micros + MAX_MICROS_AHEAD:
        raise InvalidEvent("time", "`updated` is more than a day after the event arrived")
    return arrival._replace(micros=min(updated, arrival.micros), basis=Basis.DATED)


def _photo(
    body: Body, top_categories: int, seconds: int, is_timed: bool
) -> tuple[Photo, When, bool]:
    """The event happened by `seconds`, and if it `is_timed`, just then.

    Returns also whether it is misdated.
    """
    lat, lon = _position(body) or (0, 0)
    tags, spellings = _tags(tuple(body.tags or ()))
    categories, degrees = _categories(body, top_categories), lon / MICRODEGREES
    given = _leniently(body.uploaded)
    uploaded = photo_time(given, seconds, degrees) if given else None
    uploaded = uploaded or (at_time(seconds) if is_timed and given != 0 else NEVER)
    taken = photo_time(given := _leniently(body.taken), uploaded.time or seconds, degrees)
    when = taken or uploaded
    photo = Photo(lat, lon, tags, categories, spellings, b"", when.day)
    return photo, when, bool(given) and not taken


@lru_cache(maxsize=64)  # two uploads in three repeat the tags of one just before them
def _tags(given: tuple[str | int, ...]) -> tuple[tuple[str, ...], str]:
    """With their spellings.

    Each limit is checked before the work that it bounds. NFKC can make 18 characters of one.
    """
    check_limit("tags on a photo", len(given), MAX_TAGS)
    texts = list(map(str, given))
    check_limit("characters in a tag", max(map(len, texts), default=0), MAX_TAG_LENGTH)
    if not all(map(str.isascii, texts)):
        for text in texts:
            length = len(unicodedata.normalize("NFKC", text))
            check_limit("characters in a tag, once normalised", length, MAX_TAG_LENGTH)
    tags = normalize_tags(texts)
    check_limit("distinct tags on a photo", len(tags), MAX_DISTINCT_TAGS)
    check_limit("bytes in a photo's normalised tags", len("".join(tags).encode()), MAX_TAG_BYTES)
    return tags, spellings_of(tags, texts)


def _categories(body: Body, top: int) -> tuple[int, ...]:
    if not (given := body.categories):
        return ()
    return tuple(given if len(set(given)) == len(given) else dict.fromkeys(given))[:top]


def _position(body: Body) -> tuple[int, int] | None:
    lat, lon = _coordinate("lat", body.lat, 90), _coordinate("lon", body.lon, 180)
    if (lat is None) != (lon is None):
        raise InvalidEvent("position", "only one of `lat` and `lon` is given")
    return None if lat is None or lon is None or lat == lon == 0 else (lat, lon)


def _coordinate(field: str, value: float | str | None, limit: int) -> int | None:
    if type(value) is float and -limit <= value <= limit:
        return round(value * MICRODEGREES)
    if value in (None, "", "NA"):
        return None
    try:
        microdegrees = round(float(value or 0) * MICRODEGREES)
    except (ValueError, OverflowError):
        raise InvalidEvent("position", f"`{field}` is {value!r:.40}, not degrees") from None
    if abs(microdegrees) > limit * MICRODEGREES:
        is_scaled = abs(microdegrees) > 10**5 * MICRODEGREES
        remedy = (
            f". If that is millionths of a degree, and not metres, give --column {field}='e6(NAME)'"
        )
        raise InvalidEvent(
            "position",
            f"`{field}` is {value!r:.40}, outside -{limit} to {limit}{remedy * is_scaled}",
        )
    return microdegrees


def _image(body: Body) -> Image | None:
    if body.image_base64:
        digest = hashlib.blake2b(body.image_base64.encode(), digest_size=16).hexdigest()
        return Image(INLINE + digest, body.image_base64)
    if not (reference := body.image and body.image.strip()):
        return None
    check_limit("characters in `image`", len(reference), MAX_REFERENCE_LENGTH)
    return Image(reference)
