"""Towns, cities, states and countries, whose names have no generic term.

No list of them is used. Each is known by some mark in how it is written, or gets no kind.
"""

from itertools import islice
from math import sqrt

from ..words.lexicon import common_demonym, is_ordinary
from ..words.terms import KINDS, QUARTERS, Kind, terms_in
from .entry import Entries, Entry
from .wording import Wording

Verdict = tuple[Kind, str]
"""A kind, and why."""

WIDE_KM, COUNTRY_KM = 60.0, 1500.0

_COUNTRY_SHARE, _BOTH_SHARES, _LEAST_USERS = 0.3, 1.12, 8
_ISLAND_SHARE = 0.1
_CITY_KM, _CONTINENT_KM = 35.0, 1200.0
_OF_A_TOWN = {"street", "square", "church", "cathedral", "basilica", "tower", "station"}
_OF_A_TOWN |= {"theatre", "museum", "market"}
_HOLDS_STATES = "states lie within it"


def as_in_an_address(entry: Entry, entries: Entries) -> str | None:
    """Apps add the nearest town with its region and country, which few people trouble to type.

    The country is then on photos from everywhere, and so is no concept.
    """
    usage, languages = entry.usage, entry.wording.languages
    is_of_a_town = usage.footprint.core_km <= 30 and usage.footprint.extent_km > 0.3
    if usage.asked < _LEAST_USERS or not is_of_a_town:
        return None
    common = list(islice(usage.commonest(_COUNTRY_SHARE), 3))
    region = next((entries[tag] for tag in common if tag in entries), None)
    country = next((tag for tag in common if tag not in entries and len(tag) > 3), None)
    if not (region and country) or country in terms_in(languages):
        return None
    is_region = (
        region.wording.is_famous and not region.wording.is_ordinary and region.spread_km >= 2
    )
    # A few users can reach any share by chance.
    shares = usage.share(region.tag) + usage.share(country) - 0.7 / sqrt(usage.asked)
    least = _BOTH_SHARES + 0.2 * bool(entry.wording.kind and entry.wording.core)
    is_habit = shares >= least and region.usage.users >= 2 * usage.users
    if is_region and is_habit and not is_ordinary(country, languages):
        return f"it is written as in an address, with {region.tag} and more"
    return None


def by_its_marks(entry: Entry) -> Verdict | None:
    wording = entry.wording
    if not wording.is_famous or wording.kind:
        return None
    is_wide, is_one_word = entry.spread_km >= WIDE_KM, len(wording.words) == 1
    code = next((alias.tag for alias in entry.aliases if len(alias.tag) == 2), None)
    may_be_initials = not (is_wide or is_one_word or wording.words[0] in QUARTERS)
    if code and len(wording.languages) == 1 and not wording.is_ordinary and not may_be_initials:
        return KINDS["state"], f"it has the postal code {code}"
    is_one_land = is_wide and entry.usage.footprint.core_km <= COUNTRY_KM
    if is_one_land and is_one_word and (people := common_demonym(entry.tag)):
        return KINDS["country"], f"it is wide, and the word {people} is as common as its name"
    return None


def is_a_quarter(wording: Wording) -> bool:
    """As the Southwest or the Midwest of a country."""
    last = wording.plain[-1]
    return last.endswith(("west", "east")) and (
        last == "midwest" or (last in QUARTERS and len(last) > 4)
    )


def by_the_compass(entry: Entry, entries: Entries) -> Verdict | None:
    if is_a_quarter(entry.wording):
        return KINDS["region"], "it is named by the compass"
    first, *rest = entry.wording.words
    whole = "".join(rest)
    if first in QUARTERS and whole in entries and entry.usage.share(whole) >= 0.5:
        return KINDS["region"], f"it is a part of {whole}, by the compass"
    return None


def by_its_position(entry: Entry, inside: list[Entry], entries: Entries) -> Verdict | None:
    """From what it lies within, whose kind is settled by now, and what lies directly within it."""
    spread, around = entry.spread_km, next(iter(entry.within), None)
    if spread >= _CONTINENT_KM and (not entry.kind or entry.is_a("country")):
        if sum(one.is_a("country") for one in inside) >= 2:
            return KINDS["continent"], "several countries lie within it"
        if entry.wording.is_famous and any(one.is_a("state") for one in inside):
            return KINDS["country"], _HOLDS_STATES
    if entry.kind:
        return None
    shores = sum(one.is_a("beach", "bay", "cove") for one in inside)
    if (
        shores >= 2
        and entry.usage.share("island") >= _ISLAND_SHARE
        and not entry.wording.is_ordinary
    ):
        return KINDS["island"], "shores lie within it, and it is tagged as one"
    if entry.wording.is_famous:
        if not around and any(one.is_a("town") for one in inside):
            return KINDS["state"], "it follows towns in their addresses"
        if around and spread >= WIDE_KM and around.evidence.get("kind") == _HOLDS_STATES:
            return KINDS["state"], f"it is wide, and lies beside states in {around.tag}"
        if around and _is_a_city_in(around, entry, entries):
            return KINDS["city"], f"it is well known, and small beside {around.tag}"
    if 0.4 <= spread <= 3 and any(one.is_a(*_OF_A_TOWN) for one in inside):
        return KINDS["district"], "streets or buildings lie within it"
    return None


def _is_a_city_in(around: Entry, entry: Entry, entries: Entries) -> bool:
    is_small = 1 <= entry.spread_km <= min(_CITY_KM, around.spread_km / 4)
    others = (entries[tag].head for tag in entry.usage.commonest(0.25) if tag in entries)
    is_in_a_city_or_park = any(
        other is not entry and other.kind and (other.kind.is_reserve or other.is_a("city"))
        for other in others
    )
    is_territory = around.wording.is_famous and not around.is_a("continent")
    return is_small and is_territory and around.spread_km >= WIDE_KM and not is_in_a_city_or_park
