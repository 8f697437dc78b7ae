import asyncio
import sys
from collections import Counter
from typing import Any

import click
import msgspec

from ....concepts.events import Event, Upload
from ....events.parsing import InvalidEvent, check_event, is_skipped, lacks
from ....events.schema import FIELDS
from ....files.backfill import beside
from ....files.reader import Files
from ....files.row import Row
from ...output import note, plural
from ...rows import ROWS_A_BATCH, print_lacking, report_rejected, with_files

_FIELDS_OF = msgspec.json.Decoder(dict[str, msgspec.Raw])
_SLOTS = 1 << 26


@click.command(short_help="Show how files are read.")
@with_files
@click.option("--skipped", is_flag=True, help="Also print the uploads with no position or no tags.")
def convert(files: Files, skipped: bool) -> None:
    """Print the events that `ingest` would apply, as JSON Lines. It needs no store.

    An upload with no position or no tags is left out, unless it retracts one that was printed. It
    exits with 1 if it rejects a row.

    \b
    placegraph convert export.csv | head -3
    placegraph convert tweets.jsonl --column 'tags=entities.hashtags[].text' > uploads.jsonl
    """
    counts = asyncio.run(_convert(files, skipped))
    note(
        f"{plural(counts['rows'], 'row')}: {counts['printed']:,} printed, {counts['skipped']:,} "
        f"skipped (no position or no tags), {counts['rejected']:,} rejected."
    )
    print_lacking(counts, note)
    sys.exit(1 if counts["rejected"] else 0)


async def _convert(files: Files, with_skipped: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    # A Bloom filter. Where it errs, a retraction that changes nothing is printed.
    was_printed = bytearray(_SLOTS)
    async for rows in files.batches(ROWS_A_BATCH):
        lines = []
        for row in rows:
            try:
                event = check_event(row.event())
            except InvalidEvent as error:
                counts["rejected"] += 1
                report_rejected(row, error)
                continue
            for what in lacks(event):
                counts[what] += 1
            first, second = divmod(hash((event.user, getattr(event, "id", ""))) % _SLOTS**2, _SLOTS)
            counts["skipped"] += is_skipped(event)
            if (
                with_skipped
                or (was_printed[first] and was_printed[second])
                or not is_skipped(event)
            ):
                was_printed[first] = was_printed[second] = True
                lines.append(_line(row, event))
        click.echo(b"".join(lines), nl=False)
        counts.update(rows=len(rows), printed=len(lines))
    return counts


def _line(row: Row, event: Event) -> bytes:
    """The contract's fields alone, with ids as text and degrees as numbers."""
    given = _FIELDS_OF.decode(row.line)
    fields: dict[str, Any] = {name: given[name] for name in FIELDS if name in given}
    fields |= {name: getattr(event, name) for name in ("id", "user") if hasattr(event, name)}
    if isinstance(event, Upload):
        if event.photo:
            fields["lat"], fields["lon"] = event.photo.degrees
        if (image := beside(row.file, event.image)) and not image.base64:
            fields["image"] = image.reference
    return msgspec.json.encode(fields) + b"\n"
