"""Thumbnails of inline images.

An image that came inside its event is gone once it is classified. A small copy waits in its place,
until the learner knows whether the photo is to be an example.
"""

import io
from collections import Counter
from collections.abc import Iterable

from PIL import Image as Pictures
from PIL import ImageOps

from ..concepts.events import ImageFailure, Upload
from ..inference.decode import decode
from ..inference.fetch import from_base64
from ..state.examples import Key, Shelf
from ..state.keys import UserKey
from ..state.records import Live
from ..state.store import Store
from ..state.writer import Batch
from .choice import EXAMPLES_A_USER, lot

MOST_THUMBNAILS = 5000
_SIDE = 320


class Thumbnails:
    def __init__(self, store: Store) -> None:
        self.shelf = Shelf(store, "thumbnails")
        self._store = store
        self._taken: Counter[UserKey] = Counter()

    def offer(self, batch: Batch) -> None:
        """Call it once the batch is written."""
        inline = [
            (user, event, event.image.base64)
            for user, events in batch.events.items()
            for event in events
            if isinstance(event, Upload) and event.photo and event.image and event.image.base64
        ]
        room = MOST_THUMBNAILS - len(self.shelf) if inline else 0
        if self._taken.total() >= MOST_THUMBNAILS:
            self._taken.clear()  # the learner's own count is the one that lasts
        for user, upload, text in inline:
            if room > 0 and self._taken[user] < EXAMPLES_A_USER and self._keep(user, upload, text):
                self._taken[user] += 1
                room -= 1

    def thin_out(self, waiting: Iterable[Key], examples: Iterable[Key]) -> None:
        """Leave each user within their bound, and room for as many again."""
        held, room = Counter(user for user, _ in examples), MOST_THUMBNAILS // 2
        for key in sorted(waiting, key=lot):
            held[key[0]] += 1
            if room > 0 and held[key[0]] <= EXAMPLES_A_USER:
                room -= 1
            else:
                self.shelf.drop([key])

    def _keep(self, user: UserKey, upload: Upload, base64: str) -> bool:
        album = self._store.shard_of(user).parts_of_albums({user: [upload.id]})[user]
        record, data = album.get(upload.id), from_base64(base64)
        if not isinstance(record, Live) or record.stamp != upload.stamp:
            return False  # another event has won
        picture = data if isinstance(data, ImageFailure) else decode(data, _SIDE)
        if isinstance(picture, ImageFailure):
            return False
        side, small = min(_SIDE, *picture.size), io.BytesIO()
        ImageOps.cover(picture, (side, side), Pictures.Resampling.BICUBIC).save(
            small, "JPEG", quality=90
        )
        return self.shelf.put((user, upload.id), album.packed[upload.id], small.getvalue())
