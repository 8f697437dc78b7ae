"""Each set of tags that a user has put on a photo, stored once, with how many photos have it.

Whatever counts users and not positions is answered here, without looking at a photo.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from ..arrays.columns import Allocate, Column, Lists
from ..arrays.index import Index
from ..arrays.numbering import Names, Numbering, hashes
from ..grouping import distinct, ranges, tally, unique
from ..rows import PhotoRows
from ..tags import SPELLING_GAP
from .areas import Ints


class TagSets:
    def __init__(self, allocate: Allocate) -> None:
        self.names = Names(allocate)
        """Of the tags."""
        self.user, self.photos = Column(np.int32, allocate), Column(np.int32, allocate)
        self.tags = Lists(np.int32, allocate)
        self.most_users = Column(np.int32, allocate)
        """For each tag, a number that its users have never exceeded."""
        self._last_user = Column(np.int32, allocate)
        self._numbering = Numbering(allocate)
        self._by_tag, self._by_user = Index(allocate), Index(allocate)
        self._texts, self._typed = Names(allocate), Column(np.int32, allocate)
        """Beside each item of `tags`, the text that it was typed as. 0 is none."""
        self._texts.add([""])

    def add(self, rows: PhotoRows, users: Ints) -> tuple[Ints, Ints]:
        """The number of each row's set and of each of `rows.tags`. `users` is for each row."""
        tags = self.names.add(rows.tags)
        sums = np.append(0, hashes(rows.tags)[rows.set_tags].cumsum())
        digests = np.diff(sums[rows.set_bounds]) + 3 * hashes(rows.spellings)
        sets, new = self._numbering.add(digests[rows.tag_set] + users)
        theirs = rows.tag_set[new]
        bounds = rows.set_bounds.astype(np.int64)
        lengths = np.diff(bounds)[theirs]
        items = tags[rows.set_tags[ranges(bounds[theirs], lengths)]]
        self._add_spellings([rows.spellings[one] for one in theirs.tolist()], lengths)
        self.tags.extend(items, lengths)
        self.user.extend(users[new])
        self._by_tag.add(items, np.repeat(sets[new], lengths))
        self._by_user.add(users[new], sets[new])
        self._count_users(items, np.repeat(users[new], lengths))
        self.photos.grow_to(len(self.user))
        self.photos.add_at(sets, rows.photos)
        return sets, tags

    def _add_spellings(self, spellings: list[str], lengths: Ints) -> None:
        starts = len(self._typed) + lengths.cumsum() - lengths
        self._typed.grow_to(len(self._typed) + int(lengths.sum()))
        if spelt := [at for at, one in enumerate(spellings) if one]:
            texts = [spellings[at].split(SPELLING_GAP)[: lengths[at]] for at in spelt]
            places = ranges(starts[spelt], np.fromiter(map(len, texts), np.int64))
            self._typed.values[places] = self._texts.add(list(chain.from_iterable(texts)))

    def _count_users(self, tags: Ints, users: Ints) -> None:
        """A user counts again only if another has used the tag in between."""
        self.most_users.grow_to(len(self.names))
        self._last_user.grow_to(len(self.names))
        tags, users = distinct([tags, users + 1])
        self.most_users.add_at(tags[self._last_user[tags] != users], 1)
        self._last_user.values[tags] = users

    def popular(self, users: int) -> list[str]:
        """Every tag that has ever had so many users, and a few more."""
        return self.names.of(np.flatnonzero(self.most_users.values >= users))

    def with_any(self, tags: Sequence[str]) -> Ints:
        """Sorted, and with those that no photo has any longer."""
        parts = [self._by_tag.under(self.names.number(tag)) for tag in tags]
        return parts[0] if len(parts) == 1 else unique(np.concatenate(parts))

    def with_each(self, tags: Ints) -> tuple[Ints, Ints]:
        """Columns of tag and live set. `tags` are distinct and sorted."""
        tags, sets = self._by_tag.items(tags)
        is_live = self.photos.values[sets] > 0
        return tags[is_live], sets[is_live]

    def of_users(self, users: Ints) -> Ints:
        """Sorted, as `users` must be."""
        return np.sort(self._by_user.find(users))

    def live(self, sets: Ints) -> Ints:
        return sets[self.photos.values[sets] > 0]

    def companions(
        self, tags: Sequence[str], sets: Ints, most: int, least: int
    ) -> tuple[Ints, Ints]:
        """The other tags that the most users have in these sets, and how many do.

        Each has the least such users or more. There may be more than `most`, where they tie.
        """
        sets = self.live(sets)
        others, lengths = self.tags.take(sets)
        others, users = tally(distinct([others, self.user[sets].repeat(lengths)])[0])
        kept = users >= max(least, np.sort(users)[-most - len(tags) :].min(initial=2**62))
        for tag in tags:
            kept &= others != self.names.number(tag)
        return others[kept], users[kept]

    def spellers(self, tag: str, sets: Ints) -> dict[str, int]:
        """The users who typed it in each way, in these sets, which all have it."""
        if len(self._texts) == 1:
            return {}
        sets = self.live(sets)
        places, _ = self.tags.places(sets)
        typed = self._typed[places[self.tags.items.values[places] == self.names.number(tag)]]
        texts, users = tally(distinct([typed[typed > 0], self.user[sets[typed > 0]]])[0])
        return dict(zip(self._texts.of(texts), users.tolist(), strict=True))
