import json

from support.commands import Commands

CSV = """Photo ID;Owner;Latitude;Longitude;Keywords;path
1;ana;37,5;-122,25;Golden Gate|bridge;a.jpg
2;ana;;;sky;
1;ana;37,5;-122,25;;
3;ana;north;2;sea;
"""


def test_it_shows_its_choices_and_prints_what_ingest_would_apply(tmp_path):
    (tmp_path / "a.csv").write_text(CSV)
    cli = Commands(tmp_path)
    done = cli.run("convert", "a.csv", code=1)
    upload, retraction = map(json.loads, done.stdout.splitlines())
    assert upload == {
        "id": "1",
        "user": "ana",
        "lat": 37.5,
        "lon": -122.25,
        "tags": ["Golden Gate", "bridge"],
        "image": str(tmp_path / "a.jpg"),
    }
    assert (retraction["id"], "tags" in retraction) == ("1", False)
    for words in (
        "id=Photo ID, user=Owner",
        "tags split at '|'",
        'a.csv:2 is read as {"id":"1"',
        "a.csv:5: `lat` is 'north'",
        "2 printed, 2 skipped (no position or no tags), 1 rejected",
        "replace an earlier one with the same user and id: 1",
    ):
        assert words in done.stderr
    assert not (tmp_path / ".placegraph").exists()
    assert cli.run("convert", "-", stdin=done.stdout).stdout == done.stdout
