"""TLS and passwords, against real servers that insist on them."""

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from placegraph.cli.local.kafka import KafkaServer
from placegraph.cli.local.redis import RedisServer
from placegraph.cli.local.server import LOOPBACK, free_port
from placegraph.cli.local.triton import TritonServer
from placegraph.inference.networks.classifier import SMALL_MODEL
from support.commands import Commands
from support.events import row
from support.pictures import photo

PASSWORD = "hunter2-secret"


class SecureKafka(KafkaServer):
    def properties(self):
        plain, secure = super().properties(), f",SASL_SSL://{LOOPBACK}:{self.secure_port}"
        module = "org.apache.kafka.common.security.plain.PlainLoginModule"
        login = f'{module} required user_ana="{PASSWORD}";'
        protocols = "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL"
        return plain | {
            "listeners": plain["listeners"] + secure,
            "advertised.listeners": plain["advertised.listeners"] + secure,
            "listener.security.protocol.map": protocols,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder.parent / "pkcs8.pem",
        }


class SecureRedis(RedisServer):
    def command(self):
        pem = self.folder.parent / "pkcs8.pem"
        tls = ["--tls-port", str(self.secure_port), "--tls-cert-file", pem, "--tls-key-file", pem]
        user = ["--user", "ana", "on", f">{PASSWORD}", "~*", "+@all"]
        return [*super().command(), *tls, "--tls-auth-clients", "no", *user]


class SecureTriton(TritonServer):
    def command(self):
        pem = self.folder.parent / "pkcs8.pem"
        return [
            *super().command(),
            "--grpc-use-ssl=1",
            f"--grpc-server-cert={pem}",
            f"--grpc-server-key={pem}",
        ]


@pytest.fixture(scope="module")
def settings(tmp_path_factory, triton_runs_here):
    folder, authority = tmp_path_factory.mktemp("secure"), trustme.CA()
    certificate = authority.issue_cert(LOOPBACK)
    key = load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (folder / "pkcs8.pem").write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())
    authority.cert_pem.write_to_path(ca := folder / "ca.pem")
    kafka, redis = SecureKafka(folder / "kafka"), SecureRedis(folder / "redis")
    kafka.secure_port, redis.secure_port = free_port(), free_port()
    with kafka, redis, SecureTriton(folder / "triton", SMALL_MODEL) as triton:
        kafka.wait_until_ready(), redis.wait_until_ready()
        yield {
            "kafka": f"{LOOPBACK}:{kafka.secure_port}",
            "kafka_ca_file": ca,
            "kafka_username": "ana",
            "kafka_password": PASSWORD,
            "redis_url": f"rediss://ana:{PASSWORD}@{LOOPBACK}:{redis.secure_port}?ssl_ca_certs={ca}",
            "triton_url": f"grpcs://{triton.address}",
            "triton_ca_file": ca,
            "log_level": "debug",
        }


def test_all_three_services_over_tls_with_no_secret_in_any_output(settings, tmp_path):
    (tmp_path / "photo.jpg").write_bytes(photo())
    with Commands(tmp_path, **settings) as cli:
        worker = cli.start_worker("--image-root", tmp_path)
        runs = [
            cli.run("send", cli.file([row("ana", image="photo.jpg"), {"bad": 1}])),
            cli.run("status", "--wait", "--timeout", 60),
            cli.run("dead-letters", "list"),
        ]
        assert cli.json("show", "bridge")["classified"] == 1
        assert "missing required field" in runs[-1].stdout
        outputs = [worker.log.read_text(), worker.port.get("/metrics")[1], *map(str, runs)]
    assert PASSWORD not in "".join(outputs)


@pytest.mark.parametrize(
    ("setting", "cause"), [("kafka_password", "Kafka"), ("redis_url", "Redis refused")]
)
def test_a_wrong_password_is_named_and_not_shown(settings, tmp_path, setting, cause):
    wrong = {setting: settings[setting].replace("hunter2", "hunter3")}
    with Commands(tmp_path, **settings | wrong) as cli:
        refusal = (
            cli.run("send", cli.file([]), code=1)
            if "kafka" in setting
            else cli.run("status", code=1)
        )
    assert cause in refusal.stderr
    assert "password" in refusal.stderr.lower()
    assert "hunter" not in refusal.stderr
