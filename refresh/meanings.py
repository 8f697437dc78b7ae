"""The concepts' meanings, worked out again and again, a little in each round.

A pass gathers the usage of the concepts that changed, interprets them all, and then replaces the
meanings together, so those of one version never contradict each other. Three things do not wait for
a pass: a new concept gets what its own usage says, a retired one is no longer named by any other,
and a spelling goes as soon as too few of its users are left.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from ..concepts.blocklist import Blocklist
from ..concepts.graph import Concept
from ..concepts.meaning.interpret import Meaning, Worded, has_blocked_kind, interpret, without_kind
from ..concepts.meaning.usage import gather, usual_spelling
from ..concepts.meaning.wording import wording_of
from ..concepts.method import Method
from ..concepts.tables import Tables
from ..concepts.time.seasons import Periods
from .passes import Passes

_LISTS = ("aliases", "within", "represents", "representatives")
_STEPS_A_CHECK = 20


class Meanings:
    def __init__(
        self,
        tables: Tables,
        concepts: Mapping[str, Concept],
        method: Method,
        progress: Callable[[], None],
    ) -> None:
        """`concepts` is the draft's own, and changes between the calls."""
        self.by_tag: dict[str, Meaning] = {}
        self.passes = Passes(self._one_pass, progress)
        self._tables, self._concepts, self._method = tables, concepts, method
        self._progress = progress
        self._worded: dict[str, Worded] = {}
        self._traffic: Periods = {}
        self._blocked = Blocklist()
        self._stale: set[str] = set()
        self._unmeant: set[str] = set()
        self._named_by: dict[str, set[str]] = defaultdict(set)
        self._withdrawn: set[str] = set()
        """Since the pass took its copy of the concepts."""
        self._changed: set[str] = set()

    def note_change(self, tag: str) -> None:
        self._stale.add(tag)
        if tag not in self.by_tag:
            self._unmeant.add(tag)
        self.passes.is_due = True

    def block(self, blocked: Blocklist) -> None:
        """A kind is a word that can be blocked too, whether or not it is a concept."""
        self._blocked, self.passes.is_due = blocked, True
        for tag, meaning in list(self.by_tag.items()):
            if has_blocked_kind(meaning, blocked):
                self._set(tag, meaning)

    def check_spelling(self, tag: str) -> None:
        """Call it when a tag has lost a photo."""
        usage, _ = self._worded.get(tag, (None, None))
        if usage and usage.spelling:
            text, _ = usual_spelling(self._tables.spellers(tag), usage.users) or (None, 0)
            if text != usage.spelling[0]:
                self.withdraw(tag)

    def withdraw(self, tag: str) -> None:
        self.by_tag.pop(tag, None)
        self._worded.pop(tag, None)
        self._withdrawn.add(tag)
        self._unmeant.add(tag)
        self.passes.is_due = True
        self._unname(tag)

    def update(self, seconds: float) -> set[str]:
        """Work for about so long. Returns the tags whose meanings changed. Each concept has one."""
        if (traffic := self._tables.timeline.traffic) != self._traffic:
            self._traffic, self.passes.is_due = traffic, True
        self.passes.work(seconds)
        concepts, unmeant, self._unmeant = self._concepts, self._unmeant, set()
        for tag in (one for one in unmeant if one in concepts and one not in self.by_tag):
            self._progress()
            own = {tag: self._worded[tag]} if tag in self._worded or self._gather(tag) else {}
            steps = interpret(concepts, own, self._traffic, self._method, self._blocked)
            found = dict(filter(None, steps))
            self._set(tag, found.get(tag, {"label": tag}))
        changed, self._changed = self._changed, set()
        return changed

    def _one_pass(self) -> Iterator[None]:
        concepts, stale, self._stale = self._concepts, self._stale, set()
        for tag in stale:
            if tag in concepts:
                self._gather(tag)
                yield
        self._withdrawn.clear()
        found = {}
        steps = interpret(
            dict(concepts), dict(self._worded), self._traffic, self._method, self._blocked
        )
        for number, result in enumerate(steps, 1):
            if result and result[1] != self.by_tag.get(result[0]):
                found[result[0]] = result[1]
            if number % _STEPS_A_CHECK == 0:
                yield
        for tag in found.keys() - self._withdrawn:
            self._set(tag, found[tag])
        for tag in self._withdrawn:
            self._unname(tag)

    def _gather(self, tag: str) -> bool:
        if usage := gather(self._tables, tag):
            _, earlier = self._worded.get(tag, (None, None))
            self._worded[tag] = usage, wording_of(tag, usage, earlier)
        return usage is not None

    def _set(self, tag: str, meaning: Meaning) -> None:
        is_blocked = has_blocked_kind(meaning, self._blocked)
        self.by_tag[tag] = without_kind(meaning) if is_blocked else meaning
        self._changed.add(tag)
        words = _words(" ".join(meaning.get("evidence", {}).values()))
        links = [meaning.get("same_as"), *(one for name in _LISTS for one in meaning.get(name, ()))]
        for other in filter(None, [*links, *(word for word in words if word in self._worded)]):
            self._named_by[other].add(tag)

    def _unname(self, gone: str) -> None:
        for tag in self._named_by.pop(gone, set()) & self.by_tag.keys():
            self.by_tag[tag] = _without(gone, self.by_tag[tag])
            self._changed.add(tag)


def _without(gone: str, meaning: Meaning) -> Meaning:
    left = dict(meaning)
    for name in meaning.keys() & _LISTS:
        left[name] = tuple(tag for tag in meaning[name] if tag != gone)
    if "similarities" in meaning:
        edges = zip(meaning["representatives"], meaning["similarities"], strict=True)
        left["similarities"] = tuple(likeness for tag, likeness in edges if tag != gone)
    if meaning.get("same_as") == gone:
        left["same_as"] = None
    reasons = meaning.get("evidence", {}).items()
    left["evidence"] = {name: why for name, why in reasons if gone not in _words(why)}
    return left


def _words(text: str) -> list[str]:
    return re.split(r"[ ,;]+", text)
