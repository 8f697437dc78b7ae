"""A concept and the answers of recognition as rows of text, for a terminal or a notebook."""

from calendar import month_name
from collections.abc import Sequence

from ..concepts.graph import Concept, Place
from ..concepts.recognition.recognizer import Answer
from .output import describe_metres, plural

_PLACES_SHOWN = 5


def meaning_rows(concept: Concept) -> list[tuple[str, str]]:
    fields = {
        "label": ("Label", concept.label),
        "role": ("Role", concept.role),
        "same_as": ("Same as", concept.same_as),
        "aliases": ("Aliases", ", ".join(concept.aliases)),
        "kind": ("Kind", concept.kind),
        "within": ("Within", ", ".join(concept.within)),
        "months": ("In season", ", ".join(month_name[month] for month in concept.months)),
        "representatives": ("Represented by", ", ".join(concept.representatives)),
    }
    return [
        (name, f"{value}  ({concept.evidence[field]})" if field in concept.evidence else value)
        for field, (name, value) in fields.items()
        if value
    ]


def place_rows(concept: Concept) -> list[tuple[str, str]]:
    places = [_describe_place(place) for place in concept.places[:_PLACES_SHOWN]]
    if len(concept.places) > _PLACES_SHOWN:
        places.append(f"and {len(concept.places) - _PLACES_SHOWN} more")
    return [("" if row else "Places", place) for row, place in enumerate(places)]


def _describe_place(place: Place) -> str:
    spread = describe_metres(place.spread_m)
    return f"{place.lat:.5f}, {place.lon:.5f}  ±{spread}, {plural(place.users, 'user')}"


def answer_rows(answers: Sequence[Answer]) -> list[tuple[str, ...]]:
    """With a header, if there are any."""
    if not answers:
        return []
    measure = "score" if answers[0].probability is None else "probability"
    return [("concept", measure, "label", "nearest place", "looks like"), *map(_cells, answers)]


def _cells(answer: Answer) -> tuple[str, ...]:
    score = f"{answer.score:.3g}" if answer.probability is None else f"{answer.probability:.2f}"
    place = f"{answer.place.lat:.4f}, {answer.place.lon:.4f}" if answer.place else ""
    if answer.distance_m is not None:
        place = f"{describe_metres(answer.distance_m)} away"
    return answer.tag, score, answer.label, place, answer.representative or ""
