"""A long fuzz run, and the time that the largest hostile records take to parse: `make fuzz`."""

import tempfile
import time
from pathlib import Path

from placegraph.cli.local.redis import RedisServer
from placegraph.events.mapping.stream import LineReader
from placegraph.events.parsing import MAX_EVENT_BYTES
from placegraph.state.connection import Connection
from placegraph.state.store import Store
from placegraph.streams.kafka.records import Fetch, KafkaRecord, parse_fetches
from support.fuzzing import fuzz

UPLOAD = b'{"id":1,"user":1,"lat":1,"lon":1,'
FILLERS = (
    b"[",
    b"[],",
    b'"',
    b'\\"[',
    b"1,",
    b'"a",',
    b"9",
    b"\n",
    b"x\n",
    b'{"a":',
    "\ufdfa".encode(),
)

with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
    store = Store.open_or_create(Connection(redis.wait_until_ready().url))
    print(dict(fuzz(store, records=1_000_000, seed=1)))

slowest = (0, b"")
for field in (b'"tags":[', b'"categories":[', b'"updated":"', b'"other":['):
    for filler in FILLERS:
        value = UPLOAD + field + filler * ((MAX_EVENT_BYTES - 100) // len(filler)) + b"1]}"
        began = time.perf_counter()
        list(parse_fetches([Fetch(0, 0, 1, [KafkaRecord(0, 0, value)])], LineReader(10)))
        slowest = max(slowest, (time.perf_counter() - began, field + filler))
print("slowest 16 MiB record: {:.2f} s, for {}".format(*slowest))
