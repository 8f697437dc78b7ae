"""Small generated files, in layouts that people have reported, through `convert`."""

import json

from click.testing import CliRunner

from placegraph.cli.commands.feeding.convert import convert
from placegraph.concepts.errors import PlacegraphError

WAY_THROUGH = {"tags-underscore.csv": ["--tag-separator", "_"]}


def run(path, arguments):
    done = CliRunner().invoke(convert, [str(path), *arguments])
    assert isinstance(done.exception, PlacegraphError | SystemExit | None), done.exception
    events = [json.loads(line) for line in done.stdout.splitlines()]
    return done, [
        {name: one[name] for name in ("id", "user", "lat", "lon", "tags")} for one in events
    ]


def test_each_is_read_rightly_or_refused(shared):
    wrong = {}
    for case in map(json.loads, (shared / "field" / "index.jsonl").read_text().splitlines()):
        path = shared / "field" / case["file"]
        done, events = run(path, case["args"])
        if flags := WAY_THROUGH.get(case["file"]):
            assert case["ambiguous"]
            assert flags[0] in str(done.exception)
            done, events = run(path, case["args"] + flags)
        if (done.exit_code, events) != (int("refuse" in case), case.get("events", [])):
            wrong[case["file"]] = str(done.exception), events[:1]
    assert wrong == {}
