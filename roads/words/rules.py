"""The paper's text rules: n-grams over classes of words, each of which gives a label.

The paper does not list its words or rules, so these are ours. vocabulary.py has the classes.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..verdict import Verdict
from .vocabulary import classes_in_sentences, classes_in_tags

_STATED, _IMPLIED = 0.8, 0.55


class _Rule(NamedTuple):
    in_text: str
    in_tag: str
    passable: bool
    probability: float
    says: str
    needs_a_road: bool = True
    """In the same text, though perhaps in another sentence."""


# The first that matches counts. A tag's pattern is stricter: #openroad is about holidays.
_RULES = (
    _Rule(r"I|N.{0,2}P", r"I|NP", False, _STATED, "impassable", needs_a_road=False),
    _Rule(r"[NF].{0,6}[OA]", r"RN[OA]", False, _STATED, "not open yet"),
    _Rule(r"A", r"RA|AR", True, _STATED, "open again"),
    _Rule(r"N.?C", r"RNC", True, _IMPLIED, "not closed"),
    _Rule(r"R.{0,8}C|C.{0,8}R", r"RC|CR", False, _STATED, "closed"),
    _Rule(r"^[^F]*P", r"^R?P|RP", True, _STATED, "passable", needs_a_road=False),
    _Rule(r"R.{0,5}O", r"RO", True, _STATED, "open"),
    _Rule(r"R.{0,4}W|W.{0,8}R", r"RW|WR", False, _IMPLIED, "under water"),
)


def judge_words(tags: Sequence[str], text: str) -> Verdict | None:
    """None if no rule matches, which the paper takes for no evidence."""
    sentences = [one for one in classes_in_sentences(text) if "Q" not in one]
    names_a_road = any("R" in one for one in sentences)
    each_tag = classes_in_tags(tags)
    for rule in _RULES:
        applies = names_a_road or not rule.needs_a_road
        if applies and any(re.search(rule.in_text, one) for one in sentences):
            return Verdict(rule.passable, rule.probability, f"the text says a road is {rule.says}")
        if any(re.search(rule.in_tag, one) for one in each_tag):
            return Verdict(rule.passable, rule.probability, f"a tag says a road is {rule.says}")
    if {"R", "C"} <= set(each_tag):  # typed as two tags, which are stored in no order
        return Verdict(False, _IMPLIED, "two tags say a road is closed")
    return None
