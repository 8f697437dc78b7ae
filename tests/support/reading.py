import asyncio

from placegraph.events.parsing import InvalidEvent, check_event
from placegraph.files.reader import Files
from placegraph.files.row import Reading


def read_events(path, **reading):
    """Each row as an event, or as "place: cause" if it is rejected."""

    async def rows():
        return [
            row async for batch in Files([path], Reading(**reading)).batches(1000) for row in batch
        ]

    def parse(row):
        try:
            return check_event(row.event())
        except InvalidEvent as error:
            return f"{row.place}: {error}"

    return list(map(parse, asyncio.run(rows())))
