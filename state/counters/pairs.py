"""The users of each pair of tags: how they are laid out, changed and read back.

A tag's number is a hash, so writers need no dictionary, and a rare tag costs its pairs no name.
Pairs lie in pages, by the lesser number. A page is a list of chunks that add up: each write pushes
one, and once they come to about half of the first, a writer folds them all into a compressed one.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...concepts.steps.areas import Ints
from ..compression import ZstdError, compress, decompress

if TYPE_CHECKING:
    from ..shard import Head, Shard

Numbers = NDArray[np.uint64]

PAGES = 1024
TOKEN_BYTES = 16
"""A chunk begins with the token of the write that made it, and then says which kind it is."""
PLAIN, FOLDED = b"p", b"f"

_PAGE_SHIFT = np.uint64(64 - (PAGES - 1).bit_length())
_ROW = np.dtype([("first", "<u8"), ("second", "<u8"), ("users", "<i4")])
_BYTES_A_READ, _MOST_PAGES_A_READ = 2 << 20, 64


@lru_cache(maxsize=1 << 16)
def _digest(tag: str) -> bytes:
    return hashlib.blake2b(tag.encode(), digest_size=8).digest()


def tag_numbers(tags: Iterable[str]) -> Numbers:
    return np.frombuffer(b"".join(map(_digest, tags)), "<u8")


def page_of(first: Numbers) -> Ints:
    return (first >> _PAGE_SHIFT).astype(np.int64)


class Pairs(NamedTuple):
    """Columns: the lesser number, the greater, and their users or what to add to those."""

    first: Numbers = np.zeros(0, np.uint64)
    second: Numbers = np.zeros(0, np.uint64)
    users: NDArray[np.int32] = np.zeros(0, np.int32)

    @classmethod
    def from_rows(cls, packed: bytes) -> Self:
        rows = np.frombuffer(packed, _ROW)
        return cls(rows["first"], rows["second"], rows["users"])

    @classmethod
    def joined(cls, parts: Iterable["Pairs"]) -> Self:
        return cls(*map(np.concatenate, zip(cls(), *parts, strict=True)))

    def some(self, which: NDArray[np.bool_ | np.integer] | slice) -> "Pairs":
        return Pairs(self.first[which], self.second[which], self.users[which])

    def chunks(self) -> tuple[list[tuple[int, int, bool]], bytes]:
        """Each page that changes, with its rows' length and whether any lose; and the rows."""
        pages = page_of(self.first).astype(np.int16)
        order = np.argsort(pages, kind="stable")
        rows = np.empty(len(order), _ROW)
        rows["first"], rows["second"], rows["users"] = (column[order] for column in self)
        lengths = np.bincount(pages, minlength=PAGES) * _ROW.itemsize
        loses = np.bincount(pages[self.users < 0], minlength=PAGES) > 0
        (used,) = lengths.nonzero()
        columns = used.tolist(), lengths[used].tolist(), loses[used].tolist()
        return list(zip(*columns, strict=True)), rows.tobytes()

    def summed(self) -> "Pairs":
        """Each pair once, unless it comes to zero, and in the order of the pages."""
        if not len(self.first):
            return self
        # One key sorts several times faster than two, and nearly always tells the pairs apart.
        keys = self.first ^ (self.second >> np.uint64(22))
        order = np.argsort(keys)
        first, second, keys = self.first[order], self.second[order], keys[order]
        differs = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
        if (differs & (keys[1:] == keys[:-1])).any():
            order = np.lexsort([self.second, self.first])
            first, second = self.first[order], self.second[order]
            differs = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
        starts = np.flatnonzero(np.append(True, differs))
        users = np.add.reduceat(self.users[order], starts, dtype=np.int32)
        starts = starts[users != 0]
        return Pairs(first[starts], second[starts], users[users != 0])


def read_pages(
    shard: "Shard", pages: Sequence[int]
) -> Iterator[tuple["Head", dict[int, list[bytes]]]]:
    """The chunks of each, about 2 MB at a time."""
    done, many = 0, 2
    while some := pages[done : done + many]:
        head, replies = shard.read([("LRANGE", shard.keys.page(page), 0, -1) for page in some])
        yield head, dict(zip(some, replies, strict=True))
        size = 1 + sum(len(chunk) for chunks in replies for chunk in chunks)
        done += many
        many = max(1, min(_MOST_PAGES_A_READ, 4 * many, many * _BYTES_A_READ // size))


def scan_pairs(shard: "Shard") -> Iterator[tuple["Head", list[int], Pairs, list[int]]]:
    """Some pages at a time: their numbers, their pairs, and those of them that are garbled."""
    for head, pages in read_pages(shard, range(PAGES)):
        yield head, list(pages), *add_up(pages)


def add_up(pages: dict[int, list[bytes]]) -> tuple[Pairs, list[int]]:
    """Also the pages that are garbled, of which what can be read is counted."""
    parts, plain, garbled = [], [], set()
    for page, chunks in pages.items():
        for chunk in chunks:
            kind, data = chunk[TOKEN_BYTES : TOKEN_BYTES + 1], chunk[TOKEN_BYTES + 1 :]
            if kind == PLAIN and len(data) % _ROW.itemsize == 0:
                plain.append(data)
            elif kind == FOLDED and (pairs := _unfold(data)):
                parts.append(pairs)
            else:
                garbled.add(page)
    parts.append(Pairs.from_rows(b"".join(plain)))
    return Pairs.joined(parts).summed(), sorted(garbled)


def fold(pages: dict[int, list[bytes]], token: str) -> list[bytes]:
    """One chunk for each page, or nothing where no pair is left."""
    pairs, _ = add_up(pages)
    sorted_pages, chunks = page_of(pairs.first), []
    for start, stop in sorted_pages.searchsorted([(page, page + 1) for page in pages]).tolist():
        columns = b"".join(column[start:stop].tobytes() for column in pairs)
        chunks.append(columns and token.encode() + FOLDED + compress(columns))
    return chunks


def _unfold(data: bytes) -> Pairs | None:
    try:
        columns = decompress(data)
    except ZstdError:
        return None
    rows, rest = divmod(len(columns), _ROW.itemsize)
    first, second = np.frombuffer(columns, "<u8", 2 * rows).reshape(2, rows)
    users = np.frombuffer(columns, "<i4", rows, 16 * rows)
    return Pairs(first, second, users) if rows and not rest else None
