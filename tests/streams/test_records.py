import json

import pytest

from placegraph.events.mapping.stream import LineReader
from placegraph.streams.kafka.records import MAX_LINES, Fetch, KafkaRecord, parse_fetches
from placegraph.streams.writing import BATCH_WEIGHT
from support.events import row
from support.fuzzing import fuzz

LINE = json.dumps(row("ana")).encode()


def parse(value):
    (parsed,) = parse_fetches([Fetch(1, 7, 8, [KafkaRecord(7, 5, value)])], LineReader(10))
    return parsed


def test_one_bad_line_rejects_only_that_line():
    parsed = parse(b"\xef\xbb\xbf" + LINE + b"\r\n\r\n{oops\n" + LINE + b"\n")
    assert [event.stamp[:4] for event in parsed.events] == [(5000, 1, 7, 1), (5000, 1, 7, 4)]
    assert [(x.arrival.line, x.value) for x in parsed.dead_letters] == [(3, b"{oops")]


def test_one_event_may_be_spread_over_lines():
    assert len(parse(json.dumps(row("ana"), indent=2).encode()).events) == 1


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "empty"),
        (b" \n", "empty"),
        pytest.param(b"x\n" * (MAX_LINES + 1), "50,000", id="long"),
    ],
)
def test_a_record_that_cannot_be_split_is_one_dead_letter(value, cause):
    (letter,) = parse(value).dead_letters
    assert cause in letter.detail
    assert letter.arrival.line == 0


def test_spans_join_up_and_never_hide_a_hole():
    big = KafkaRecord(3, 0, b"\n".join([LINE] * BATCH_WEIGHT))
    fetches = [
        Fetch(0, 0, 9, [big, KafkaRecord(5, 0, LINE)]),
        Fetch(1, 2, 4, []),
        Fetch(0, 9, 10, []),
    ]
    batches = parse_fetches([*fetches, Fetch(0, 20, 21, [])], LineReader(10))
    assert [batch.spans for batch in batches] == [
        {0: (0, 4)},
        {0: (4, 10), 1: (2, 4)},
        {0: (20, 21)},
    ]


def test_no_mangled_record_crashes_the_parser_or_the_writer(store):
    found = fuzz(store, records=20_000, seed=0)
    assert found["accepted"] > 1000
    assert found.keys() >= {"json", "field", "position", "time", "limit"}
