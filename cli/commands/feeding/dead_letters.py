import asyncio
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import click

from ....events.mapping.stream import LineReader
from ....events.parsing import REASONS
from ....monitor.outages import COMMAND_OUTAGE_SECONDS, OutageWaiter
from ....refresh.settling import settle
from ....state.store import Store
from ....streams.kafka.records import DeadLetter
from ....streams.replay import Replay, letter_from_json, letter_to_json
from ...brokers import opened_brokers
from ...changing import changed_store
from ...images import opened_image_stage
from ...output import note, plural, print_json, printable
from ...settings import Group, Settings, json_flag, with_settings

reason_option = click.option("--reason", type=click.Choice(REASONS), help="Only these letters.")


@click.group()
def dead_letters() -> None:
    """List or replay rejected events.

    \b
    placegraph dead-letters list --json > letters.jsonl   # then mend each "event"
    placegraph dead-letters replay --from letters.jsonl
    """


@dead_letters.command("list")
@reason_option
@json_flag
@with_settings(Group.KAFKA)
def list_letters(settings: Settings, reason: str | None, as_json: bool) -> None:
    """List rejected events, each with its reason and its place in the topic.

    \b
    placegraph dead-letters list --reason position
    """
    reasons: Counter[str] = Counter()
    with _from_kafka(settings) as letters:
        for letter in _with_reason(letters, reason):
            reasons[letter.reason] += 1
            if as_json:
                click.echo(letter_to_json(letter, settings.topic))
            else:
                event = letter.value[:160].decode(errors="replace")
                click.echo(printable(f"{_where(letter)}  {letter.reason}: {letter.detail}"))
                click.echo(printable(f"    {event}"))
    counts = ", ".join(f"{count:,} {name}" for name, count in reasons.most_common())
    note(plural(reasons.total(), "dead letter") + (f": {counts}." if counts else "."))


@dead_letters.command()
@reason_option
@click.option(
    "--from",
    "mended",
    type=click.File("rb"),
    help="Replay this edited output of `list --json`, not the topic.",
)
@json_flag
@with_settings(Group.KAFKA, Group.MAPPING, Group.MODEL, Group.IMAGES, Group.IMAGE_ROOT, Group.ROADS)
def replay(settings: Settings, reason: str | None, mended: BinaryIO | None, as_json: bool) -> None:
    """Apply rejected events that are valid now, in their original order.

    Each keeps the stamp that it arrived with, so it never undoes a later edit, delete or erasure,
    and replaying twice changes nothing. It exits with 1 if any is still invalid.

    \b
    placegraph dead-letters replay --from letters.jsonl
    placegraph dead-letters replay --column lat=latitude --column lon=longitude
    """
    with changed_store(settings) as store:
        if mended:
            letters = [
                letter_from_json(line, n) for n, line in enumerate(mended, 1) if line.strip()
            ]
            run = asyncio.run(_replay(settings, store, _with_reason(letters, reason)))
        else:
            with _from_kafka(settings) as stored:
                run = asyncio.run(_replay(settings, store, _with_reason(stored, reason)))
        settle(store)
    summary = {**{o.value: n for o, n in run.outcomes.items()}, "rejected": run.rejected}
    if as_json:
        print_json(summary)
    else:
        click.echo(", ".join(f"{count:,} {name}" for name, count in summary.items()) + ".")
    sys.exit(1 if run.rejected else 0)


async def _replay(settings: Settings, store: Store, letters: Iterable[DeadLetter]) -> Replay:
    waiter = OutageWaiter(COMMAND_OUTAGE_SECONDS)

    def report(letter: DeadLetter) -> None:
        note(printable(f"{_where(letter)}: {letter.detail}"))

    async with opened_image_stage(settings, store, waiter) as images:
        reader = LineReader(store.method.top_categories, settings.columns, settings.tag_separator)
        run = Replay(images, waiter, reader, report, settings.roads)
        await run.apply(letters)
    return run


@contextmanager
def _from_kafka(settings: Settings) -> Iterator[Iterator[DeadLetter]]:
    with opened_brokers(settings) as kafka:
        from ....streams.kafka.dead_letters import DeadLetters

        yield DeadLetters(kafka).read()


def _with_reason(letters: Iterable[DeadLetter], reason: str | None) -> Iterator[DeadLetter]:
    return (letter for letter in letters if reason in (None, letter.reason))


def _where(letter: DeadLetter) -> str:
    return "partition {1} offset {2} line {3}".format(*letter.arrival)
