"""Which stored photo a file in a folder is.

Its path within the folder is its id, but that alone would mislead. Another folder may hold another
IMG_0001.JPG, and a file has another such path when it is read alone or with a subfolder.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

import msgspec
from msgspec.structs import replace

from ..concepts.events import Event, Upload
from ..events.parsing import InvalidEvent, check_event
from ..files.row import Row
from ..state.photos.records import Live, Record, unhidden
from ..state.photos.user_data import photos_of
from ..state.store import Store

_SAME_SHOT_SECONDS = 3600
"""A time with no zone shifts a little when the position is corrected."""


class KnownPhotos:
    """For one run. Each user's photos are as they were when the run first met that user."""

    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._by_name: dict[str, dict[str, dict[str, Record]]] = {}
        self._ids: dict[tuple[str, Path], str] = {}

    def identify(self, events: Iterable[tuple[Event, Path | None]]) -> list[Event]:
        """Events come with their photo's file, if they were read from one."""
        return [
            replace(event, id=self._id_for(event, file, event.id))
            if file and isinstance(event, Upload)
            else event
            for event, file in events
        ]

    def for_kafka(self, row: Row) -> Row:
        """A new photo goes by its full path, since a namesake may be on its way to the store."""
        with suppress(InvalidEvent):
            if row.photo and isinstance(upload := check_event(row.event()), Upload):
                id = self._id_for(upload, row.photo, str(row.photo))
                fields = msgspec.json.decode(row.line) | {"id": id}
                return row._replace(line=msgspec.json.encode(fields))
        return row

    def _id_for(self, upload: Upload, file: Path, if_new: str) -> str:
        id = self._stored_id(upload, file) or if_new
        return self._ids.setdefault((upload.user, file), id)

    def _stored_id(self, upload: Upload, file: Path) -> str | None:
        """Or its full path, if another photo has its path within the folder."""
        namesakes = self._of_user(upload.user).get(file.name, {})
        live = {id: record for id, record in namesakes.items() if isinstance(record, Live)}
        here = [id for id, record in live.items() if record.image == str(file)]
        if here or str(file) in namesakes:
            return here[0] if here else str(file)
        if copies := [id for id, record in live.items() if _is_copy(upload, record)]:
            return upload.id if upload.id in copies else copies[0]
        edited = (id for id in live if _was_at(id, upload.id) and _is_edit(upload, live[id]))
        return next(edited, str(file) if upload.id in live else None)

    def _of_user(self, user: str) -> dict[str, dict[str, Record]]:
        if user not in self._by_name:
            by_name: dict[str, dict[str, Record]] = defaultdict(dict)
            for id, record in photos_of(self._store, user).records() if self._store else ():
                by_name[PurePath(id).name][id] = unhidden(record)
            self._by_name[user] = by_name
        return self._by_name[user]


def _is_copy(upload: Upload, stored: Live) -> bool:
    new, old = upload.photo, stored.photo
    return new is not None and (
        (upload.time, new.lat, new.lon, new.tags) == (stored.time, old.lat, old.lon, old.tags)
    )


def _was_at(id: str, within: str) -> bool:
    """Is it that path within a folder, or such a full path in a folder that has gone?"""
    is_full = Path(id).is_absolute() and id.endswith(f"/{within}")
    return id == within or (is_full and not Path(id).exists())


def _is_edit(upload: Upload, stored: Live) -> bool:
    """In doubt it is not: a photo counted twice does less harm than one that is lost."""
    new = upload.photo or upload.rest
    if new is None or (stored.image and Path(stored.image).exists()):
        return False
    if upload.time and stored.time:
        return abs(upload.time - stored.time) < _SAME_SHOT_SECONDS
    return (new.lat, new.lon) == (stored.lat, stored.lon) or new.tags == stored.photo.tags
