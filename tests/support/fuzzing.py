"""A seeded mutation fuzzer. What the parser accepts goes on into a real store."""

import json
import random
import time
from collections import Counter

from placegraph.events.mapping.stream import LineReader
from placegraph.refresh.verify import verify
from placegraph.state.photos.writer import Batch, Writer
from placegraph.streams.kafka.records import Fetch, KafkaRecord, parse_fetches

FIELDS = (
    "op",
    "id",
    "user",
    "lat",
    "lon",
    "tags",
    "categories",
    "updated",
    "image",
    "image_base64",
)
VALUES = (
    *(
        b"null",
        b"true",
        b"0",
        b"-0.0",
        b"-1",
        b"90",
        b"180",
        b"-180",
        b"1e308",
        b"1e999",
        b"1e-999",
    ),
    *(b"NaN", b"9" * 30, b"9" * 5000, b"-62135596801", b"253402300800", b"[]", b"{}", b"[null]"),
    *(b'""', b'" "', b'"inf"', b'"1_0"', b'"\\u0000"', b'"\\ud83d"', b'"\\u0663"', b'"\xff"'),
    *(b'"erase"', b'"delete"', b'"0001-01-01T00:00:00+23:59"', b'"9999-12-31T23:59:60Z"'),
    *(
        b'"' + b"9" * 400 + b'"',
        b"[1,1,2]",
        b'["a b","\\ufdfa","\\u0301",7]',
        b"[" + b"9" * 4300 + b"]",
    ),
    *(
        b"[" * 63 + b"]" * 63,
        b"[" * 5000,
        b'{"a":' * 5000,
        b'"' + b"\\" * 999,
        b'"' * 99 + b"[" * 99,
    ),
)


def mangled(random):
    event = {"id": random.randrange(9), "user": random.randrange(40), "lat": 1.5, "lon": 2}
    fields = {name: json.dumps(value).encode() for name, value in event.items()}
    fields["tags"] = b'["a","b"]'
    for _ in range(random.randrange(3)):
        fields[random.choice([*FIELDS, "taken"])] = random.choice(VALUES)
    data = bytearray(b"{%s}" % b",".join(b'"%s":%s' % (k.encode(), v) for k, v in fields.items()))
    for _ in range(random.choice([0, 0, 1, 3])):
        at = random.randrange(len(data) + 1)
        data[at : at + random.randrange(3)] = random.choice(
            [random.randbytes(1), b"\n", b"", b"-", data[:at]]
        )
    return bytes(data)


def fuzz(store, records, seed):
    """Returns how many lines were accepted, and rejected for each reason."""
    source, writer, found = random.Random(seed), Writer(store), Counter()
    times = (int(time.time() * 1000),) * 50 + (-1, 0, 2**63 - 1)
    for start in range(0, records, 1000):
        some = [KafkaRecord(start + n, source.choice(times), mangled(source)) for n in range(1000)]
        for parsed in parse_fetches([Fetch(0, start, start + 1000, some)], LineReader(10)):
            found.update(letter.reason for letter in parsed.dead_letters)
            found["accepted"] += len(parsed.events)
            writer.write(Batch(parsed.events))
    assert verify(store).differences == []
    return found


CELLS = (
    *("POINT(1 2)", "POINT(\udcff)", "POINT(nan inf)", "01" + "f" * 40, "1 2 3 N", "1N 2E", "S"),
    *("['a' 'b']", "[0x" + "f" * 5000 + "]", "{1: 2j}", "[" * 900 + "]" * 900, "c(1, 2)", "1e+5"),
    *("9" * 400 + ".0", "&#" + "9" * 5000 + ";", '{"wkb": "AQ"}', "__debezium_unavailable_value"),
    *([1.5, 2], [10**400, 1], [[]], [{"word": {}}], {"wkb": "AQEA"}, {"$oid": {"$date": []}}),
    *(
        {"type": "Point", "coordinates": [[], "x"]},
        {"type": "Feature", "properties": {"\udcff": 1}},
    ),
    *(None, True, 0, 10**400, float("nan"), "d", "erase"),
)
NAMES = (
    *FIELDS,
    "geo",
    "labels",
    "lat_ref",
    "lat_minutes",
    "obscured",
    "taken",
    "text",
    "x_lat\udcff",
    "__op",
)
PATHS = ("geo", "geo[1]", "e6(geo)", "labels[].word", "labels[?word>'a']", "geo && 'delete'", "")


def mangled_change(random):
    def row():
        whole = {"id": 1, "user": 2, "lat": 1.5, "lon": 2, "tags": "a,b", "geo": [1, 2]}
        kept = {name: value for name, value in whole.items() if random.random() < 0.9}
        return kept | {
            random.choice(NAMES): random.choice(CELLS) for _ in range(random.randrange(4))
        }

    before, after = (random.choice([row(), row(), json.dumps(row()), None]) for _ in range(2))
    change = {"op": random.choice("cudr"), "before": before, "after": after}
    return json.dumps(random.choice([row(), change, {"schema": None, "payload": change}])).encode()


def fuzz_with_columns(records, seed):
    """As `fuzz`, for workers that are told of other columns. Nothing is stored."""
    source, found = random.Random(seed), Counter()
    for _ in range(0, records, 100):
        named = {source.choice(FIELDS): source.choice(PATHS) for _ in range(source.randrange(3))}
        reader = LineReader(10, named, source.choice([None, " ", "none"]))
        values = [source.choice([mangled, mangled_change])(source) for _ in range(90)] + [None] * 10
        some = [KafkaRecord(0, 1, value, key=mangled_change(source)) for value in values]
        for parsed in parse_fetches([Fetch(0, 0, 100, some)], reader):
            found.update(letter.reason for letter in parsed.dead_letters)
            found["accepted"] += len(parsed.events)
    return found
