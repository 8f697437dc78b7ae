import json

from placegraph.cli.sample import COFFEE, Sample
from placegraph.inference.networks.classifier import SMALL_MODEL
from support.pictures import photo, with_position

UPLOADS = Sample(with_photos=False).uploads


def test_a_photo_a_position_and_a_file_of_queries(cli, tmp_path, triton_server):
    cli.run("ingest", cli.file(UPLOADS))
    cli.run("configure", "--model", SMALL_MODEL)
    cli.settings["triton_url"] = triton_server.address
    (tmp_path / "rome.jpg").write_bytes(with_position(photo("coffee.png"), 41.9056, 12.4815))
    assert cli.json("recognize", "rome.jpg")["lat"] == 41.9056
    first = cli.run("recognize", "--lat", 51.505, "--lon", -0.075).stdout.splitlines()[1]
    assert (first.split()[0], first.split()[-1]) == ("towerbridge", "bridge")
    assert "Give both" in cli.run("recognize", "--lat", 1, code=2).stderr

    queries = [
        {"id": 1, "lat": 63.53, "lon": -19.51},
        {"id": 2, "categories": COFFEE.categories, "user": "ana", "tags": ["aoshima"]},
        {"id": 3, "image": "absent.jpg"},
        {"image": "rome.jpg"},
    ]
    lines = cli.run("recognize", "--file", cli.file(queries), "--json", code=1).stdout.splitlines()
    best = [(x["id"], [c["tag"] for c in x["concepts"][:1]]) for x in map(json.loads, lines)]
    assert best == [
        ("1", ["skógafoss"]),
        ("2", ["caffègreco"]),
        ("3", []),
        ("rome.jpg", ["caffègreco"]),
    ]


def test_a_blocked_tag_goes_with_every_link_to_it_and_can_come_back(cli):
    cli.run("ingest", cli.file(UPLOADS))
    before = cli.export()["concepts"]
    assert cli.json("block", "#Water Fall") == ["waterfall"]
    assert "waterfall" not in json.dumps(cli.export())
    assert "it is blocked" in cli.run("show", "waterfall").stdout
    cli.run("verify")
    assert cli.json("block", "--remove", "waterfall") == []
    assert cli.export()["concepts"] == before


def test_evaluation_on_the_world_data(cli, shared):
    result = cli.json("evaluate", shared / "world/classified.jsonl", "--paper-bandwidth", 1000)
    top1 = {name: figures["top1"] for name, figures in result["figures"].items()}
    assert result["with_photos"]
    assert top1["density"] >= 0.85 > top1["paper"] > top1["photo only"] > top1["most popular tag"]
