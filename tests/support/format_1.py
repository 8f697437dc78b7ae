"""The sample store that release 0.1.0 wrote, and what it must be once it is migrated."""

import gzip
import json
import tarfile

from placegraph.concepts.graph import published_cuts


def unpack(data, folder):
    """Returns Redis's folder."""
    with tarfile.open(data / "stores" / "format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "redis"


def export(data):
    return json.loads(gzip.decompress((data / "stores" / "format-1.export.json.gz").read_bytes()))


def assert_whole(cli, before):
    """Places and cuts are now told by the cell, and edges have a new default. All else stays."""
    after = cli.export()
    assert after["predecessor"] == before["id"]
    assert tuple(after["cuts"]) == published_cuts(before["cuts"])
    for field in ("photos", "method", "model"):
        assert after[field] == before[field]
    assert after["concepts"]["sanfrancisco"]["label"] == "San Francisco"
    cli.run("configure", "--edges", "paper")
    concepts = cli.export()["concepts"]
    assert concepts.keys() == before["concepts"].keys()
    for tag, old in before["concepts"].items():
        new = {field: concepts[tag][field] for field in old}
        assert new | {"places": bool(new["places"])} == old | {"places": bool(old["places"])}, tag
    assert cli.json("status")["settled"]
    assert cli.json("verify")["ok"]
    assert cli.json("block") == ["paris"]
