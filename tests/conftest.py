"""Real servers, started once for the whole run. Each test gets its own prefix and topic."""

import os
import secrets
from contextlib import closing
from pathlib import Path

import hypothesis
import pytest

from placegraph.cli.local.kafka import KafkaServer
from placegraph.cli.local.redis import RedisServer
from placegraph.cli.local.triton import TritonServer, why_unsupported
from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.inference.networks.loading import load_network
from placegraph.state.connection import Connection
from placegraph.state.store import Store
from support.commands import Commands
from support.kvrocks import KvrocksServer
from support.stream import Stream

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("PLACEGRAPH_")]:
    if name != "PLACEGRAPH_CACHE_DIR":
        del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--store", choices=["redis", "kvrocks"], default="redis")


def pytest_configure(config):
    config.addinivalue_line("markers", "redis_only: it needs what Kvrocks lacks, such as maxmemory")


def pytest_runtest_setup(item):
    if item.get_closest_marker("redis_only") and item.config.getoption("store") != "redis":
        pytest.skip("it is about Redis itself")


def _store_server(config):
    return KvrocksServer if config.getoption("store") == "kvrocks" else RedisServer


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def redis_server(pytestconfig, tmp_path_factory):
    with _store_server(pytestconfig)(tmp_path_factory.mktemp("redis")) as server:
        yield server.wait_until_ready()


@pytest.fixture
def own_redis(pytestconfig, tmp_path):
    """For a test that breaks it."""
    with _store_server(pytestconfig)(tmp_path / "own-redis") as server:
        yield server.wait_until_ready()


@pytest.fixture(scope="session")
def kafka_server(tmp_path_factory):
    with KafkaServer(tmp_path_factory.mktemp("kafka")) as server:
        yield server.wait_until_ready()


@pytest.fixture(scope="session")
def triton_runs_here():
    if why := why_unsupported():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


@pytest.fixture(scope="session")
def triton_server(triton_runs_here, tmp_path_factory):
    with TritonServer(tmp_path_factory.mktemp("triton"), SMALL_MODEL) as server:
        yield server.wait_until_ready()


@pytest.fixture(scope="session")
def network():
    return load_network(SMALL_MODEL, "cpu")


@pytest.fixture
def prefix():
    return f"test-{secrets.token_hex(4)}"


@pytest.fixture
def connection(redis_server):
    with closing(Connection(redis_server.url)) as connection:
        yield connection


@pytest.fixture
def store(connection, prefix):
    return Store.open_or_create(connection, prefix, shards=2)


@pytest.fixture
def cli(redis_server, prefix, tmp_path):
    """The command line, on the shared Redis."""
    with Commands(tmp_path, redis_url=redis_server.url, prefix=prefix) as commands:
        yield commands


@pytest.fixture
def stream(kafka_server, own_redis, prefix, tmp_path):
    with Stream(kafka_server.address, own_redis.url, prefix, tmp_path) as stream:
        yield stream
