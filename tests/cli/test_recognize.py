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
    lines = cli.run("recognize", "--lat", 51.5055, "--lon", -0.0754).stdout.splitlines()
    assert lines[0] == "Here: Tower Bridge, a bridge"
    assert {line.split()[0] for line in lines[3:5]} == {"towerbridge", "bridge"}
    typed = cli.json("recognize", "--tag", "Cape Canaveral")["concepts"]
    assert [one["label"] for one in typed[:2]] == ["Cape Canaveral", "rocket"]
    assert "Give both" in cli.run("recognize", "--lat", 1, code=2).stderr

    queries = [
        {"id": 1, "lat": 63.532, "lon": -19.511},
        {"id": 2, "categories": COFFEE.categories, "user": "ana"},
        {"id": 3, "image": "absent.jpg"},
        {"image": "rome.jpg"},
    ]
    lines = cli.run("recognize", "--file", cli.file(queries), "--json", code=1).stdout.splitlines()
    found = map(json.loads, lines)
    assert [(x["id"], x["here"], {c["tag"] for c in x["concepts"][:2]}) for x in found] == [
        ("1", ["skógafoss"], {"skógafoss", "waterfall"}),
        ("2", [], {"caffègreco", "coffee"}),
        ("3", [], set()),
        ("rome.jpg", ["caffègreco"], {"caffègreco", "coffee"}),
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
    assert round(top1["paper"], 1) == 0.5
    every = result["all_photos"]["density"]
    assert (every["top1"] > 0.67, every["calibration_error"] < 0.07) == (True, True)
