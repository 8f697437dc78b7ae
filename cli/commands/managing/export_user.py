from datetime import UTC, datetime, timedelta
from typing import Any

import click
from msgspec.structs import asdict

from ....concepts.events import FILE_PARTITION, Basis, Stamp
from ....concepts.tags import SPELLING_GAP
from ....concepts.time.days import date_of
from ....inference.images.fetch import without_secrets
from ....state.photos.records import Uploaded
from ....state.photos.user_data import Kept, read_user
from ...output import print_json
from ...rows import check_user
from ...settings import Settings, with_settings
from ...stores import opened_store

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST = datetime.max.replace(tzinfo=UTC) - _EPOCH


@click.command(short_help="Print all that is stored of one user.")
@click.argument("user", callback=check_user)
@click.option("--json", is_flag=True, expose_value=False, help="It always prints JSON.")
@with_settings()
def export_user(settings: Settings, user: str) -> None:
    """Print all that is stored of one user as JSON: photos, removed photos, and any erasure.

    \b
    placegraph export-user ana > ana.json
    """
    with opened_store(settings) as store:
        kept, marker = read_user(store, user)
    print_json(
        {
            "user": user,
            "photos": [_photo(one, one.record) for one in kept if isinstance(one.record, Uploaded)],
            "removed": [
                {"id": one.id, **_arrival(one.record.stamp)}
                for one in kept
                if not isinstance(one.record, Uploaded)
            ],
            "erased": _arrival(max(marker.stamps)) if marker and marker.stamps else None,
            "banned": bool(marker and marker.is_banned),
        }
    )


def _photo(kept: Kept, record: Uploaded) -> dict[str, Any]:
    lat, lon = record.photo.degrees
    return {
        "id": kept.id,
        "lat": lat,
        "lon": lon,
        "tags": record.photo.tags,
        "spellings": list(filter(None, record.spellings.split(SPELLING_GAP))),
        "date": date_of(record.day) if record.day else None,
        "time": _EPOCH + timedelta(seconds=record.time) if record.time else None,
        "text": record.text or None,
        "categories": record.categories,
        "signature": record.signature or None,
        "image": without_secrets(record.image) or None,
        **_arrival(record.stamp),
        "unclassified": record.unclassified and asdict(record.unclassified),
        "attachments": kept.attachments,
    }


def _arrival(stamp: Stamp) -> dict[str, Any]:
    """A producer's timestamp can lie past the calendar's end."""
    since = timedelta(microseconds=min(stamp.micros, _LAST // timedelta(microseconds=1)))
    return {
        "updated": None if stamp.basis is Basis.UNDATED else _EPOCH + since,
        "source": "command" if stamp.partition == FILE_PARTITION else "stream",
    }
