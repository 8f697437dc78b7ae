"""Photos that are described as they are first classified, before it is known if they are chosen.

That saves a second fetch and forward pass, and is the only chance for a file's inline image.
"""

from collections import Counter
from collections.abc import Sequence

from ..state.keys import PhotoKey, UserKey
from ..state.photos.attachments import Attachments
from ..state.photos.records import StoredPhoto
from ..state.store import Store
from .choice import EXAMPLES_A_USER, random_rank
from .examples import EXAMPLES, Describer

MOST_CANDIDATES = 5000


class Candidates(Describer):
    def __init__(self, store: Store) -> None:
        super().__init__(store, "candidates")
        self._examples = Attachments(store, EXAMPLES)
        self._taken: Counter[UserKey] = Counter()

    def wanted(self, photos: Sequence[StoredPhoto]) -> set[PhotoKey]:
        if self._taken.total() >= MOST_CANDIDATES:
            self._taken.clear()  # the learner's own count is the one that lasts
        room, keys = MOST_CANDIDATES - len(self.kept), set[PhotoKey]()
        for key in (photo.key for photo in photos):
            has_room = len(keys) < room and self._taken[key[0]] < EXAMPLES_A_USER
            if has_room and key not in self._examples and key not in self.kept:
                self._taken[key[0]] += 1
                keys.add(key)
        return keys

    def thin_out(self, examples: set[PhotoKey]) -> None:
        """Leave each user within their bound, and room for as many again."""
        waiting = self.kept.keys()
        self.kept.drop(waiting & examples)
        held, room = Counter(user for user, _ in examples), MOST_CANDIDATES // 2
        for key in sorted(waiting - examples, key=random_rank):
            held[key[0]] += 1
            if room > 0 and held[key[0]] <= EXAMPLES_A_USER:
                room -= 1
            else:
                self.kept.drop([key])
