import pytest
from PIL import ExifTags, Image

from placegraph.concepts.errors import PlacegraphError
from placegraph.concepts.time.days import date_of
from placegraph.files.formats.metadata import read_metadata
from placegraph.inference.images.decode import decode
from support.events import read_rows
from support.pictures import opened
from support.reading import read_events


def xmp(*keywords):
    items = "".join(f"<rdf:li>{keyword}</rdf:li>" for keyword in keywords)
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:dc="http://purl.org/dc/elements/1.1/" '
        'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:RDF><rdf:Description>'
        f"<dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def save(path, artist=None):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (33.0, 51.0, 36.0), 3: "W", 4: (70.0, 30.0, 0.0)}
    exif[ExifTags.IFD.Exif] = {36867: "2019:12:31 23:00:00", 36881: "-03:00"}
    if artist:
        exif[ExifTags.Base.Artist] = artist
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (32, 32)).save(path, exif=exif.tobytes(), xmp=xmp("Río Maipo", "andes"))


def test_a_folder_becomes_uploads(tmp_path):
    folder = tmp_path / "ana"
    for name in ("2019/1.JPG", "2020/1.heic", "2020/1.webp", ".thumbnails/1.jpg"):
        save(folder / name)
    save(folder / "guest.jpg", artist="Bo")
    (folder / "guest.xmp").write_bytes(xmp("edited later"))
    (folder / "notes.txt").write_text("not a photo")
    (folder / "z.jpg").write_text("nor is this")

    *uploads, problem = read_events(folder)
    assert {(u.photo.lat, u.photo.lon) for u in uploads} == {(-33_860_000, -70_500_000)}
    assert {(str(date_of(u.photo.day)), u.time) for u in uploads} == {("2019-12-31", 1577844000)}
    assert [(u.user, u.photo.tags) for u in uploads] == [
        *[("ana", ("andes", "ríomaipo"))] * 3,
        ("Bo", ("editedlater",)),
    ]
    assert uploads[0].id == uploads[0].image.reference == str(folder / "2019/1.JPG")
    assert problem.startswith("z.jpg: it cannot be opened")
    assert read_events(folder / "guest.jpg", user="me")[0].user == "me"


def test_a_folder_without_photos_is_refused(tmp_path):
    with pytest.raises(PlacegraphError, match="no photos"):
        read_events(tmp_path)


def test_real_camera_files_have_the_position_keywords_and_orientation_of_their_index(shared):
    entries = read_rows(shared / "camera" / "index.jsonl")
    for entry in entries:
        path = shared / "camera" / entry["image"]
        metadata = read_metadata(path)
        position = (entry["lat"], entry["lon"]) if "lat" in entry else None
        assert metadata.position == pytest.approx(position, abs=1e-6), entry
        assert metadata.keywords == entry.get("tags", []), entry

        stored, upright = opened(path.read_bytes()), decode(path.read_bytes(), 1200)
        # HEIF's decoder has already turned it, and the index gives its upright size.
        is_turned = entry.get("exif_orientation", 1) >= 5 and stored.format != "HEIF"
        width, height = entry["size"][::-1] if is_turned else entry["size"]
        assert upright.width / upright.height == pytest.approx(width / height, rel=0.01), entry
    assert len(read_events(shared / "camera" / "files")) == len(entries)
