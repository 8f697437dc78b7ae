"""The events of a chaos run. Their categories, edits, deletes and erasures are all generated."""

import time
import zlib
from random import Random

SENTINEL_USERS = 25
SENTINELS = [f"sentinel{number}" for number in range(12)]
FORGOTTEN = "erasedbycommand"  # also their tag, so no real photo may have it
"""A user who is erased by command, so that only the ledger remembers it."""


def has_a_wrong_clock(event):
    return zlib.crc32(event["user"].encode()) % 4 == 0 and not event["user"].startswith("keeper")


def generated_uploads(count):
    """Stands in for the parks data where it is absent: twelve parks, each with its own tags."""
    random = Random(0)
    for number in range(count):
        park = random.randrange(12)
        yield {
            "id": number,
            "user": f"user{int(random.paretovariate(0.4)) % 500}",
            "lat": 30 + 1.5 * park + random.gauss(0, 0.05),
            "lon": -120 + 7 * (park % 5) + random.gauss(0, 0.05),
            "tags": [
                f"park{park}",
                f"spot{park}x{random.randrange(15)}",
                f"any{random.randrange(30)}",
            ],
        }


class Workload:
    def __init__(self, uploads, images, seed):
        """`images` maps each real photo's path to the categories that it should be given."""
        self._random, self._images = Random(seed), images
        self._image_share = max(0.011, 400 / len(uploads))  # so that every slice has some
        self._start = int(time.time()) - 86_400
        self.events = list(self._sentinels(uploads))
        self.sentinels = list(self.events)
        for number, upload in enumerate(uploads):
            self.events.append(self._with_looks(upload))
            if change := self._change(uploads[self._random.randint(0, number)]):
                self.events.append(change)
        # Distinct times give the order, so events may then be repeated and sent late.
        self.events = [
            e | {"updated": self._start + n / 1000, "uploaded": self._start}
            for n, e in enumerate(self.events)
        ]
        dated = [event for event in self.events if not has_a_wrong_clock(event)]
        self.sent = [self._undated(e) if has_a_wrong_clock(e) else e for e in self.events]
        self.sent += self._random.sample(dated, len(self.events) // 30)
        movable = [n for n, e in enumerate(self.sent) if "updated" in e][len(self.sentinels) :]
        for _ in range(len(self.sent) // 30):
            a, b = self._random.sample(movable, 2)
            self.sent[a], self.sent[b] = self.sent[b], self.sent[a]
        self.sent.insert(0, uploads[0] | {"user": FORGOTTEN, "tags": [FORGOTTEN]})
        self.dump = list(self._dump(uploads))
        self.invalid = {b"invalid %d" % number for number in range(len(uploads) // 1000)}
        for line in sorted(self.invalid):
            self.sent.insert(self._random.randrange(len(self.sent)), line)

    @property
    def classified(self):
        """The events, with each real photo's categories filled in."""
        return [{"categories": self._images.get(e.get("image")), **e} for e in self.events]

    def _undated(self, event):
        """Only its offset then gives the order: its producer's clock is up to ten minutes off."""
        clock = int((time.time() + self._random.uniform(-600, 600)) * 1000)
        return {name: event[name] for name in event.keys() - {"updated"}} | {"clock": clock}

    def _dump(self, uploads):
        """An old file without dates: stale copies of streamed photos, others, and removals."""
        some = self._random.sample(uploads, len(uploads) // 20)
        yield from (upload | {"tags": ["stale"]} for upload in some[::2])
        yield from (upload | {"id": f"old{upload['id']}"} for upload in some[1::2])
        for upload in some[::40]:
            yield {"op": "delete", "user": upload["user"], "id": upload["id"]}
        for upload in some[1::40]:
            yield {"op": "delete", "user": upload["user"], "id": f"old{upload['id']}"}
        yield from ({"op": "erase", "user": upload["user"]} for upload in some[3::100])
        yield uploads[0] | {"user": FORGOTTEN, "id": "old", "tags": [FORGOTTEN]}

    def _sentinels(self, uploads):
        """Concepts that never change, so that a reader can check their areas against any cuts."""
        positioned = [upload for upload in uploads if upload.get("lat") and upload.get("lon")]
        for tag in SENTINELS:
            for user, near in enumerate(self._random.sample(positioned, SENTINEL_USERS)):
                position = {"lat": near["lat"], "lon": near["lon"]}
                yield {
                    "id": tag,
                    "user": f"keeper{user}",
                    **position,
                    "tags": [tag],
                    "categories": [1],
                }

    def _with_looks(self, upload):
        """Photos from one degree of latitude look alike, which gives a park's tags their edges."""
        if self._random.random() < self._image_share:
            return upload | {"image": self._random.choice(sorted(self._images))}
        theme = Random(int(upload.get("lat") or 0)).sample(range(1000), 11)
        return upload | {
            "categories": self._random.sample(theme, 8) + self._random.sample(range(1000), 2)
        }

    def _change(self, earlier):
        chance = self._random.random()
        if chance < 0.001:
            return {"op": "erase", "user": earlier["user"]} if self._random.random() < 0.5 else None
        if chance < 0.04:
            return {"op": "delete", "user": earlier["user"], "id": earlier["id"]}
        if chance < 0.07:
            return self._with_looks(earlier | {"tags": earlier["tags"][1:]})
        if chance < 0.09 and earlier.get("lat"):
            return self._with_looks(earlier | {"lat": earlier["lat"] - self._random.random()})
        return None
