import json
import signal
import subprocess
import time

import pytest

from placegraph.cli.local.redis import RedisServer
from placegraph.cli.sample import Sample
from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.state.store import NoStore, Store
from support.commands import Commands
from support.events import assert_export_equals_batch, row
from support.pictures import photo
from support.waiting import until

UPLOADS = Sample(with_photos=False).uploads


def test_ingest_reports_bad_rows_and_applies_the_rest(cli):
    lines = [
        json.dumps(row("ana")),
        "",
        json.dumps(row("ana", 2, lat=99)),
        json.dumps(row("ana", 3, [])),
    ]
    done = cli.run("ingest", "-", stdin="\n".join(lines))
    assert done.stderr.splitlines()[1:] == ["stdin:3: `lat` is 99.0, outside -90 to 90"]
    assert done.stdout.startswith(
        "3 rows: 1 applied, 1 skipped (no position or no tags), 1 rejected."
    )


def test_a_file_that_cannot_be_read_is_refused_before_anything_is_written(cli, connection, prefix):
    assert "absent.jsonl" in cli.run("ingest", cli.file(UPLOADS), "absent.jsonl", code=1).stderr
    with pytest.raises(NoStore):
        Store.open(connection, prefix)


def test_an_old_dump_is_withheld_until_it_is_dated(cli):
    dump = cli.file([row("ana")], "dump.jsonl")
    delete = {"op": "delete", "user": "ana", "id": 1, "updated": "2021-01-01T00:00:00Z"}
    cli.run("ingest", dump, cli.file([delete]))
    assert "--as-of TIME" in cli.run("ingest", dump).stdout
    assert cli.json("ingest", dump, "--as-of", "2020-01-01T00:00:00Z")["outdated"] == 1
    assert cli.json("ingest", dump, "--as-of", time.time())["graph"]["photos"] == 1
    assert "with a zone" in cli.run("ingest", dump, "--as-of", "yesterday", code=1).stderr


def test_export_show_and_status(cli):
    cli.run("ingest", cli.file(UPLOADS))
    export = cli.export()
    assert_export_equals_batch(export, UPLOADS)
    assert export["version"] == cli.json("status", "--wait")["version"] == 1

    shown = cli.json("show", "#Battery Spencer")
    assert export["concepts"]["batteryspencer"].items() <= shown.items()
    assert "batteryspencer, towerbridge" in cli.run("show", "bridge").stdout
    assert "(needs 5, short by 1)" in cli.run("show", "Cape Byron").stdout
    assert "No live photo has the tag 'atlantis'" in cli.run("show", "Atlantis", code=1).stderr


def test_thresholds_change_only_by_configure(cli):
    cli.run("ingest", cli.file(UPLOADS))
    assert (
        "placegraph configure" in cli.run("ingest", cli.file([]), "--min-users", 4, code=1).stderr
    )
    assert cli.json("configure", "--min-users", 4, "--peak-users", 4)["min_users"] == 4
    assert "capebyron" in cli.export()["concepts"]
    assert cli.json("verify")["ok"]


def test_verify_exits_with_1_until_it_is_repaired(cli, connection, prefix):
    cli.run("ingest", cli.file(UPLOADS))
    for key in ("tag-entries", "tag-sums"):
        connection.call("hdel", f"{prefix}:{{0}}:{key}", "capebyron")
    assert "shard 0 tag capebyron users: found 0, expected 4" in cli.run("verify", code=1).stdout
    assert "Mended " in cli.run("verify", "--repair").stdout
    cli.run("verify")


def test_the_model_is_the_stores_and_changes_only_on_purpose(cli, tmp_path):
    (tmp_path / "stored").mkdir()
    (tmp_path / "stored" / "1.jpg").write_bytes(photo())
    first = cli.file(
        [row("ana", image="1.jpg"), row("ana", 2, image="2.jpg")], "stored/events.jsonl"
    )
    assert "Use --model" in cli.run("ingest", first, "--model", tmp_path / "stored", code=1).stderr
    assert cli.json("ingest", first, "--model", SMALL_MODEL)["images_classified"] == 1

    (tmp_path / "stored" / "2.jpg").write_bytes(photo())
    assert cli.json_lines("unclassified", "--retry", "--image-root", tmp_path) == []
    before = cli.json("show", "bridge")
    assert before["classified"] == 2

    assert "configure --model" in cli.run("ingest", first, "--model", "timm/other", code=1).stderr
    cli.run("configure", "--model", "timm/other")
    assert cli.json("ingest", first)["graph"]["model"] == "timm/other"
    assert cli.json("show", "bridge") == before


def test_commands_share_one_embedded_redis_and_ctrl_c_loses_nothing(tmp_path):
    with Commands(tmp_path) as cli:
        assert "There is no graph" in cli.run("status", code=1).stderr
        assert list(tmp_path.iterdir()) == []
        server = RedisServer(tmp_path / ".placegraph" / "redis")
        for stop, code in [(signal.SIGINT, 130), (signal.SIGKILL, -9)]:
            ingest = cli.start("ingest", "-", stdin=subprocess.PIPE)
            ingest.stdin.write(json.dumps(row(code, tags=[str(code)])).encode() + b"\n")
            ingest.stdin.flush()
            until(lambda code=code: cli.run("show", str(abs(code)), code=None).returncode == 0)
            ingest.send_signal(stop)
            assert ingest.wait() == code
            assert stop == signal.SIGKILL or not server.is_running()
            until(lambda: not server.is_running())
        assert cli.json("status")["photos"] == 2
        assert not server.is_running()


def test_send_check_needs_no_kafka_and_names_each_bad_row(tmp_path):
    (tmp_path / "a.csv").write_text("nr,wer,lat,lon,tags\n1,ana,1,2,a\n2,ana,,,a\n3,ana,1,200,a\n")
    with Commands(tmp_path) as cli:
        assert "--column id=NAME" in cli.run("send", "--check", "a.csv", code=1).stderr
        done = cli.run(
            "send", "--check", "a.csv", "--column", "id=nr", "--column", "user=wer", code=1
        )
    assert done.stderr.splitlines()[2:] == ["a.csv:4: `lon` is 200.0, outside -180 to 180"]
    assert done.stdout.startswith(
        "3 rows: 1 valid, 1 to be skipped (no position or no tags), 1 rejected"
    )


def test_patterns_bans_and_evidence(cli):
    spam = [row(f"new{n}", tags=["BuyCheapPills"], lat=51.5055, lon=-0.0754) for n in range(5)]
    cli.run("ingest", cli.file([*Sample(with_photos=False).uploads, *spam]))
    shown = cli.run("show", "towerbridge").stdout
    assert "Tower Bridge, a bridge" in shown
    assert "towerbridge has the term bridge" in shown

    assert "retires 1 concept: buycheappills" in cli.run("block", "Buy*Pills").stderr
    assert "buycheappills" not in str(cli.export())
    assert "not a tag or a pattern" in cli.run("block", "*", code=1).stderr
    assert cli.json("block", "--remove", "buy*pills") == []

    assert cli.json("ban", "new0") == {"banned": True, "photos": 1}
    assert "buycheappills" not in cli.export()["concepts"]
    assert cli.json("export-user", "new0")["photos"][0]["spellings"] == ["BuyCheapPills"]
    cli.run("ban", "--lift", "new0")
    assert cli.export()["concepts"]["buycheappills"]["label"] == "Buy Cheap Pills"
