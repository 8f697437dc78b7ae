"""From every concept's usage to its meaning: the steps in order, and what they leave.

Each step needs what those before it found out about all the concepts. They pause after each small
piece of work, so that a refresher can spread them over its rounds.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from ..blocklist import Blocklist
from ..graph import Concept
from ..method import Method
from ..time.seasons import Periods, Seasons
from ..words.lexicon import is_garbled
from ..words.splitting import shown
from .aliases import join_aliases
from .containers import assign_containers
from .entry import Entries, Entry
from .kinds import assign_kinds, assign_kinds_by_position
from .likeness import assign_representatives
from .roles import assign_roles
from .usage import Usage
from .wording import Wording, wording_of

Meaning = dict[str, Any]
"""Fields of a Concept."""

Worded = tuple[Usage, Wording]


def with_meanings(
    concepts: Mapping[str, Concept],
    usages: Mapping[str, Usage],
    traffic: Periods,
    method: Method,
    blocked: Blocklist,
) -> dict[str, Concept]:
    meanings = dict(meanings_of(concepts, usages, traffic, method, blocked))
    return {tag: replace(concept, **meanings[tag]) for tag, concept in concepts.items()}


def meanings_of(
    concepts: Mapping[str, Concept],
    usages: Mapping[str, Usage],
    traffic: Periods,
    method: Method,
    blocked: Blocklist,
) -> Iterable[tuple[str, Meaning]]:
    """The concepts need not have their places yet."""
    worded = {tag: (usage, wording_of(tag, usage)) for tag, usage in usages.items()}
    return filter(None, interpret(concepts, worded, traffic, method, blocked))


def interpret(
    concepts: Mapping[str, Concept],
    worded: Mapping[str, Worded],
    traffic: Periods,
    method: Method,
    blocked: Blocklist,
) -> Iterator[tuple[str, Meaning] | None]:
    """None for each pause, and at the end each tag with its meaning."""
    order = sorted(worded, key=lambda tag: (-worded[tag][0].users, tag))
    entries: Entries = {}
    for tag in order:
        entries[tag] = Entry(tag, concepts[tag], *worded[tag])
        yield None
    yield from assign_roles(entries)
    yield from join_aliases(entries)
    yield from assign_kinds(entries)
    yield from assign_containers(entries)
    yield from assign_kinds_by_position(entries)
    yield from _assign_seasons(entries, Seasons(traffic))
    if method.edges != "paper":
        yield from assign_representatives(entries, method)
    for tag, entry in entries.items():
        meaning = _meaning(entry, method)
        yield tag, without_kind(meaning) if has_blocked_kind(meaning, blocked) else meaning


def _assign_seasons(entries: Entries, seasons: Seasons) -> Iterator[None]:
    for entry in entries.values():
        if entry.role != "noise" and not entry.leader:
            periods: Counter[int] = Counter()
            for one in entry.group:  # the greater count, since a user may write several spellings
                periods |= Counter(dict(one.usage.periods.items()))
            if season := seasons.of(periods):
                entry.months, entry.evidence["months"] = season
            yield


def has_blocked_kind(meaning: Meaning, blocked: Blocklist) -> bool:
    return bool(meaning.get("kind")) and meaning["kind"].replace(" ", "") in blocked


def without_kind(meaning: Meaning) -> Meaning:
    evidence = {name: why for name, why in meaning["evidence"].items() if name != "kind"}
    return meaning | {"kind": None, "evidence": evidence}


def _meaning(entry: Entry, method: Method) -> Meaning:
    """An alias is the same thing as its leader, so it has the same kind, containers and season."""
    head = entry.head
    label, why = _label(entry)
    shared = {
        name: head.evidence[name] for name in ("kind", "within", "months") if name in head.evidence
    }
    meaning: Meaning = {
        "label": label,
        "role": entry.role,
        "same_as": entry.leader and entry.leader.tag,
        "aliases": tuple(sorted(alias.tag for alias in entry.aliases)),
        "kind": head.kind and head.kind.noun,
        "within": tuple(other.tag for other in head.within),
        "months": head.months,
        "evidence": {"label": why, **entry.evidence, **shared},
    }
    if method.edges != "paper":
        meaning["representatives"] = tags = tuple(sorted(entry.representatives))
        meaning["similarities"] = tuple(entry.representatives[tag] for tag in tags)
        meaning["represents"] = tuple(sorted(entry.represents))
    return meaning


def _label(entry: Entry) -> tuple[str, str]:
    wording, is_name = entry.wording, entry.role == "name"
    label = shown(wording.words, wording.languages, is_name)
    if entry.usage.spelling and not is_garbled(entry.usage.spelling[0]):
        text, users = entry.usage.spelling
        if is_name and text.islower():  # some sites keep no capitals
            text = shown(tuple(text.split()), wording.languages, is_name)
        if text not in (label, label.replace(" ", "")):  # a hashtag can have no spaces
            return text, f"{users} users typed it so"
    return label, "those are its likeliest words" if wording.words[1:] else "it is one word"
