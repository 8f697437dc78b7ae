import json
from datetime import UTC, datetime

import pytest

from placegraph.concepts.errors import PlacegraphError
from placegraph.concepts.tags import normalize_tags
from placegraph.concepts.time.days import date_of
from placegraph.files.formats.metadata import read_metadata, read_where_and_when
from placegraph.inference.images.decode import decode
from support.events import read_rows
from support.photo_files import SANTIAGO, bag, exif_of, save, xmp
from support.pictures import opened
from support.reading import read_events

BRIDGE = (37_819_900, -122_478_300)
AT_BRIDGE = 'exif:GPSLatitude="37,49.194N" exif:GPSLongitude="122,28.698W"'


def position(upload):
    return upload.photo.lat, upload.photo.lon


def takeout(**more):
    told = {
        "photoTakenTime": {"timestamp": "1714615200"},
        "geoData": {"latitude": 37.8199, "longitude": -122.4783},
    }
    return json.dumps(told | more)


def test_a_folder_becomes_uploads(tmp_path):
    folder = tmp_path / "ana"
    for name in ("2019/1.JPG", "2020/1.HIF", "2020/1.webp", ".thumbnails/1.jpg"):
        save(folder / name)
    save(folder / "guest.jpg", artist="José".encode())
    (folder / "z.jpg").write_text("not a photo")

    *uploads, problem = read_events(folder)
    assert {(*position(u), *u.photo.tags) for u in uploads} == {(*SANTIAGO, "andes", "ríomaipo")}
    assert {(str(date_of(u.photo.day)), u.time) for u in uploads} == {("2019-12-31", 1577844000)}
    assert [(u.user, u.id) for u in uploads] == [
        ("ana", "2019/1.JPG"),
        ("ana", "2020/1.HIF"),
        ("ana", "2020/1.webp"),
        ("José", "guest.jpg"),
    ]
    assert uploads[0].image.reference == str(folder / "2019/1.JPG")
    assert problem.startswith("z.jpg: z.jpg cannot be read")
    (alone,) = read_events(folder / "guest.jpg", user="me", columns={"id": "path"})
    assert (alone.user, alone.id) == ("me", str(folder / "guest.jpg"))


def test_a_folder_without_photos_is_refused(tmp_path):
    with pytest.raises(PlacegraphError, match="no photos"):
        read_events(tmp_path)


@pytest.mark.parametrize("name", ["a.xmp", "a.XMP", "A.JPG.xmp", "a.jpg.Xmp"])
def test_a_sidecar_overrides_the_photo(tmp_path, name):
    save(tmp_path / "a.jpg")
    told = f'{AT_BRIDGE} exif:DateTimeOriginal="2021-06-05T12:00:00Z"'
    (tmp_path / name).write_bytes(xmp(bag("dc:subject", "fog") + bag("dc:creator", "Bo"), told))
    (upload,) = read_events(tmp_path)
    assert (upload.user, position(upload), upload.photo.tags) == ("Bo", BRIDGE, ("fog",))
    assert upload.time == datetime(2021, 6, 5, 12, tzinfo=UTC).timestamp()


def test_a_sidecar_removes_keywords_only_by_saying_so(tmp_path):
    for name, told in (("cleared", bag("dc:subject")), ("silent", "")):
        save(tmp_path / f"{name}.jpg")
        (tmp_path / f"{name}.xmp").write_bytes(xmp(told))
    cleared, silent = read_events(tmp_path)
    assert (cleared.photo, silent.photo.tags) == (None, ("andes", "ríomaipo"))


@pytest.mark.parametrize(
    ("lat", "lon", "sides"),
    [
        ("37,49.194N", "122,28.698W", ""),
        ("37,49,11.64N", "122,28,41.88w", ""),
        ("37.8199", "-122.4783", ""),
        ("37.8199", "122.4783", "NW"),
        ("37.8199", "-122.4783", "NW"),
        ("37/1 49/1 1164/100", "122/1 28/1 4188/100", "NW"),
    ],
)
def test_a_position_in_xmp(tmp_path, lat, lon, sides):
    names = ("Latitude", "Longitude", "LatitudeRef", "LongitudeRef")
    told = zip(names, (lat, lon, *sides), strict=False)
    elements = "".join(f"<exif:GPS{name}>{text}</exif:GPS{name}>" for name, text in told)
    save(tmp_path / "a.jpg", gps={}, packet=xmp(elements + bag("dc:subject", "fog")))
    assert position(*read_events(tmp_path)) == BRIDGE
    where, _ = read_where_and_when((tmp_path / "a.jpg").read_bytes())
    assert where == pytest.approx((37.8199, -122.4783))


@pytest.mark.parametrize(
    ("told", "tags"),
    [
        (bag("lr:hierarchicalSubject", "Places|USA|Golden Gate", "fog"), "Golden Gate;fog"),
        (bag("digiKam:TagsList", "Weather/fog", "_Digikam_Internal_Tags_/Pick Label None"), "fog"),
        (
            bag("dc:subject", "Places/Oslo", "AC/DC") + bag("ms:LastKeywordXMP", "Places/Oslo"),
            "Oslo;AC/DC",
        ),
        (
            bag("dc:subject", "Norway", "Oslo") + bag("lr:hierarchicalSubject", "Norway|Oslo"),
            "Norway;Oslo",
        ),
        (
            bag("dc:subject", "darktable", "format", "style", "nef")
            + bag("lr:hierarchicalSubject", "darktable|format|nef", "darktable|style|a", "style"),
            "style",
        ),
        (bag("dc:subject", "darktable|exported", "Weather|fog"), "fog"),
        (bag("dc:subject", "Golden Gate, fog; sea"), "Golden Gate;fog;sea"),
        (bag("dc:subject", "Washington, D.C.", "fog"), "Washington, D.C.;fog"),
        (bag("dc:subject", "gull", '"taxonomy:species=Larus canus"'), "gull"),
    ],
)
def test_keywords_as_managers_write_them(tmp_path, told, tags):
    save(tmp_path / "a.jpg", packet=xmp(told))
    assert read_events(tmp_path)[0].photo.tags == normalize_tags(tags.split(";"))


def test_older_keywords_count_where_xmp_has_none(tmp_path):
    save(tmp_path / "iptc.jpg", packet=b"", iptc=["Zürich".encode("cp1252"), b"lake"])
    save(tmp_path / "stale.jpg", iptc=[b"\xff"])
    save(tmp_path / "windows.jpg", packet=b"", windows="Zürich;lake, north")
    unknown, stale, windows = read_events(tmp_path)
    assert "name its --encoding" in unknown
    assert (stale.photo.tags, windows.photo.tags) == (
        ("andes", "ríomaipo"),
        ("lakenorth", "zürich"),
    )
    assert read_events(tmp_path, encoding="cp1252")[0].photo.tags == ("lake", "zürich")


@pytest.mark.parametrize(
    ("photo", "sidecar"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.json"),
        ("a.JPG", "a.JPG.supplemental-metadata.json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        ("a(1).jpg", "a(1).jpg.supplemental-metadata.json"),
        ("a-edited(2).jpg", "a.jpg(2).json"),
        ("a" * 36 + ".jpg", "a" * 36 + ".jpg.suppl.json"),
        ("a" * 47 + "(1).jpg", "a" * 46 + "(1).json"),
    ],
)
def test_takeout(tmp_path, photo, sidecar):
    save(tmp_path / photo, gps={})
    (tmp_path / sidecar).write_text(takeout())
    (upload,) = read_events(tmp_path)
    assert (position(upload), upload.time) == (BRIDGE, 1714615200)
    assert str(date_of(upload.photo.day)) == "2024-05-01"  # in UTC it was the 2nd


def test_json_that_tells_no_position_of_this_photo(tmp_path):
    for name in ("a(1)", "b", "c", "d"):
        save(tmp_path / f"{name}.jpg")
    (tmp_path / "a.jpg.json").write_text(takeout())
    (tmp_path / "b.jpg.json").write_text(takeout(geoData={"latitude": 0.0, "longitude": 0.0}))
    (tmp_path / "c.json").write_text("[]")
    (tmp_path / "d.jpg.json").write_text(takeout(trashed=True))
    *kept, binned = read_events(tmp_path)
    assert (list(map(position, kept)), binned.photo) == ([SANTIAGO] * 3, None)


def test_a_raw_file_is_a_photo_unless_it_has_a_picture(tmp_path):
    tagged = xmp(bag("dc:subject", "fog"), AT_BRIDGE)
    (tmp_path / "a.DNG").write_bytes(exif_of(packet=xmp(bag("dc:subject", "sea"))).tobytes()[6:])
    for name in ("b.CR3", "c.RAF", "silent.CR3"):
        (tmp_path / name).write_bytes(b"\0\0\0\x18ftypcrx " * 4)
    save(tmp_path / "c.JPG", packet=b"")
    for name in ("b.xmp", "c.RAF.xmp"):
        (tmp_path / name).write_bytes(tagged)
    assert [(u.id, position(u), u.photo.tags, bool(u.image)) for u in read_events(tmp_path)] == [
        ("a.DNG", SANTIAGO, ("sea",), False),
        ("b.CR3", BRIDGE, ("fog",), False),
        ("c.JPG", SANTIAGO, ("fog",), True),
    ]


@pytest.mark.parametrize(
    ("photo", "sidecar", "cause"),
    [
        ({"gps": {1: "", 2: (1.0, 2.0, 3.0), 3: "", 4: (1.0, 2.0, 3.0)}}, None, "hemisphere"),
        ({"gps": {1: "N", 2: (1.0, 2.0, 3.0), 4: (1.0, 2.0, 3.0)}}, None, "neither E nor W"),
        ({"packet": xmp(bag("dc:subject", "b & w"))}, None, "XMP is not valid XML"),
        ({}, xmp(bag("dc:subject", "b & w")), "a.xmp cannot be read: its XMP is not valid XML"),
        ({}, xmp("", 'exif:GPSLatitude="37,8199N" exif:GPSLongitude="2,1E"'), "is not degrees"),
    ],
)
def test_what_cannot_be_read_is_rejected_with_its_cause(tmp_path, photo, sidecar, cause):
    save(tmp_path / "a.jpg", **photo)
    if sidecar:
        (tmp_path / "a.xmp").write_bytes(sidecar)
    assert cause in read_events(tmp_path)[0]


def test_real_camera_files_have_the_position_keywords_and_orientation_of_their_index(shared):
    entries = read_rows(shared / "camera" / "index.jsonl")
    for entry in entries:
        path = shared / "camera" / entry["image"]
        metadata = read_metadata([path], "utf-8")
        where = (entry["lat"], entry["lon"]) if entry.get("lat") else None
        assert metadata.position == pytest.approx(where, abs=1e-6), entry
        assert (metadata.keywords or []) == entry.get("tags", []), entry
        assert (metadata.taken or "").replace(":", "-", 2).startswith(entry.get("time", "")), entry

        stored, upright = opened(path.read_bytes()), decode(path.read_bytes(), 1200)
        # HEIF's decoder has already turned it, and the index gives its upright size.
        is_turned = entry.get("exif_orientation", 1) >= 5 and stored.format != "HEIF"
        width, height = entry["size"][::-1] if is_turned else entry["size"]
        assert upright.width / upright.height == pytest.approx(width / height, rel=0.01), entry
    events = read_events(shared / "camera" / "files")
    assert {event.id for event in events} == {entry["id"] for entry in entries}
