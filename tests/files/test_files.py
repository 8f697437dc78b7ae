import bz2
import gzip
import io
import json
import lzma
import os
import zipfile

import pytest

from placegraph.concepts.errors import PlacegraphError
from placegraph.files import source
from placegraph.files.reader import Files
from support.events import row

EVENTS = [row("zoë", n, ["東京\u2028"]) for n in range(3)]
TEXT = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in EVENTS)


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


async def read(*paths):
    return [one async for batch in Files(paths).batches(1000) for one in batch]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.rstrip().encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n \r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        *(module.compress(TEXT.encode()) for module in (gzip, bz2, lzma, source.zstd)),
        zipped(events=TEXT),
        b"".join(line.encode("utf-8-sig") + b"\n" for line in TEXT.split("\n")),
    ],
    ids=[
        "plain",
        "bom",
        "utf-16",
        "crlf",
        "cr",
        "gzip",
        "bz2",
        "xz",
        "zstd",
        "zip",
        "concatenated",
    ],
)
async def test_a_file_as_people_save_it(tmp_path, data):
    (tmp_path / "events").write_bytes(data)
    assert [json.loads(one.line) for one in await read(tmp_path / "events")] == EVENTS


async def test_a_line_past_the_limit_is_cut_and_the_rest_keep_their_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_EVENT_BYTES", 200)
    first = TEXT.encode().split(b"\n")[0]
    (tmp_path / "events").write_bytes(first + b"\n" + b"x" * 1000 + b"\n\n{\xff}")
    rows = await read(tmp_path / "events")
    assert [(one.place, one.line) for one in rows] == [(1, first), (2, b"x" * 201), (4, b"{\xff}")]


def test_every_file_is_checked_before_any_row_is_given(tmp_path):
    (tmp_path / "good").write_text(TEXT)
    (tmp_path / "notes").write_text("Dear diary\n")
    (tmp_path / "two").write_bytes(zipped(a=TEXT, b=TEXT))
    (tmp_path / "xlsx").write_bytes(zipped(**{"[Content_Types].xml": ""}))
    causes = {"notes": "Dear diary", "absent": "No such file", "two": "Unpack", "xlsx": "as CSV"}
    for name, cause in causes.items():
        with pytest.raises(PlacegraphError, match=cause):
            Files([tmp_path / "good", tmp_path / name])


async def test_a_cut_off_archive_is_an_error_and_not_a_short_file(tmp_path):
    (tmp_path / "events.gz").write_bytes(gzip.compress(TEXT.encode() * 5000)[:-20])
    with pytest.raises(PlacegraphError, match=r"cannot be read after .*events.gz:"):
        await read(tmp_path / "events.gz")


async def test_a_pipe_that_falls_silent_holds_no_row_back(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDWR)
    os.write(pipe, TEXT.encode())
    assert len(await anext(Files([tmp_path / "pipe"]).batches(1000))) == 3
    os.close(pipe)
