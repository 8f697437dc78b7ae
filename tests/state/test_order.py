import itertools

import pytest
from msgspec.structs import replace

from placegraph.concepts.events import Basis
from support.events import delete, erase, from_file, produced, upload
from support.stores import live_records, write


def tags_by_id(store):
    return {photo_id: record.tags for (_, photo_id), record in live_records(store).items()}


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
    write(store, *from_file(0, upload("ana", 1)))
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


@pytest.mark.parametrize(
    "row", [upload("x", 1, "old"), upload("x", 1, ""), delete("x", 1), erase("x")]
)
def test_an_undated_row_never_overrides_the_stream_whichever_comes_first(store, row):
    write(store, *from_file(1, row))
    write(store, produced(upload("x", 1, "new", at=5), 0))
    outcome = "outdated" if getattr(row, "photo", None) else "unapplied"
    assert write(store, *from_file(2, row)) == {outcome: 1}
    assert tags_by_id(store) == {"1": "new"}


def test_of_undated_rows_the_later_run_wins_whichever_comes_first(store):
    write(store, *from_file(2, upload("ana", 1, "second")))
    write(store, *from_file(1, upload("ana", 1, "first"), upload("ana", 2, "first")))
    write(store, *from_file(3, upload("ana", 2, "third")))
    assert tags_by_id(store) == {"1": "second", "2": "third"}


def test_without_a_date_the_later_offset_wins_against_the_clocks_in_any_order(store):
    for user, order in enumerate(itertools.permutations(range(5))):
        events = [
            produced(upload(user, "erased", at=90), 0),
            produced(erase(user, at=80), 1),
            produced(upload(user, "edited", "old", at=70), 2),
            produced(upload(user, "edited", "new", at=60), 3),
            produced(delete(user, "absent", at=50), 4),
        ]
        for index in order * 2:
            write(store, events[index])
    assert [(key[1], r.tags) for key, r in live_records(store).items()] == [("edited", "new")] * 120


@pytest.mark.parametrize("removal", [delete("ana", 1, at=5), erase("ana", at=5)])
def test_a_slow_clocks_removal_also_beats_a_later_copy_of_what_it_removed(store, removal):
    dated = upload("ana", 1, at=10)
    write(store, produced(dated, 0, basis=Basis.DATED), produced(removal, 1))
    assert write(store, produced(dated, 2, basis=Basis.DATED)) == {"outdated": 1}


def test_a_clock_that_is_years_ahead_does_not_bar_an_erased_user_for_years(store):
    write(store, produced(upload("ana", 1, at=10**15), 0), produced(erase("ana", at=5), 1))
    write(store, produced(upload("ana", 2, at=6), 2, basis=Basis.DATED))
    assert tags_by_id(store).keys() == {"2"}


def test_offsets_of_another_topic_are_not_compared(store):
    first = produced(upload("ana", 1, "old", at=5), 900)
    later = produced(upload("ana", 1, "new", at=6), 0)
    write(store, first, replace(later, stamp=later.stamp._replace(topic=8)))
    assert tags_by_id(store) == {"1": "new"}


def test_a_sent_row_stays_out_after_an_erasure_whichever_comes_first(store):
    for user, step in (("ana", 1), ("bo", -1)):
        events = [produced(erase(user, at=1), 0, 0), produced(upload(user, 1), 0, 1, Basis.SENT)]
        for event in events[::step]:
            write(store, event)
    assert tags_by_id(store) == {}


def test_a_sent_row_edits_a_photo_that_came_after_the_erasure(store):
    write(store, erase("ana"), upload("ana", 1))
    write(store, produced(upload("ana", 1, "edited"), 5, basis=Basis.SENT))
    assert tags_by_id(store) == {"1": "edited"}


def test_an_undated_erasure_keeps_out_only_the_sent_photos_that_it_removed(store):
    write(store, *from_file(1, upload("ana", 1), erase("ana")))
    write(store, *(produced(upload("ana", n), n, basis=Basis.SENT) for n in (1, 2)))
    assert tags_by_id(store).keys() == {"2"}


def test_a_corrected_file_adds_the_row_that_lacked_tags(store):
    write(store, *from_file(1, upload("ana", 1, "")))
    assert write(store, *from_file(2, upload("ana", 1))) == {"uploaded": 1}
