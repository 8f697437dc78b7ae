from collections.abc import Callable

import click

from ....state.graph.high_water import jump_to, read_high_water, shortfall
from ....state.photos.ingested import forgo_lost_rows, lost_rows
from ....state.store import Store, common_offsets
from ...brokers import opened_brokers
from ...changing import changed_store
from ...output import plural
from ...settings import Group, Settings, with_settings

Agree = Callable[[list[str]], None]
"""Shows what is missing, and ends the command unless the operator gives it up."""


@click.command(short_help="Give up on events that are gone for good.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_settings(Group.KAFKA)
def skip_missing(settings: Settings, yes: bool) -> None:
    """Give up on what neither Redis nor Kafka has, so that the graph can settle again.

    That may be ingested rows, offsets that Kafka has dropped, or the unread end of a topic that
    was made anew. Deletes among them are lost too. Send those again, and ingest a fresh dump.

    \b
    placegraph skip-missing
    """
    given_up: list[str] = []

    def agree(missing: list[str]) -> None:
        click.echo("\n".join(f"Missing: {what}" for what in missing))
        if not yes:
            click.confirm("Go on without these?", abort=True, err=True)
        given_up.extend(missing)

    with changed_store(settings) as store:
        if settings.kafka:
            _skip_in_the_stream(settings, store, agree)
        if rows := lost_rows(store):
            agree([plural(rows, "ingested or replayed row")])
            forgo_lost_rows(store)
    if given_up:
        click.echo("The store goes on without them.")
    else:
        click.echo("Nothing is missing." if settings.kafka else "No ingested row is missing.")


def _skip_in_the_stream(settings: Settings, store: Store, agree: Agree) -> None:
    with opened_brokers(settings) as kafka:
        from ....streams.kafka import resume
        from ....streams.kafka.topics import set_up, uploads_topic

        set_up(kafka, uploads_topic(kafka.settings))
        try:
            resume.topic_digest(store, kafka)
        except resume.TopicRemade:
            agree([f"whatever was unread when the topic {settings.topic} was deleted"])
            resume.adopt_topic(store, kafka)
        try:
            resume.resume_offsets(store, kafka)
        except resume.EventsMissing as missing:
            agree([resume.describe_gap(name, *gap) for name, gap in missing.gaps.items()])
            firsts = {name: extent.first for name, (_, extent) in missing.gaps.items()}
            kafka.forget_commits(firsts)
            jump_to(store, firsts)
    reached = common_offsets(store.statuses())
    if earlier := [
        name
        for name, offset in read_high_water(store).items()
        if not name.startswith(f"{settings.topic}:") and shortfall({name: offset}, reached)
    ]:
        agree([f"events of {name}, which the workers no longer read" for name in earlier])
        jump_to(store, dict.fromkeys(earlier))
