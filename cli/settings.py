"""Every setting, declared once. Each is a flag and a PLACEGRAPH_* variable.

A setting that is not given comes from a running `up`, then from the store, then from its default.
"""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal

import click
import msgspec

from ..concepts.errors import PlacegraphError
from ..concepts.method import Method
from ..events.mapping.columns import NAMES
from ..inference.images.policy import FetchPolicy
from ..inference.networks.classifier import DEFAULT_MODEL
from ..state.keys import DEFAULT_PREFIX
from .local.folder import DataFolder

METRICS_PORT = 9464

_FILE = click.Path(exists=True, dir_okay=False)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


class Items(click.types.StringParamType):
    """For a flag that may be repeated. Its variable holds the values between commas."""

    def split_envvar_value(self, rv: str) -> list[str]:
        return [item.strip() for item in rv.split(",") if item.strip()]


class Column(click.types.StringParamType):
    """FIELD=PATH, repeated as Items are. A path may have commas of its own."""

    def split_envvar_value(self, rv: str) -> list[str]:
        return re.split(r"\s*,\s*(?=\w+=(?!=))", rv.strip(" ,"))

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        name, equals, path = str(value).partition("=")
        if not equals or name not in NAMES:
            self.fail(f"it takes FIELD=NAME, where FIELD is one of {', '.join(NAMES)}.", param, ctx)
        if path.count("[") != path.count("]"):
            self.fail(f"the brackets in {path!r} do not match.", param, ctx)
        return str(value)


class Size(click.types.StringParamType):
    """Bytes, in the words that Redis takes."""

    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        size = str(value).lower().replace(" ", "")
        if not re.fullmatch(r"0|\d{1,9}[kmg]b?", size):
            self.fail(f"{value!r} should look like 500mb or 8gb, or be 0 for no limit.", param, ctx)
        return size


class Group(Enum):
    """Each command takes the groups that it needs."""

    STORE = auto()
    NEW_STORE = auto()
    THRESHOLDS = auto()
    KAFKA = auto()
    MAPPING = auto()
    MODEL = auto()
    IMAGES = auto()
    IMAGE_ROOT = auto()
    METRICS = auto()
    LEARNING = auto()
    SUGGESTIONS = auto()
    ROADS = auto()
    FLOODS = auto()


def _setting(group: Group, text: str, default: Any = None, **attributes: Any) -> Any:
    if default not in (None, (), False):
        text += f"  [default: {default}]"
    return field(default=default, metadata={"group": group, "help": text, **attributes})


@dataclass(frozen=True, repr=False)  # a repr would show the passwords
class Settings:
    data_dir: Path = _setting(
        Group.STORE,
        "Folder of the embedded Redis and of `up`.",
        Path(".placegraph"),
        type=click.Path(file_okay=False, path_type=Path),
    )
    redis_url: str | None = _setting(
        Group.STORE,
        "redis:// or rediss:// for Redis or any node of a Cluster, or "
        "redis+sentinel://HOST:PORT,.../NAME.  [default: embedded]",
    )
    redis_maxmemory: str | None = _setting(
        Group.STORE,
        "The most that the embedded Redis may hold, such as 8gb.  [default: half of the memory]",
        type=Size(),
    )
    prefix: str = _setting(Group.STORE, "Prefix of the store's keys.", DEFAULT_PREFIX)
    shards: int | None = _setting(
        Group.NEW_STORE,
        "Shards of a new store.  [default: 1, or 16 on a Cluster]",
        type=click.IntRange(1, 256),
    )

    kafka: str | None = _setting(Group.KAFKA, "Brokers, as HOST:PORT,...  [default: those of `up`]")
    topic: str = _setting(Group.KAFKA, "Topic of the events.", "uploads")
    dead_letter_topic: str | None = _setting(
        Group.KAFKA, "Topic of rejected events.  [default: TOPIC.dead-letters]"
    )
    answers_topic: str | None = _setting(
        Group.KAFKA, "Topic for what each upload is recognised as.  [default: none]"
    )
    group: str | None = _setting(Group.KAFKA, "Consumer group.  [default: the key prefix]")
    partitions: int = _setting(Group.KAFKA, "Partitions of a new topic.", 8, type=click.IntRange(1))
    kafka_tls: bool = _setting(Group.KAFKA, "Reach Kafka over TLS.", False, is_flag=True)
    kafka_ca_file: str | None = _setting(Group.KAFKA, "CA of the brokers. Implies TLS.", type=_FILE)
    kafka_cert_file: str | None = _setting(Group.KAFKA, "Client certificate.", type=_FILE)
    kafka_key_file: str | None = _setting(Group.KAFKA, "That certificate's key.", type=_FILE)
    kafka_sasl_mechanism: str = _setting(
        Group.KAFKA,
        "SASL mechanism.",
        "PLAIN",
        type=click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]),
    )
    kafka_username: str | None = _setting(Group.KAFKA, "SASL user.")
    kafka_password: str | None = _setting(Group.KAFKA, "SASL password. Prefer the variable.")

    column: tuple[str, ...] = _setting(
        Group.MAPPING,
        "The column that holds a field of the event, by its name or a JMESPath such as "
        "geo.coordinates[1]. With nothing after the =, leave the field out. Repeatable.",
        (),
        multiple=True,
        type=Column(),
        metavar="FIELD=NAME",
    )
    tag_separator: str | None = _setting(
        Group.MAPPING, "What stands between tags in one text, or `none`.  [default: worked out]"
    )

    model: str | None = _setting(
        Group.MODEL,
        f"A timm ImageNet-1k model, by name or folder.  [default: the store's, or {DEFAULT_MODEL}]",
    )
    triton_url: str | None = _setting(
        Group.IMAGES, "Triton's gRPC HOST:PORT, or grpcs://HOST:PORT.  [default: in process]"
    )
    triton_ca_file: str | None = _setting(Group.IMAGES, "CA of Triton. Implies TLS.", type=_FILE)
    allow_image_host: tuple[str, ...] = _setting(
        Group.IMAGES,
        "A private host that image URLs may reach. Repeatable.",
        (),
        multiple=True,
        type=Items(),
    )
    image_auth: tuple[str, ...] = _setting(
        Group.IMAGES,
        "HOST=VALUE: the Authorization header for images on that host. Prefer the variable.",
        (),
        multiple=True,
        type=Items(),
    )
    s3_bucket: tuple[str, ...] = _setting(
        Group.IMAGES,
        "A bucket that s3:// images may come from. Repeatable.",
        (),
        multiple=True,
        type=Items(),
    )
    s3_endpoint: str | None = _setting(
        Group.IMAGES, "URL of an S3-compatible store.  [default: AWS]"
    )
    fetches_per_host: int = _setting(
        Group.IMAGES,
        "Most requests in flight to one host.",
        FetchPolicy.per_host,
        type=click.IntRange(1),
    )
    user_agent: str = _setting(
        Group.IMAGES,
        "The User-Agent that images are fetched with. Some hosts want a contact address in it.",
        FetchPolicy.user_agent,
    )
    fetch_timeout: float = _setting(
        Group.IMAGES,
        "Seconds allowed for fetching one image.",
        FetchPolicy.seconds,
        type=click.FloatRange(0, min_open=True),
    )
    image_root: Path | None = _setting(
        Group.IMAGE_ROOT, "Folder that image paths start at, and may not leave.", type=_FOLDER
    )

    suggest: bool = _setting(
        Group.LEARNING, "Keep example photos, for `suggest` and entropy.", False, is_flag=True
    )
    landmarks: Path | None = _setting(
        Group.SUGGESTIONS,
        "Folder with a folder of photos for each landmark.  [default: the graph's]",
        type=_FOLDER,
    )
    features: Literal["embedding", "paper"] = _setting(
        Group.SUGGESTIONS,
        "What neighbours are found by: the classifier's embedding, or colour and texture.",
        "embedding",
        type=click.Choice(["embedding", "paper"]),
    )

    roads: bool = _setting(
        Group.ROADS,
        "Report on roads in floods. Each report shows where one upload was taken.",
        False,
        is_flag=True,
    )
    flood_tag: tuple[str, ...] = _setting(
        Group.FLOODS,
        "With --roads, a tag whose uploads are judged even outside a flood burst. Repeatable.",
        (),
        multiple=True,
        type=Items(),
    )
    roads_hours: float = _setting(
        Group.FLOODS,
        "Hours from a photo's time until its road report expires.",
        24,
        type=click.FloatRange(0, 1_000_000, min_open=True),
    )

    watch_tag: tuple[str, ...] = _setting(
        Group.METRICS,
        "A tag whose bursts get a metric, to alert on. Repeatable.",
        (),
        multiple=True,
        type=Items(),
    )
    metrics_host: str = _setting(
        Group.METRICS, "Address to serve metrics and health on.", "127.0.0.1"
    )
    metrics_port: int | None = _setting(
        Group.METRICS,
        f"Its port.  [default: {METRICS_PORT} if that is free, or any]",
        type=click.IntRange(0, 65535),
    )

    method: dict[str, Any] = field(default_factory=dict)
    """The fields of Method that were given."""
    from_up: bool = False

    @property
    def folder(self) -> DataFolder:
        return DataFolder(self.data_dir)

    @property
    def columns(self) -> dict[str, str]:
        return dict(item.split("=", 1) for item in self.column)

    @property
    def has_store(self) -> bool:
        """Is a Redis named, or an embedded one made?"""
        return bool(self.redis_url) or (self.data_dir / "redis").is_dir()

    @property
    def for_store(self) -> dict[str, Any]:
        """The store's settings that were given."""
        return self.method | ({"shards": self.shards} if self.shards else {})

    def as_variables(self) -> dict[str, str]:
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.metadata} | self.method
        return {
            variable(name): ",".join(value) if isinstance(value, tuple) else str(value)
            for name, value in values.items()
            if value is not None
        }


def variable(name: str) -> str:
    return f"PLACEGRAPH_{name.upper()}"


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option(name: str, **attributes: Any) -> Callable[[Any], Any]:
    return click.option(_flag(name), default=None, envvar=variable(name), **attributes)


def options_of(groups: tuple[Group, ...]) -> dict[str, Callable[[Any], Any]]:
    options = {}
    for setting in fields(Settings):
        attributes = dict(setting.metadata)
        if attributes.pop("group", None) in groups:
            options[setting.name] = option(setting.name, **attributes)
    if Group.THRESHOLDS in groups:
        for name, schema in msgspec.json.schema(Method)["$defs"]["Method"]["properties"].items():
            text = f"{schema['description']}  [default: the store's, or {schema['default']}]"
            kind = click.Choice(schema["enum"]) if "enum" in schema else type(schema["default"])
            options[name] = option(name, type=kind, help=text)
    return options


def with_settings(
    *groups: Group, follow_up: bool = True
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these groups' flags, and their values as its first argument."""
    options = options_of((Group.STORE, *groups))

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in options}
            command(_settings_of(values, follow_up), **arguments)

        decorated: Callable[..., None] = run
        for add_flag in reversed(options.values()):
            decorated = add_flag(decorated)
        return decorated

    return decorate


def found_settings(*groups: Group, follow_up: bool = True, **given: Any) -> Settings:
    """What a command would have, with these values for its flags."""
    command = click.Command(None)
    for add_flag in options_of((Group.STORE, *groups)).values():
        add_flag(command)
    flags = [f"{_flag(name)}={value}" for name, value in given.items() if value is not None]
    try:
        return _settings_of(command.make_context(None, flags).params, follow_up)
    except click.UsageError as error:
        raise PlacegraphError(error.format_message()) from None


def _settings_of(values: dict[str, Any], follow_up: bool) -> Settings:
    given = {name: value for name, value in values.items() if value not in (None, ())}
    method = {name: given.pop(name) for name in Method.__struct_fields__ if name in given}
    # Whoever names a Redis is not talking about the one that `up` runs.
    follows = follow_up and "redis_url" not in given
    recorded = Settings(**given).folder.recorded().get("settings", {}) if follows else {}
    return Settings(**recorded | given, method=method, from_up=bool(recorded))


json_flag = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
