"""A user's hash: their records, their revision, and a marker if they were erased or banned.

Records lie in compressed blocks, in the order of their ids, so that an outing's photos lie together
and share their bytes. A block is named for its first id, and an index lists those. A record whose
image is awaited is loose, in a field of its own, where the image stage can change it without
getting in an agent's way. No record is in two places.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import accumulate, pairwise

import msgspec

from ..compression import compress, decompress
from .precedence import Marker
from .records import PHOTO_FIELD_PREFIX, Live, Record, Uploaded, decode

REVISION_FIELD, MARKER_FIELD, INDEX_FIELD = "revision", "erased", "index"
BLOCK_BYTES = 12_000
"""Before compression. It is what an edit rewrites."""

_BLOCK_PREFIX = "@"

Packed = dict[str, bytes]
Writes = dict[str, bytes | None]
"""For ids or fields. None deletes."""

_encode = msgspec.msgpack.Encoder().encode
_decode_block = msgspec.msgpack.Decoder(Packed).decode
_decode_index = msgspec.msgpack.Decoder(list[tuple[int, str]]).decode


def awaits_its_image(record: Record | None) -> bool:
    return isinstance(record, Uploaded) and record.unclassified is not None


class UserPhotos:
    """The whole hash, or some fields of it. Records stay packed until they are asked for."""

    def __init__(self, fields: Iterable[tuple[str, bytes | None]]) -> None:
        self.revision = ""
        self.marker: Marker | None = None
        self.packed: Packed = {}
        self.loose: set[str] = set()
        self._index: list[tuple[int, str]] = []
        """Each block's first id, after its length: so numbers come in their order."""
        self._blocks: dict[str, Packed] = {}
        self.take_in(fields)

    def take_in(self, fields: Iterable[tuple[str, bytes | None]]) -> None:
        for field, value in fields:
            if not value:
                continue
            if field[0] == _BLOCK_PREFIX:
                block = self._blocks[field[1:]] = _decode_block(decompress(value))
                self.packed |= block
            elif field[0] == PHOTO_FIELD_PREFIX:
                self.packed[field[1:]] = value
                self.loose.add(field[1:])
            elif field == REVISION_FIELD:
                self.revision = value.decode()
            elif field == INDEX_FIELD:
                self._index = _decode_index(value)
            elif field == MARKER_FIELD:
                self.marker = msgspec.msgpack.decode(value, type=Marker)

    def fields_for(self, ids: Collection[str], length: int) -> list[str]:
        """Those that may hold these records, in a hash of this length."""
        blocks = {self._block_of(one) for one in ids} if self._index else ()
        others = bool(self.revision) + bool(self.marker) + bool(self._index) + len(self._index)
        loose = [PHOTO_FIELD_PREFIX + one for one in ids] if length > others else []
        return [_BLOCK_PREFIX + name for name in blocks] + loose

    def get(self, photo_id: str) -> Record | None:
        packed = self.packed.get(photo_id)
        return decode(packed) if packed else None

    def records(self) -> Iterator[tuple[str, Record]]:
        return ((photo_id, decode(packed)) for photo_id, packed in self.packed.items())

    def live(self) -> Iterator[Live]:
        return (record for record in map(decode, self.packed.values()) if type(record) is Live)

    def change(self, records: Writes, loose: Collection[str] = ()) -> Writes:
        """Take in these records, of which some stay `loose`. Returns the fields to write."""
        fields: Writes = {}
        touched: dict[str, Packed] = {}
        for photo_id, packed in records.items():
            was_loose, is_loose = photo_id in self.loose, photo_id in loose
            if was_loose or is_loose:
                fields[PHOTO_FIELD_PREFIX + photo_id] = packed if is_loose else None
                (self.loose.add if is_loose else self.loose.remove)(photo_id)
            if packed and not is_loose:
                self._touch(photo_id, touched)[photo_id] = packed
            elif not was_loose and photo_id in self.packed:
                del self._touch(photo_id, touched)[photo_id]
            if packed:
                self.packed[photo_id] = packed
            else:
                del self.packed[photo_id]
        return fields | self._rewrite(touched) if touched else fields

    def _block_of(self, photo_id: str) -> str:
        return self._index[max(0, bisect_right(self._index, (len(photo_id), photo_id)) - 1)][1]

    def _touch(self, photo_id: str, touched: dict[str, Packed]) -> Packed:
        name = self._block_of(photo_id) if self._index else ""
        if name not in touched:
            touched[name] = self._blocks.pop(name) if name else {}
        return touched[name]

    def _rewrite(self, touched: Mapping[str, Packed]) -> Writes:
        fields: Writes = {_BLOCK_PREFIX + name: None for name in touched if name}
        last, names = self._index[-1][1] if self._index else "", set()
        for name, records in touched.items():
            for block in _split(records, is_last=name == last):
                names.add(first := next(iter(block)))
                self._blocks[first] = block
                fields[_BLOCK_PREFIX + first] = compress(_encode(block))
        if names != touched.keys():
            kept = [entry for entry in self._index if entry[1] not in touched]
            self._index = sorted(kept + [(len(name), name) for name in names])
            fields[INDEX_FIELD] = _encode(self._index) if self._index else None
        return fields


def _split(records: Packed, is_last: bool) -> Iterator[Packed]:
    """The last block is where new photos mostly go, so those split off it are full."""
    ids = sorted(sorted(records), key=len)
    values = list(map(records.__getitem__, ids))
    cuts, total = [0], sum(map(len, values))
    if total > BLOCK_BYTES:
        sums = list(accumulate(map(len, values)))
        size = BLOCK_BYTES if is_last else total // (total // BLOCK_BYTES + 1) + 1
        cuts += (bisect_right(sums, limit) for limit in range(size, total, size))
    for start, stop in pairwise([*cuts, len(ids)]):
        if stop > start:
            yield dict(zip(ids[start:stop], values[start:stop], strict=True))
