"""Which stored photo a file in a folder is.

Its path within the folder is its id, but that alone would mislead. Another folder may hold another
IMG_0001.JPG, and a file has another such path when it is read alone or with a subfolder.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath

from msgspec.structs import replace

from ..concepts.events import Event, Upload
from ..state.photos.records import Live, Record, unhidden
from ..state.photos.user_data import photos_of
from ..state.store import Store

_SAME_SHOT_SECONDS = 3600
"""A time with no zone shifts a little when the position is corrected."""


class KnownPhotos:
    """For one run. Each user's photos are as they were when the run first met that user."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._by_name: dict[str, dict[str, dict[str, Record]]] = {}
        self._ids: dict[tuple[str, Path], str] = {}

    def identify(self, events: Iterable[tuple[Event, Path | None]]) -> list[Event]:
        """Events come with their photo's file, if they were read from one."""
        return [
            self._identified(event, file) if file and isinstance(event, Upload) else event
            for event, file in events
        ]

    def _identified(self, upload: Upload, file: Path) -> Upload:
        id = self._ids.setdefault((upload.user, file), self._id_for(upload, file))
        return replace(upload, id=id)

    def _id_for(self, upload: Upload, file: Path) -> str:
        namesakes = self._of_user(upload.user).get(file.name, {})
        live = {id: record for id, record in namesakes.items() if isinstance(record, Live)}
        here = [id for id, record in live.items() if record.image == str(file)]
        if here or str(file) in namesakes:
            return here[0] if here else str(file)
        if copies := [id for id, record in live.items() if _is_copy(upload, record)]:
            return upload.id if upload.id in copies else copies[0]
        is_taken = upload.id in live and not _is_edit(upload, live[upload.id])
        return str(file) if is_taken else upload.id

    def _of_user(self, user: str) -> dict[str, dict[str, Record]]:
        if user not in self._by_name:
            by_name: dict[str, dict[str, Record]] = defaultdict(dict)
            for id, record in photos_of(self._store, user).records():
                by_name[PurePath(id).name][id] = unhidden(record)
            self._by_name[user] = by_name
        return self._by_name[user]


def _is_copy(upload: Upload, stored: Live) -> bool:
    new, old = upload.photo, stored.photo
    return new is not None and (
        (upload.time, new.lat, new.lon, new.tags) == (stored.time, old.lat, old.lon, old.tags)
    )


def _is_edit(upload: Upload, stored: Live) -> bool:
    """In doubt it is not: a photo counted twice does less harm than one that is lost."""
    new = upload.photo or upload.rest
    if new is None or (stored.image and Path(stored.image).exists()):
        return False
    if (new.lat, new.lon) == (stored.lat, stored.lon):
        return True
    if upload.time and stored.time:
        return abs(upload.time - stored.time) < _SAME_SHOT_SECONDS
    return new.tags == stored.photo.tags
