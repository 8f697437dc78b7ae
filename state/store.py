"""A store: its settings, fixed when it is made, and its shards."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from ..concepts.blocklist import Blocklist
from ..concepts.errors import PlacegraphError
from ..concepts.graph import Counts
from ..concepts.method import Method, make_method
from .connection import Connection
from .counters.entries import as_counts, read_counts
from .facts import Facts
from .keys import DEFAULT_PREFIX, GraphKeys, ShardKeys, UserKey, shard_number
from .lease import Lease
from .shard import Shard, ShardStatus

FORMAT = 2
CLUSTER_SHARDS = 16
FIXED_SETTINGS = {"top_categories", "splits"}

# Names of facts, beside "shards" and the fields of Method.
_MODEL, _BLOCKED = "model", "blocked "

T = TypeVar("T")


class Settings(Struct, frozen=True):
    format: int
    shards: int
    method: Method
    blocked: frozenset[str] = frozenset()
    """Tags that are never published, and patterns of such."""
    is_migrating: bool = False

    @property
    def blocklist(self) -> Blocklist:
        return Blocklist(self.blocked)

    @property
    def rules(self) -> str:
        """Changes whenever the same photos would give another graph."""
        text = msgspec.json.encode((self.format, self.method, sorted(self.blocked)))
        return hashlib.blake2b(text, digest_size=8).hexdigest()

    def with_choices(self, chosen: Mapping[str, Any]) -> Self:
        """What shapes the stored data stays as it is."""
        fields = asdict(self.method)
        fields |= {name: chosen[name] for name in (fields.keys() & chosen) - FIXED_SETTINGS}
        tags = dict.fromkeys(self.blocked, True) | {
            name.removeprefix(_BLOCKED): chosen[name]
            for name in chosen
            if name.startswith(_BLOCKED)
        }
        return replace(self, method=make_method(fields), blocked=frozenset(filter(tags.get, tags)))


class NeedsMigration(PlacegraphError):
    def __init__(self) -> None:
        super().__init__(
            f"The store has format 1, and this placegraph needs format {FORMAT}. "
            "Run `placegraph migrate` with the same --redis-url and --prefix."
        )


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
        self.facts = Facts(connection, self.keys)
        self.shards = [
            Shard(connection, ShardKeys(prefix, number), settings.method.splits)
            for number in range(settings.shards)
        ]

    @classmethod
    def open(cls, connection: Connection, prefix: str = DEFAULT_PREFIX) -> Self:
        stored = connection.call("get", GraphKeys(prefix).settings)
        if stored is None:
            raise NoStore(prefix)
        fields = msgspec.json.decode(stored)
        if (found := fields.get("format")) == 1 or fields.get("is_migrating"):
            raise NeedsMigration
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
        """`given` holds `shards` and fields of Method. An existing store must agree with them.

        A new one takes what is not given from any facts that have come back from the ledger.
        """
        make_method({name: value for name, value in given.items() if name != "shards"})
        try:
            store = cls.open(connection, prefix)
        except NoStore:
            facts = Facts(connection, GraphKeys(prefix))
            chosen = facts.chosen() | given
            method = make_method({n: chosen[n] for n in Method.__struct_fields__ if n in chosen})
            shards = chosen.get("shards", CLUSTER_SHARDS if connection.is_cluster else 1)
            settings = Settings(FORMAT, shards, method).with_choices(chosen)
            if cls(connection, prefix, settings).restore_settings():
                facts.choose(given)
            store = cls.open(connection, prefix)
            store.adopt_choices()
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

    def all_facts(self) -> list[Facts]:
        """The store's own, then each shard's erasures."""
        return [self.facts, *(Facts(self.connection, shard.keys) for shard in self.shards)]

    def shard_of(self, user: UserKey) -> Shard:
        return self.shards[shard_number(user, len(self.shards))]

    def by_shard(self, items: Iterable[T], user_of: Callable[[T], UserKey]) -> dict[Shard, list[T]]:
        grouped = defaultdict(list)
        for item in items:
            grouped[self.shard_of(user_of(item))].append(item)
        return grouped

    def reload_settings(self) -> None:
        """Take in changed thresholds."""
        stored = self.open(self.connection, self.prefix).settings
        if stored.shards != self.settings.shards or any(
            getattr(stored.method, name) != getattr(self.method, name) for name in FIXED_SETTINGS
        ):
            raise PlacegraphError("The store was made anew with other settings. Start again.")
        self.settings = stored

    def restore_settings(self) -> bool:
        """Write the settings if Redis has none: it is new, or it came back empty."""
        text = msgspec.json.encode(self.settings)
        return bool(self.connection.call("set", self.keys.settings, text, nx=True))

    def adopt_choices(self) -> None:
        """Bring the settings in line with the facts, and give a fact to each that has none."""
        with Lease(self.connection, [self.keys.settings_lock]):
            self.reload_settings()
            self.facts.claim(
                {"shards": self.settings.shards, **asdict(self.method)}
                | {_BLOCKED + tag: True for tag in self.settings.blocked}
                | ({_MODEL: model} if (model := self.model()) else {})
            )
            chosen = self.facts.chosen()
            settings = self.settings = self.settings.with_choices(chosen)
            self.connection.call("set", self.keys.settings, msgspec.json.encode(settings))
            if _MODEL in chosen:
                self.connection.call("set", self.keys.model, chosen[_MODEL])

    def model(self) -> str | None:
        """The model that classifies this store's photos, once there is one."""
        name = self.connection.call("get", self.keys.model)
        return name.decode() if name else None

    def claim_model(self, name: str) -> str:
        """Record the model unless the store has one already, and return the store's."""
        if stored := self.model():
            return stored
        self.connection.call(
            "set", self.keys.model, self.facts.claim({_MODEL: name})[_MODEL], nx=True
        )
        return self.model() or name

    def change_model(self, name: str) -> None:
        self._choose({_MODEL: name})

    def change_thresholds(self, thresholds: Mapping[str, Any]) -> None:
        """The refresher notices, recomputes everything, and publishes it as one version."""
        current = asdict(self.method)
        for name in FIXED_SETTINGS & thresholds.keys():
            if thresholds[name] != current[name]:
                raise PlacegraphError(f"{_flag(name)} shapes what is stored: it needs a new store.")
        make_method(current | dict(thresholds))
        self._choose(thresholds)

    def change_blocked(self, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
        """The refresher notices, and judges just those tags again."""
        tags = dict.fromkeys(add, True) | dict.fromkeys(remove, False)
        self._choose({_BLOCKED + tag: is_blocked for tag, is_blocked in tags.items()})

    def _choose(self, values: Mapping[str, Any]) -> None:
        self.facts.choose(values)
        self.adopt_choices()

    def has_refresher(self) -> bool:
        return bool(self.connection.call("exists", self.keys.lease))

    def hold(self) -> Lease:
        """A context in which nobody else writes to any shard."""
        return Lease(self.connection, [shard.keys.hold for shard in self.shards])

    def statuses(self) -> list[ShardStatus]:
        return [shard.status() for shard in self.shards]

    def counts(self, tag: str) -> Counts:
        first, *others = (read_counts(shard, [tag])[1][0] for shard in self.shards)
        return as_counts(sum(others, first))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def common_offsets(statuses: Sequence[ShardStatus]) -> dict[str, int]:
    """For each partition that all the shards know, the offset that all of them have reached."""
    return {
        partition: min(status.offsets[partition] for status in statuses)
        for partition in statuses[0].offsets
        if all(partition in status.offsets for status in statuses)
    }
