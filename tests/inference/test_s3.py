"""Against MinIO, a real S3-compatible server."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from placegraph.cli.local.server import LOOPBACK, Server, free_port
from placegraph.concepts.errors import PlacegraphError
from placegraph.concepts.events import Image
from placegraph.inference.images import s3
from placegraph.inference.images.fetch import Fetcher
from placegraph.inference.images.memory import Memory
from placegraph.inference.images.policy import FetchPolicy
from placegraph.inference.images.s3 import s3_client
from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.machine.tools import conda_package
from support.commands import Port

USER, PASSWORD = "tester", "tester-password"
REGION = "eu-west-3"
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
        return {
            "MINIO_ROOT_USER": USER,
            "MINIO_ROOT_PASSWORD": PASSWORD,
            "MINIO_SITE_REGION": REGION,
            **offline,
        }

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
        patch.setenv("AWS_DEFAULT_REGION", REGION)
        url = f"http://{server.wait_until_ready().address}"
        client = s3_client(url)
        for bucket in ("photos", "payroll"):
            client.create_bucket(Bucket=bucket)
            client.put_object(Bucket=bucket, Key=ODD_KEY, Body=b"pixels")
        client.create_bucket(Bucket="empty")
        yield url


async def get(endpoint, reference):
    fetcher = Fetcher(FetchPolicy(buckets=("photos",), s3_endpoint=endpoint))
    result = await fetcher.fetch(Image(reference), Memory().share())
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


async def test_a_bucket_in_another_region_is_fetched_from(endpoint, monkeypatch):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-west-2")
    assert await get(endpoint, f"s3://photos/{ODD_KEY}") == b"pixels"
    policy = FetchPolicy(buckets=("photos", "empty"), s3_endpoint=endpoint)
    for bucket in policy.buckets:
        await s3.check_bucket(policy, bucket)


@pytest.fixture
async def aws(endpoint, monkeypatch):
    """Answers 301 as AWS does, which MinIO never does. The bucket `moved` names no region."""
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-west-2")
    seen = []

    async def answer(request):
        seen.append(request.method)
        named = {} if request.path.startswith("/moved") else {"x-amz-bucket-region": REGION}
        if "list-type" in request.query:
            listing = "<Contents><Key>a.jpg</Key><Size>6</Size></Contents>"
            return web.Response(text=f"<ListBucketResult>{listing}</ListBucketResult>")
        if request.method == "HEAD":
            return web.Response(status=403 if named else 200, headers=named)
        if f"/{REGION}/" not in request.query["X-Amz-Credential"]:
            return web.Response(status=301, headers=named)
        return web.Response(body=b"pixels")

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    async with TestServer(app, host=LOOPBACK) as server:
        yield FetchPolicy(buckets=("photos", "moved"), s3_endpoint=str(server.make_url(""))), seen


async def test_after_a_301_the_region_is_looked_up_once(aws):
    policy, seen = aws
    fetcher = Fetcher(policy)
    fetched = await asyncio.gather(
        *(fetcher.fetch(Image("s3://photos/a.jpg"), Memory().share()) for _ in range(9))
    )
    assert (fetched, seen.count("HEAD")) == ([b"pixels"] * 9, 1)
    seen.clear()
    assert (await fetcher.fetch(Image("s3://photos/a.jpg"), Memory().share()), seen) == (
        b"pixels",
        ["GET"],
    )
    await fetcher.close()


async def test_the_check_fails_a_bucket_that_answers_but_gives_no_object(aws, endpoint):
    with pytest.raises(PlacegraphError, match=r"fetching 'a.jpg' fails \(HTTP 301\)"):
        await s3.check_bucket(aws[0], "moved")
    with pytest.raises(PlacegraphError, match="NoSuchBucket"):
        await s3.check_bucket(FetchPolicy(buckets=("absent",), s3_endpoint=endpoint), "absent")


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


async def test_doctor_fails_a_bucket_whose_every_fetch_is_redirected(aws, cli):
    flags = ("--s3-endpoint", aws[0].s3_endpoint, "--s3-bucket", "moved", "--model", SMALL_MODEL)
    report = await asyncio.to_thread(cli.json, "doctor", *flags, code=1)
    (finding,) = [f for f in report["findings"] if f["subject"] == "Bucket moved"]
    assert finding["verdict"] == "failed"
    assert "HTTP 301" in finding["text"]
