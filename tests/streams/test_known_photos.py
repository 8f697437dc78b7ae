"""Folders of photos that are read again, are moved, or hold the same names."""

import asyncio
import json
import shutil
from itertools import count

import pytest

from placegraph.concepts.events import FILE_PARTITION, Basis, Stamp
from placegraph.events.parsing import parse_event
from placegraph.files.reader import Files
from placegraph.files.row import Reading
from placegraph.streams.known_photos import KnownPhotos
from support.photo_files import bag, save, xmp
from support.stores import live_records, write

ELSEWHERE = {1: "N", 2: (1.0, 0.0, 0.0), 3: "E", 4: (2.0, 0.0, 0.0)}


def tagged(*tags):
    return xmp(bag("dc:subject", *tags))


@pytest.fixture
def pictures(tmp_path):
    folder = tmp_path / "pictures"
    save(folder / "2019/1.jpg", tagged("old"))
    save(folder / "2020/1.jpg", tagged("new"), gps=ELSEWHERE, taken="2020:05:01 12:00:00")
    return folder


@pytest.fixture(params=[{}, {"image": ""}], ids=["images", "no images"])
def ingest(store, request):
    """Returns the tags of the live photos."""
    offsets = count(1)

    async def rows(files):
        return [row async for batch in files.batches(100) for row in batch]

    def parse(row):
        stamp = Stamp(2 * 10**15, FILE_PARTITION, 1, next(offsets), basis=Basis.UNDATED)
        return parse_event(row.event(), stamp, 1), row.photo

    def run(*paths, **columns):
        files = Files(paths, Reading(columns | request.param, "ana"))
        write(store, *KnownPhotos(store).identify(map(parse, asyncio.run(rows(files)))))
        return sorted(record.tags for record in live_records(store).values())

    return run


def test_a_moved_folder_is_the_same_photos_with_their_edits(ingest, pictures, tmp_path):
    assert ingest(pictures) == ["new", "old"]
    moved = pictures.rename(tmp_path / "moved")
    (moved / "2019/1.xmp").write_bytes(tagged())
    save(moved / "2020/1.jpg", tagged("corrected"), taken="2020:05:01 12:00:00")
    assert ingest(moved) == ["corrected"]


def test_a_copy_a_subfolder_or_one_file_adds_nothing(ingest, pictures, tmp_path):
    assert ingest(pictures, pictures / "2019") == ["new", "old"]
    for path in (
        pictures / "2020",
        pictures / "2019/1.jpg",
        shutil.copytree(pictures, tmp_path / "b"),
    ):
        assert ingest(path) == ["new", "old"]


@pytest.mark.parametrize("runs", [[("2019", "2020")], [("2019",), ("2020",)]])
def test_photos_of_one_name_do_not_replace_each_other(ingest, pictures, tmp_path, runs):
    for names in runs:
        tags = ingest(*(pictures / name for name in names))
    assert tags == ["new", "old"]
    moved = pictures.rename(tmp_path / "moved")
    save(moved / "2021/1.jpg", b"", gps={}, taken="2021:05:01 12:00:00")
    assert ingest(moved / "2020", moved / "2019") == ["new", "old"]
    assert ingest(moved / "2021") == ["new", "old"]


def test_photos_stored_under_their_full_paths_keep_those_ids(ingest, pictures, tmp_path):
    ingest(pictures, id="path")
    (pictures / "2019/1.xmp").write_bytes(tagged("edited"))
    assert ingest(pictures) == ["edited", "new"]
    assert ingest(pictures.rename(tmp_path / "moved")) == ["edited", "new"]


def test_a_later_shot_of_one_name_and_place_replaces_nothing(ingest, tmp_path):
    save(tmp_path / "card/1.jpg", tagged("old"))
    ingest(tmp_path / "card")
    shutil.rmtree(tmp_path / "card")
    save(tmp_path / "next/1.jpg", tagged("new"), taken="2020:05:01 12:00:00")
    assert ingest(tmp_path / "next") == ["new", "old"]


def test_ingest_keeps_namesakes_and_says_what_it_passed_over(cli, pictures):
    cli.run("ingest", pictures / "2019", "--user", "2020", "--column", "image=")
    for name in ("a.MOV", "b.mov", "lost.xmp", "1.jpg.xmp", "raw.cr3", ".DS_Store"):
        (pictures / "2020" / name).write_bytes(xmp(""))
    done = cli.run("ingest", pictures / "2020", "--column", "image=", "--json")
    assert json.loads(done.stdout)["graph"]["published_photos"] == 2
    assert done.stderr.splitlines()[-6:] == [
        "Passed over, as .mov files that are neither a photo nor its sidecar: 2.",
        "Passed over, as .xmp files that are neither a photo nor its sidecar: 1.",
        "Passed over, as RAW files that can be read only with a sidecar: 1.",
        "Passed over, as hidden, a bin or a photo manager's own: 1.",
        "Sidecars and RAW files, read with their photos: 1.",
        "With no creator or --user, so the user is the folder, '2020': 1.",
    ]


def live_tags(stream):
    stream.settle()
    return sorted(record.tags for record in live_records(stream.store).values())


def test_send_keeps_namesakes_that_are_not_yet_stored_and_knows_moved_photos(
    stream, pictures, tmp_path
):
    flags = ("--user", "ana", "--column", "image=")
    for name in ("2019", "2020"):
        assert "no store to compare with" in stream.cli.run("send", pictures / name, *flags).stderr
    stream.cli.start_worker()
    assert live_tags(stream) == ["new", "old"]
    moved = pictures.rename(tmp_path / "moved")
    (moved / "2019/1.xmp").write_bytes(tagged("edited"))
    assert "no store" not in stream.cli.run("send", moved, *flags).stderr
    assert live_tags(stream) == ["edited", "new"]


def test_send_knows_the_photos_that_were_ingested(stream, pictures):
    flags = ("--user", "ana", "--column", "image=")
    stream.cli.run("ingest", pictures, *flags)
    stream.cli.start_worker()
    (pictures / "2019/1.xmp").write_bytes(tagged("edited"))
    stream.cli.run("send", pictures, *flags)
    assert live_tags(stream) == ["edited", "new"]
