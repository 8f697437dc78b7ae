"""Against MinIO, a real S3-compatible server."""

import pytest

from placegraph.cli.local.server import LOOPBACK, Server, free_port
from placegraph.cli.local.tools import conda_package
from placegraph.concepts.events import Image
from placegraph.inference.classifier import SMALL_MODEL
from placegraph.inference.fetch import Fetcher
from placegraph.inference.policy import FetchPolicy
from placegraph.inference.s3 import s3_client
from support.commands import Port

USER, PASSWORD = "tester", "tester-password"
ODD_KEY = "summer 2024/é+1?#%20.jpg"


class MinioServer(Server):
    name = "MinIO"

    def command(self):
        program = conda_package("minio-server") / "bin" / "minio"
        addresses = ["--address", self.address, "--console-address", f"{LOOPBACK}:{free_port()}"]
        return [
            program,
            "server",
            "--quiet",
            "--certs-dir",
            self.folder / "certs",
            *addresses,
            self.folder / "data",
        ]

    def environment(self):
        offline = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
        return {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD, **offline}

    def is_ready(self):
        return Port(self.port).get("/minio/health/cluster")[0] == 200


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    with (
        MinioServer(tmp_path_factory.mktemp("minio")) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("AWS_ACCESS_KEY_ID", USER)
        patch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        url = f"http://{server.wait_until_ready().address}"
        client = s3_client(url)
        for bucket in ("photos", "payroll"):
            client.create_bucket(Bucket=bucket)
            client.put_object(Bucket=bucket, Key=ODD_KEY, Body=b"pixels")
        yield url


async def get(endpoint, reference):
    fetcher = Fetcher(FetchPolicy(buckets=("photos",), s3_endpoint=endpoint))
    result = await fetcher.fetch(Image(reference))
    await fetcher.close()
    return result if isinstance(result, bytes) else f"{result.reason}: {result.detail}"


async def test_an_object_is_fetched_whatever_its_key(endpoint):
    assert await get(endpoint, f"s3://photos/{ODD_KEY}") == b"pixels"
    assert await get(endpoint, "s3://photos/absent.jpg") == "missing: HTTP 404"


async def test_only_the_named_buckets_can_be_reached(endpoint):
    for reference in (
        f"s3://payroll/{ODD_KEY}",
        f"s3://photos/../payroll/{ODD_KEY}",
        "s3://photos/",
        f"{endpoint}/payroll",
    ):
        assert (await get(endpoint, reference)).startswith("refused")


async def test_wrong_credentials_are_a_failure_that_is_tried_again(endpoint, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert await get(endpoint, f"s3://photos/{ODD_KEY}") == "unreachable: HTTP 403"


def test_doctor_names_a_bucket_that_cannot_be_read(endpoint, cli):
    report = cli.json(
        "doctor",
        "--s3-endpoint",
        endpoint,
        "--s3-bucket",
        "photos",
        "--s3-bucket",
        "absent",
        "--model",
        SMALL_MODEL,
        code=1,
    )
    verdicts = {f["subject"]: f["verdict"] for f in report["findings"]}
    assert (verdicts["Bucket photos"], verdicts["Bucket absent"]) == ("ok", "failed")
