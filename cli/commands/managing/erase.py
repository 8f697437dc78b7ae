from contextlib import closing
from typing import TYPE_CHECKING

import click
import msgspec

from ....concepts.errors import Outage, PlacegraphError
from ....files.row import STDIN, Row
from ....refresh.settling import settle
from ....state.disk import NotRewritten
from ....state.photos.answers import Owed, answers_topics
from ....state.photos.user_data import End, erase_user, read_user
from ....state.store import Store
from ...brokers import opened_brokers
from ...changing import changed_store, purge_soon
from ...output import Progress, plural, print_json
from ...redis_address import is_embedded
from ...rows import check_user, report_rejected
from ...settings import Group, Settings, json_flag, with_settings

if TYPE_CHECKING:
    from ....streams.kafka.brokers import Brokers


@click.command(short_help="Erase all that a user has uploaded so far.")
@click.argument("user", callback=check_user)
@json_flag
@with_settings(Group.KAFKA)
def erase(settings: Settings, user: str, as_json: bool) -> None:
    """Erase a user as of now, and say which copies are left elsewhere.

    It covers their events that still wait in Kafka, and keeps them out of later backfills. It
    returns once a version without them is out, and Redis has rewritten its files.

    \b
    placegraph erase ana
    """
    with changed_store(settings) as store, Progress("Erasing"):
        photos, left = _erase(settings, store, user)
        settle(store)
        left += _purge(settings, store)
    if as_json:
        print_json({"photos": photos, "left": left})
    else:
        click.echo(f"Erased the user, who had {plural(photos, 'photo')}. Copies are left in:")
        click.echo("\n".join(f"  - {place}" for place in left))


def _erase(settings: Settings, store: Store, user: str) -> tuple[int, list[str]]:
    """Redis comes first, so that it does not wait for a Kafka that is down."""
    ids = [kept.id for kept in read_user(store, user)[0]]
    when, photos = erase_user(store, user)
    topics = sorted(answers_topics(store.facts) | set(filter(None, [settings.answers_topic])))
    if not settings.kafka:
        was_streamed = any(status.offsets for status in store.statuses())
        left = ["Kafka's topics, until their retention ends"] if was_streamed else []
        return photos, left + [f"the topic {one}, until its answers expire" for one in topics]
    left = [f"the topic {settings.topic} and its dead letters, until their retention ends"]
    left += [f"the topic {one}, until it is compacted or they expire" for one in topics]
    try:
        with opened_brokers(settings) as kafka:
            _erase_from_the_stream(kafka, store, user, when)
            for topic in filter(kafka.describe, topics):
                _take_back_answers(kafka, store, topic, user, ids)
    except (Outage, PlacegraphError) as error:
        left.append(f"any other store that reads that topic, which was not told ({error})")
    return photos, left


def _erase_from_the_stream(kafka: "Brokers", store: Store, user: str, when: int) -> None:
    """The event is for other stores that read the topic, now or later."""
    from ....streams.kafka.send import Sender

    topic = kafka.settings.topic
    if described := kafka.describe(topic):
        extents = kafka.extents(topic).items()
        erase_user(store, user, [End(described.digest, number, e.end) for number, e in extents])
        event = msgspec.json.encode({"op": "erase", "user": user})
        with closing(Sender(kafka, report_rejected, as_of=when)) as sender:
            sender.send([Row(STDIN, 1, event)])


def _take_back_answers(
    kafka: "Brokers", store: Store, topic: str, user: str, ids: list[str]
) -> None:
    from ....streams.kafka.answers import Answers

    with closing(Answers(kafka, store)) as answers:
        answers.send([Owed(topic, user, photo_id, None) for photo_id in ids])


def _purge(settings: Settings, store: Store) -> list[str]:
    later = "the files of Redis, until it next rewrites them"
    try:
        left = [] if purge_soon(store) else [f"{later}: the refresher is behind, so run this again"]
    except NotRewritten as error:
        left = [f"{later} ({error})"]
    if store.connection.is_kvrocks:
        left.append("Kvrocks's MANIFEST file, which may name a photo or a tag, until it restarts")
    if not is_embedded(settings):
        left.append("the files of any replicas of Redis, until they next rewrite them")
    return [*left, "any backups, and the files that were ingested, until you delete them"]
