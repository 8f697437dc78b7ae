"""A store: its settings, fixed when it is made, and its shards."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from ..concepts.errors import PlacegraphError
from ..concepts.graph import Counts
from ..concepts.method import Method
from .connection import Connection
from .counters import sum_counts
from .keys import DEFAULT_PREFIX, GraphKeys, ShardKeys, UserKey, shard_number
from .lease import Lease
from .shard import Shard, ShardStatus

FORMAT = 1
CLUSTER_SHARDS = 16
FIXED_SETTINGS = {"top_categories", "splits"}


class Settings(Struct, frozen=True):
    format: int
    shards: int
    method: Method
    blocked: frozenset[str] = frozenset()
    """Tags that are never published."""

    @property
    def rules(self) -> str:
        """Changes whenever the same photos would give another graph."""
        text = msgspec.json.encode((self.method, sorted(self.blocked)))
        return hashlib.blake2b(text, digest_size=8).hexdigest()


class NoStore(PlacegraphError):
    def __init__(self, prefix: str) -> None:
        super().__init__(
            f"This Redis holds no graph under the prefix {prefix!r}. "
            "Fill it with `placegraph ingest FILE`, or start a worker."
        )


class Store:
    def __init__(self, connection: Connection, prefix: str, settings: Settings) -> None:
        self.connection = connection
        self.prefix = prefix
        self.keys = GraphKeys(prefix)
        self.settings = settings
        self.shards = [
            Shard(connection, ShardKeys(prefix, number), settings.method.splits)
            for number in range(settings.shards)
        ]

    @classmethod
    def open(cls, connection: Connection, prefix: str = DEFAULT_PREFIX) -> Self:
        stored = connection.call("get", GraphKeys(prefix).settings)
        if stored is None:
            raise NoStore(prefix)
        found = msgspec.json.decode(stored).get("format")
        if found != FORMAT:
            raise PlacegraphError(
                f"The store has format {found}, and this placegraph reads format {FORMAT}. "
                "Use the release that wrote it, or a later one."
            )
        return cls(connection, prefix, msgspec.json.decode(stored, type=Settings))

    @classmethod
    def open_or_create(
        cls, connection: Connection, prefix: str = DEFAULT_PREFIX, **given: Any
    ) -> Self:
        """`given` holds `shards` and fields of Method. An existing store must agree with them."""
        method = make_method({name: value for name, value in given.items() if name != "shards"})
        shards = given.get("shards", CLUSTER_SHARDS if connection.is_cluster else 1)
        try:
            store = cls.open(connection, prefix)
        except NoStore:
            cls(connection, prefix, Settings(FORMAT, shards, method)).restore_settings()
            store = cls.open(connection, prefix)
        store.require_settings(given)
        return store

    def require_settings(self, given: Mapping[str, Any]) -> None:
        stored = {"shards": self.settings.shards, **asdict(self.method)}
        differences = [
            f"{_flag(name)} is {value}, but the store has {stored[name]}"
            for name, value in given.items()
            if value != stored[name]
        ]
        if differences:
            raise PlacegraphError(
                f"{'; '.join(differences)}. Leave a setting out to use the store's, change a "
                "threshold with `placegraph configure`, or make a new store with --prefix."
            )

    @property
    def method(self) -> Method:
        return self.settings.method

    def shard_of(self, user: UserKey) -> Shard:
        return self.shards[shard_number(user, len(self.shards))]

    def reload_settings(self) -> None:
        """Take in changed thresholds."""
        stored = self.open(self.connection, self.prefix).settings
        if stored.shards != self.settings.shards or any(
            getattr(stored.method, name) != getattr(self.method, name) for name in FIXED_SETTINGS
        ):
            raise PlacegraphError("The store was made anew with other settings. Start again.")
        self.settings = stored

    def restore_settings(self) -> None:
        """Write the settings if Redis has none: it is new, or it came back empty."""
        self.connection.call("set", self.keys.settings, msgspec.json.encode(self.settings), nx=True)

    def model(self) -> str | None:
        """The model that classifies this store's photos, once there is one."""
        name = self.connection.call("get", self.keys.model)
        return name.decode() if name else None

    def claim_model(self, name: str) -> str:
        """Record the model unless the store has one already, and return the store's."""
        self.connection.call("set", self.keys.model, name, nx=True)
        return self.model() or name

    def change_model(self, name: str) -> None:
        self.connection.call("set", self.keys.model, name)

    def change_thresholds(self, thresholds: Mapping[str, Any]) -> None:
        """The refresher notices, recomputes everything, and publishes it as one version."""
        with self._changing_settings():
            current = asdict(self.method)
            for name in FIXED_SETTINGS & thresholds.keys():
                if thresholds[name] != current[name]:
                    raise PlacegraphError(
                        f"{_flag(name)} shapes what is stored: it needs a new store."
                    )
            self.settings = replace(self.settings, method=make_method(current | dict(thresholds)))

    def change_blocked(self, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
        """The refresher notices, and judges just those tags again."""
        with self._changing_settings():
            blocked = self.settings.blocked.union(add).difference(remove)
            self.settings = replace(self.settings, blocked=blocked)

    @contextmanager
    def _changing_settings(self) -> Iterator[None]:
        """One change at a time, so that neither of two is lost."""
        with Lease(self.connection, [self.keys.settings_lock]):
            self.reload_settings()
            yield
            self.connection.call("set", self.keys.settings, msgspec.json.encode(self.settings))

    def has_refresher(self) -> bool:
        return bool(self.connection.call("exists", self.keys.lease))

    def hold(self) -> Lease:
        """A context in which nobody else writes to any shard."""
        return Lease(self.connection, [shard.keys.hold for shard in self.shards])

    def statuses(self) -> list[ShardStatus]:
        return [shard.status() for shard in self.shards]

    def counts(self, tag: str) -> Counts:
        strings = (
            self.connection.call("get", shard.keys.tag_prefix + tag) for shard in self.shards
        )
        return sum_counts(strings, self.method.areas)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def make_method(fields: Mapping[str, Any]) -> Method:
    try:
        return msgspec.convert(fields, Method)
    except msgspec.ValidationError as error:
        raise PlacegraphError(f"A setting of the method is out of range: {error}") from None


def common_offsets(statuses: Sequence[ShardStatus]) -> dict[str, int]:
    """For each partition that all the shards know, the offset that all of them have reached."""
    return {
        partition: min(status.offsets[partition] for status in statuses)
        for partition in statuses[0].offsets
        if all(partition in status.offsets for status in statuses)
    }
