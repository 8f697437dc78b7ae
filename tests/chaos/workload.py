"""The events of a chaos run. Their categories, edits, deletes and erasures are all generated."""

import time
from random import Random

SENTINEL_USERS = 25
SENTINELS = [f"sentinel{number}" for number in range(12)]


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
        self._start = int(time.time()) - 86_400
        self.events = list(self._sentinels(uploads))
        self.sentinels = list(self.events)
        for number, upload in enumerate(uploads):
            self.events.append(self._with_looks(upload))
            if change := self._change(uploads[self._random.randint(0, number)]):
                self.events.append(change)
        # Distinct times give the order, so events may then be repeated and sent late.
        self.events = [e | {"updated": self._start + n / 1000} for n, e in enumerate(self.events)]
        self.sent = [*self.events, *self._random.sample(self.events, len(self.events) // 30)]
        for _ in range(len(self.sent) // 30):
            a, b = (self._random.randrange(len(self.sentinels), len(self.sent)) for _ in range(2))
            self.sent[a], self.sent[b] = self.sent[b], self.sent[a]
        self.invalid = {b"invalid %d" % number for number in range(len(uploads) // 1000)}
        for line in sorted(self.invalid):
            self.sent.insert(self._random.randrange(len(self.sent)), line)

    @property
    def classified(self):
        """The events, with each real photo's categories filled in."""
        return [{"categories": self._images.get(e.get("image")), **e} for e in self.events]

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
        if self._random.random() < 0.011:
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
