"""Small generated files that unpack to very much. Each is read by a process of its own."""

import io
import re
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from placegraph.files.source import zstd

MB = 1 << 20
ROW = b'{"id":1,"user":"a","lat":1,"lon":2,"tags":["x"]}'
CSV = b"id,user,lat,lon,tags\n1,a,1,2,x\n"

# The limit keeps a reader that has no bounds from taking the machine's memory.
CHECK = """
import atexit, resource
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
atexit.register(lambda: print(open("/proc/self/status").read()))
from placegraph.cli.main import main
main()
"""


def packed(*parts):
    """Each part is bytes, or bytes and how many times they come."""
    packer = zstd.ZstdCompressor()
    runs = (part if isinstance(part, tuple) else (part, 1) for part in parts)
    return b"".join(packer.compress(b) for b, times in runs for _ in range(times)) + packer.flush()


def parquet(tags, **options):
    table = pa.table({"id": range(len(tags)), "tags": tags})
    for name in ("user", "lat", "lon"):
        table = table.append_column(name, pa.repeat(1, len(tags)))
    pq.write_table(table, out := io.BytesIO(), compression="zstd", store_schema=False, **options)
    return out.getvalue()


def repeated(text, times):
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), times), [text])


def in_one_list(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


def bzip2_zip():
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.csv", bytes(70 * MB))
    return out.getvalue()


FILES = {
    "an item of many values": (
        lambda: packed(b'[{"user":"a","x":[', (b"{}," * MB, 5), b"0]},", ROW, b"]"),
        r"(?s)1 valid.*item 1: more than the limit of 500,000 values",
    ),
    "a long string": (
        lambda: packed(b"[", ROW, b',{"user":"', (b"a" * MB, 100), b'"}]'),
        "has a JSON value of more than",
    ),
    "deep arrays": (lambda: packed(b"[{},", b"[" * 60_000), "nested more than 500 levels"),
    "a long key over many": (
        lambda: packed(
            b'{"owner":"a","id":1,"lat":1,"lon":2,"tags":"x","' + b"k" * MB + b'":{',
            *(b'"%d":0,' % n for n in range(1000)),
            b'"":0}}\n',
        ),
        "1 valid",
    ),
    "lines of many values": (
        lambda: packed(ROW + b"\n", (ROW[:-1] + b',"x":[' + b"{}," * 5 * MB + b"0]}\n", 2)),
        "3 valid",
    ),
    "blanks": (lambda: packed((b" " * MB, 20), ROW), "begins with more than"),
    "long lines": (
        lambda: packed(CSV, (b"a" * 17 * MB + b"\n", 20)),
        r"(?s)1 valid.*more than the limit of 16,777,216 bytes",
    ),
    "long rejected rows": (lambda: packed(CSV, (b"a" * 2 * MB + b"\n", 120)), "120 rejected"),
    "many cells": (lambda: packed(CSV, b"ab," * 5 * MB), "500,000 cells"),
    "many tags in a cell": (
        lambda: packed(CSV, b"2,a,1,2,", (b"ab " * MB, 5)),
        "65,536 characters in `tags`",
    ),
    "a Parquet page": (lambda: parquet(["a" * 100 * MB]), "row group .* would take"),
    "a Parquet dictionary": (lambda: parquet(repeated("a" * 8 * MB, 64)), "would take"),
    "a Parquet list": (lambda: parquet(in_one_list(repeated("ab", 10 * MB))), "would take"),
    "a Parquet list of one long text": (
        lambda: parquet(in_one_list(repeated("a" * MB, 500))),
        "would take",
    ),
    "bzip2 in a zip": (bzip2_zip, "Unpack it first"),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_small_file_is_refused_or_read_in_bounded_memory(kind, tmp_path):
    make, expected = FILES[kind]
    (path := tmp_path / "file").write_bytes(make())
    assert path.stat().st_size < 100_000
    done = subprocess.run(
        [sys.executable, "-P", "-c", CHECK, "send", "--check", path], capture_output=True, text=True
    )
    peak_mb = int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1]) // 1024
    assert peak_mb < 400
    assert "Traceback" not in done.stderr
    assert re.search(expected, done.stdout + done.stderr), done.stderr
