import itertools

import pytest
from msgspec.structs import replace

from placegraph.concepts.events import FILE_PARTITION, Erase, Image, ImageFailure, Stamp
from placegraph.state.retries import RETRY_DELAYS, waiting
from placegraph.state.writer import Batch, Writer
from support.events import delete, erase, upload
from support.stores import live_records, write

IMAGE = Image("https://example.org/1.jpg")
DEAD = ImageFailure("missing", "HTTP 404")


def tags_by_id(store):
    return {photo_id: record.tags for (_, photo_id), record in live_records(store).items()}


def from_file(run, *events):
    """The events as undated rows, read by one run of `ingest`."""
    stamped = [
        replace(event, stamp=Stamp(10**12 + run, FILE_PARTITION, run, line))
        for line, event in enumerate(events)
    ]
    return [
        event if isinstance(event, Erase) else replace(event, undated=True) for event in stamped
    ]


def test_the_greatest_stamp_wins_in_any_order_of_arrival(store):
    for user, order in enumerate(itertools.permutations(range(5))):
        events = [
            upload(user, "erased", at=1),
            erase(user, at=2),
            upload(user, "edited", "old", at=3),
            upload(user, "edited", "new", at=4),
            delete(user, "edited", at=1),
        ]
        for index in order:
            write(store, events[index])
    assert [(key[1], r.tags) for key, r in live_records(store).items()] == [("edited", "new")] * 120


@pytest.mark.parametrize(
    "removal", [delete("ana", 1, at=5), upload("ana", 1, "", at=5), erase("ana", 5)]
)
def test_a_removal_that_comes_first_keeps_a_late_upload_out(store, removal):
    write(store, removal)
    assert write(store, upload("ana", 1, at=4)) == {"outdated": 1}
    assert write(store, upload("ana", 1, at=6)) == {"uploaded": 1}


def test_ids_are_text_and_belong_to_their_user(store):
    ids = [
        "123456789012345678",
        "123456789012345679",
        "revision",
        "erased",
        "#1",
        "a b",
        "{0}",
        "é\n",
    ]
    write(store, *(upload(user, id) for user in ("ana", "{ana}") for id in ids))
    write(store, *(delete("ana", id) for id in ids))
    assert sorted(photo_id for _, photo_id in live_records(store)) == sorted(ids)


@pytest.mark.parametrize("removal", [delete("ana", 1), upload("ana", 1, ""), erase("ana")])
@pytest.mark.parametrize("by_file", [False, True])
def test_an_undated_row_never_brings_back_what_was_removed_before(store, removal, by_file):
    write(store, upload("ana", 1, at=1))
    write(store, *(from_file(1, removal) if by_file else [removal]))
    dump = from_file(2, upload("ana", 1), upload("ana", 1, ""), delete("ana", 1), upload("ana", 1))
    assert write(store, *dump)["withheld"] >= 2
    assert tags_by_id(store) == {}


def test_a_file_may_undo_its_own_removals_also_when_ingested_twice(store):
    rows = [upload("a", 1), erase("a"), upload("a", 2), delete("b", 3), upload("b", 3)]
    for run in (1, 2):
        write(store, *from_file(run, *rows))
        assert tags_by_id(store).keys() == {"2", "3"}


def test_a_file_cannot_take_over_the_streams_erasure(store):
    write(store, erase("ana"))
    write(store, *from_file(1, erase("ana"), upload("ana", 1)))
    assert tags_by_id(store) == {}


def test_a_corrected_file_adds_the_row_that_lacked_tags(store):
    write(store, *from_file(1, upload("ana", 1, "")))
    assert write(store, *from_file(2, upload("ana", 1))) == {"uploaded": 1}


def test_only_a_new_image_of_a_winning_upload_is_looked_at(store):
    write(store, upload("ana", 1, image=IMAGE, at=5), looks={IMAGE: (7, 8)})
    write(
        store,
        upload("ana", 1, "edited", image=IMAGE, at=6),
        upload("ana", 1, image=Image("x"), at=4),
    )
    assert [(r.tags, r.categories) for r in live_records(store).values()] == [("edited", (7, 8))]
    assert Writer(store).write(Batch([upload("ana", 1, image=Image("y"))])) == {Image("y")}
    write(store, upload("ana", 1))
    assert store.counts("bridge").classified == 0


def queue(store):
    return [photo for shard in store.shards for photo in waiting(shard)]


def test_a_failed_image_is_retried_a_bounded_number_of_times(store):
    writer = Writer(store, clock=lambda: 0)
    write(store, upload("ana", 1, image=IMAGE), looks={IMAGE: DEAD}, writer=writer)
    assert store.counts("bridge").photos == 1
    for delay in RETRY_DELAYS:
        (photo,) = queue(store)
        assert photo.due == delay
        write(store, photo.retry, photo.retry, looks={IMAGE: DEAD}, writer=writer)
    assert [photo.due for photo in queue(store)] == [float("inf")]


def test_a_retry_only_fills_in_categories_and_only_for_the_same_stamp(store):
    write(store, *(upload("ana", n, image=IMAGE) for n in (1, 2, 3)), looks={IMAGE: DEAD})
    retries = [photo.retry for photo in queue(store)]
    write(store, delete("ana", 2), upload("ana", 3, "other"))
    write(store, *retries, looks={IMAGE: (7,)})
    assert {key[1]: r.categories for key, r in live_records(store).items()} == {"1": (7,), "3": ()}
    assert [status.unclassified for status in store.statuses()] == [0, 0]
