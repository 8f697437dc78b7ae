"""The arguments of a question, checked as those of a row are."""

from collections.abc import Iterable
from datetime import date

from ..concepts.errors import PlacegraphError
from ..concepts.globe import Position
from ..concepts.recognition.recognizer import Question
from ..events.parsing import InvalidEvent, parse_query
from .records import to_json


def question_of(
    lat: float | None,
    lon: float | None,
    categories: Iterable[int] = (),
    tags: Iterable[str] = (),
    top_categories: int = 0,
) -> Question:
    tags = [tags] if isinstance(tags, str) else tags
    line = to_json({"lat": lat, "lon": lon, "categories": categories, "tags": tags})
    try:
        return Question.about(parse_query(line, top_categories)[1])
    except InvalidEvent as error:
        raise PlacegraphError(f"{error}.") from None


def position_of(lat: float | None, lon: float | None) -> Position | None:
    """In an upload 0,0 is no position, but whoever asks about it means it."""
    return (0, 0) if lat == lon == 0 else question_of(lat, lon).position


def date_of(given: date | str | None) -> date | None:
    """A datetime or Timestamp gives its own day."""
    if given is None or given != given:  # NaT or NaN, as in a column with gaps
        return None
    try:
        return date.fromisoformat(str(given)[:10])
    except ValueError:
        raise PlacegraphError(f"{given!r} is not a date such as 2024-05-01.") from None
