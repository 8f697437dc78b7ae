"""A concept in a sentence."""

from collections.abc import Mapping

from .graph import Concept


def label_of(tag: str, concepts: Mapping[str, Concept]) -> str:
    """A version of format 1 has no labels, until it is published again."""
    return concepts[tag].label or tag


def describe(tag: str, concepts: Mapping[str, Concept]) -> str:
    """As "Dark Hollow Falls, a waterfall in Shenandoah National Park, Virginia"."""
    concept, text = concepts[tag], label_of(tag, concepts)
    if concept.kind:
        is_vowel = concept.kind[0] in "aeio"
        text += f", {'an' if is_vowel else 'a'} {concept.kind}"
    if concept.within:
        around = ", ".join(containers_of(tag, concepts).values())
        text += f"{'' if concept.kind else ','} in {around}"
    return text


def containers_of(tag: str, concepts: Mapping[str, Concept]) -> dict[str, str]:
    """Those that an address would give, each with its label."""
    within = concepts[tag].within
    shown = [*within[:1], *(other for other in within[1:] if concepts[other].kind != "region")]
    return {other: _fullest_label(other, concepts) for other in shown}


def _fullest_label(tag: str, concepts: Mapping[str, Concept]) -> str:
    """The most used of its spellings that end with its kind, if any does."""
    concept = concepts[tag]
    by_use = sorted((tag, *concept.aliases), key=lambda one: -concepts[one].users)
    labels = (label_of(one, concepts) for one in by_use if concept.kind != "state")
    ending = f" {concept.kind}"
    return next((one for one in labels if one.lower().endswith(ending)), label_of(tag, concepts))
