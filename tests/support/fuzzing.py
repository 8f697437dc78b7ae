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
