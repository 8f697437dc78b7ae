import json

import pytest
import redis

from placegraph.cli.local.redis import RedisServer
from support.commands import Commands
from support.events import row
from support.waiting import until

SECRETS = (b"secret-user", b"secret-id", b"secrettag", b"secret-path")
UPLOADS = [
    row("secret-user", "secret-id", ["secrettag", "bridge"], image="secret-path.jpg"),
    row("bo", tags=["kepttag"]),
]
ERASE = {"op": "erase", "user": "secret-user"}


def found_in(folder):
    """Compression is off in these tests, or a snapshot could hide them."""
    data = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert b"kepttag" in data
    return [secret for secret in SECRETS if secret in data]


@pytest.fixture
def embedded(tmp_path):
    with RedisServer(tmp_path / ".placegraph" / "redis") as server:
        redis.Redis.from_url(server.wait_until_ready().url).config_set("rdbcompression", "no")
        yield server


@pytest.mark.parametrize("way", ["ingest", "erase", "the stream"])
def test_an_erasure_reaches_the_disk_of_the_embedded_store(embedded, tmp_path, way, request):
    with Commands(tmp_path) as cli:
        cli.run("ingest", cli.file(UPLOADS))
        assert found_in(embedded.folder) == list(SECRETS)
        if way == "ingest":
            cli.run("ingest", cli.file([ERASE]))
        elif way == "erase":
            assert "files of" not in cli.run("erase", "secret-user").stdout
        else:
            kafka, topic = map(request.getfixturevalue, ("kafka_server", "prefix"))
            cli.settings |= {"kafka": kafka.address, "topic": topic, "group": topic}
            cli.start_worker("--redis-url", embedded.url)
            cli.run("send", cli.file([ERASE]))
            until(lambda: not found_in(embedded.folder), 30)
        assert found_in(embedded.folder) == []


def test_erase_rewrites_the_log_and_the_snapshot_of_another_redis(own_redis, tmp_path):
    client = redis.Redis.from_url(own_redis.url)
    client.config_set("rdbcompression", "no")
    with Commands(tmp_path, redis_url=own_redis.url) as cli:
        cli.run("ingest", cli.file(UPLOADS))
        client.save()
        done = cli.json("erase", "secret-user")
        assert cli.json("status")["published_photos"] == 1
    assert (done["photos"], found_in(own_redis.folder)) == (1, [])
    assert [word for word in ("replicas", "backups") if word not in str(done["left"])] == []


def test_erase_says_what_is_left_where_redis_withholds_the_commands(own_redis, tmp_path):
    redis.Redis.from_url(own_redis.url).execute_command(
        "ACL", "SETUSER", "default", "-bgrewriteaof"
    )
    with Commands(tmp_path, redis_url=own_redis.url) as cli:
        cli.run("ingest", cli.file(UPLOADS))
        assert "Redis did not rewrite its files" in cli.run("erase", "secret-user").stdout
        assert cli.json("status")["photos"] == 1


def test_export_user_gives_all_that_is_stored_of_that_user_alone(cli):
    def export(user):
        return json.loads(cli.run("export-user", user).stdout)

    gone = {"op": "delete", "user": "secret-user", "id": "gone", "updated": 1_700_000_000}
    cli.run("ingest", cli.file([*UPLOADS, gone]))
    found = export("secret-user")
    (photo,) = found["photos"]
    assert (photo["id"], photo["lat"], photo["lon"]) == ("secret-id", 37.8, -122.4)
    assert (photo["tags"], photo["updated"]) == (["bridge", "secrettag"], None)
    assert photo["image"].endswith("secret-path.jpg")
    assert photo["unclassified"]["reason"] == "missing"
    assert found["removed"] == [
        {"id": "gone", "updated": "2023-11-14T22:13:20Z", "source": "command"}
    ]
    assert (found["erased"], "kepttag" in str(found)) == (None, False)

    cli.run("erase", "secret-user")
    found = export("secret-user")
    assert (found["photos"], found["removed"], bool(found["erased"])) == ([], [], True)
    assert export("nobody") == {
        "user": "nobody",
        "photos": [],
        "removed": [],
        "erased": None,
        "banned": False,
    }
    assert "missing or empty" in cli.run("erase", "", code=2).stderr
