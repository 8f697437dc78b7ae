from collections import Counter

import pytest

from placegraph.concepts.events import Image, ImageFailure
from placegraph.refresh.verify import verify
from placegraph.state.keys import user_key
from placegraph.state.photos.attachments import Attachments
from placegraph.state.photos.image_queue import ImageQueue, Room, failed_images, queued_images
from placegraph.state.photos.image_results import RETRY_DELAYS, Result, add_results
from placegraph.state.photos.lanes import Lane
from placegraph.state.photos.user_data import erase_user
from placegraph.state.photos.writer import Batch, Writer
from placegraph.state.shard import Shard
from placegraph.state.store import Store
from support.events import delete, erase, from_file, parse_rows, row, upload
from support.stores import live_photos, live_records, write

IMAGE, DEAD = Image("a.jpg"), ImageFailure("missing", "HTTP 404")


@pytest.fixture
def store(connection, prefix):
    return Store.open_or_create(connection, prefix)


def claim(store, images=100, queue=None, for_ingest=False, **room):
    empty = {"held_by_source": {}, "held_by_user": {}, "skipped": {}}
    room = Room(images=images, **{"lanes": list(Lane), "a_source": 99, "a_user": 99} | empty | room)
    return (queue or ImageQueue(store)).claim(room, for_ingest)


def links(user, host, count):
    return [upload(user, f"{host} {n}", image=Image(f"https://{host}/{n}")) for n in range(count)]


def test_an_upload_counts_at_once_and_its_categories_once_however_often_they_come(store):
    write(store, upload("ana", 1, image=IMAGE))
    assert (store.counts("bridge").photos, queued_images(store.statuses())) == (1, 1)
    (photo,) = claim(store)
    for _ in range(2):
        add_results(store, [Result(photo, (7, 8))] * 2)
    assert store.counts("bridge").categories == {7: 1, 8: 1}
    assert (queued_images(store.statuses()), verify(store).differences) == (0, [])


def test_only_a_new_image_of_a_winning_upload_is_queued(store):
    write(store, upload("ana", 1, image=IMAGE, at=5), results={IMAGE: (7, 8)})
    write(store, upload("ana", 1, "edited", image=IMAGE, at=6))
    write(store, upload("ana", 1, image=Image("x"), at=4))
    assert [(r.tags, r.categories) for r in live_records(store).values()] == [("edited", (7, 8))]
    assert claim(store) == []
    write(store, upload("ana", 1, image=Image("y")))
    assert [photo.record.image for photo in claim(store)] == ["y"]
    assert store.counts("bridge").classified == 0


def test_a_result_reaches_only_a_photo_that_still_has_that_image(store):
    write(store, *(upload(user, 1, image=IMAGE) for user in range(5)))
    claimed = claim(store)
    write(store, upload(1, 1, "edited", image=IMAGE), upload(2, 1, image=Image("other.jpg")))
    write(store, delete(3, 1), erase(4))
    assert [photo.key[0] for photo in claim(store)] == [user_key("2")]
    add_results(store, [Result(photo, (7,)) for photo in claimed])
    assert [store.counts(tag).categories for tag in ("bridge", "edited")] == [{7: 1}, {7: 1}]
    assert (queued_images(store.statuses()), verify(store).differences) == (1, [])


@pytest.mark.parametrize("late", ["the delete", "the result"])
def test_a_result_and_a_delete_that_race_leave_no_count_behind(store, monkeypatch, late):
    write(store, upload("ana", 1, image=IMAGE))
    (photo,) = claim(store)
    actions = [
        lambda: write(store, delete("ana", 1)),
        lambda: add_results(store, [Result(photo, (7,))]),
    ]
    first, meanwhile = actions if late == "the delete" else reversed(actions)

    def overtaken(*arguments, real=Shard.write):
        monkeypatch.undo()
        meanwhile()
        return real(*arguments)

    monkeypatch.setattr(Shard, "write", overtaken)
    first()
    assert (live_records(store), verify(store).differences) == ({}, [])


def test_a_result_does_not_make_a_writer_read_the_user_again(store, monkeypatch):
    writer = Writer(store)
    write(store, upload("ana", 1, image=IMAGE), writer=writer, results={IMAGE: (7,)})
    with monkeypatch.context() as patch:
        patch.delattr(Shard, "stored_photos")
        write(store, delete("ana", 1), writer=writer)
    assert verify(store).differences == []


def test_a_failed_image_is_retried_a_bounded_number_of_times(store):
    write(store, upload("ana", 1, image=IMAGE))
    for delay in (*RETRY_DELAYS, float("inf")):
        (photo,) = live_photos(store)
        for _ in range(2):
            add_results(store, [Result(photo, DEAD)], now=1)
        assert [failed.due for failed in failed_images(store)] == [1 + delay]
    assert (claim(store), queued_images(store.statuses())) == ([], 0)


def test_a_host_that_rests_uses_up_no_attempts(store):
    write(store, upload("ana", 1, image=IMAGE))
    resting = ImageFailure("unreachable", "", rest_seconds=500, was_tried=False)
    for _ in range(9):
        add_results(store, [Result(*claim(store), resting)], now=1)
    ((photo, due),) = failed_images(store)
    assert (photo.record.unclassified.attempts, due) == (1, 501)


def test_a_claim_keeps_others_off_until_it_ends(store):
    write(store, *links("ana", "a.test", 5))
    ours, theirs = claim(store, 3), claim(store)
    assert (len(theirs), len({photo.key for photo in ours + theirs}), claim(store)) == (2, 5, [])
    ImageQueue(store).hold(ours, seconds=0)
    assert sorted(claim(store)) == sorted(ours)


def test_hosts_take_turns_and_so_do_the_users_of_one(store):
    write(store, *links("ana", "a.test", 50), *links("bo", "a.test", 50))
    write(store, *links("cy", "a.test:8080", 50), *links("di", "a.test.example", 2))
    queue = ImageQueue(store)
    for size in (1, 6):
        turns = [p.key[0] for _ in range(6 // size) for p in claim(store, size, queue)]
        expected = (
            {"ana": 1, "bo": 1, "cy": 2, "di": 2} if size == 1 else {"ana": 2, "bo": 1, "cy": 3}
        )
        assert sorted(Counter(turns).values()) == sorted(expected.values())


def test_a_host_or_user_with_no_room_is_passed_over(store):
    write(store, *links("ana", "a.test", 9), *links("bo", "a.test", 9), *links("cy", "b.test", 9))
    held = {"held_by_user": {user_key("ana"): 4}, "held_by_source": {"stream b.test": 5}}
    claimed = Counter(photo.key[0] for photo in claim(store, a_user=4, a_source=6, **held))
    assert claimed == {user_key("bo"): 4, user_key("cy"): 1}


def test_workers_leave_a_files_images_to_ingest_while_it_runs(store):
    write(store, *from_file(1, *links("ana", "a.test", 3)))
    with ImageQueue(store).ingesting():
        assert (claim(store), len(claim(store, 1, for_ingest=True))) == ([], 1)
    store.connection.call("delete", store.shards[0].keys.ingesting)  # it runs out
    assert len(claim(store)) == 2


def test_attachments_of_any_kind_go_with_their_photo(store):
    writer = Writer(store)
    uploads = [upload(user, 1, image=IMAGE, categories=[7]) for user in range(4)]
    write(store, *uploads, upload(9, 1, image=IMAGE), writer=writer)
    write(store, delete(9, 1), writer=writer)  # before there is any kind
    kinds, photos = [Attachments(store, kind) for kind in ("one", "another")], live_photos(store)
    assert all(kind.put(photo, b"value") for kind in kinds for photo in photos)
    moved = upload(0, 1, lat=5, image=IMAGE, categories=[7])
    write(store, moved, upload(1, 1, "edited", image=IMAGE), delete(2, 1), erase(3), writer=writer)
    assert not any(kinds[0].put(photo, b"late") for photo in photos)
    assert [dict(kind.items()) for kind in kinds] == [{(user_key("0"), "1"): b"value"}] * 2


@pytest.mark.parametrize("tags", [["bridge"], []])
def test_an_answer_that_an_erasure_overtook_is_taken_back(store, tags):
    batch = Batch(parse_rows([row("ana", 1, tags, image="https://example.org/1.jpg")]))
    batch.answers_topic, sent = "answers", []
    Writer(store).write(batch)

    def send(owed):
        sent.extend(one.photo and one.photo.categories for one in owed)
        erase_user(store, "ana")

    add_results(store, [Result(*claim(store), (7, 8))], send_answers=send)
    assert sent == [(7, 8), None]
