"""A real broker with ACLs, and with a managed service's limit on the size of records."""

import subprocess
from contextlib import closing

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from placegraph.cli.local.kafka import KafkaServer
from placegraph.cli.local.server import LOOPBACK, free_port
from placegraph.machine.tools import program
from placegraph.streams.kafka.brokers import Brokers
from placegraph.streams.kafka.settings import KafkaSettings
from support.commands import Commands
from support.events import row
from support.waiting import until

POLICY = """
import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;

public class Limit implements org.apache.kafka.server.policy.CreateTopicPolicy {
    public void validate(RequestMetadata topic) {
        String size = topic.configs().getOrDefault("max.message.bytes", "0");
        if (topic.topic().startsWith("managed") && Long.parseLong(size) > 8388608)
            throw new PolicyViolationException("max.message.bytes is above 8 MiB");
    }
    public void configure(Map<String, ?> configs) {}
    public void close() {}
}
"""


class StrictKafka(KafkaServer):
    """Its plain listener may do anything. `ana` has a listener of her own, and no rights."""

    def command(self):
        self._policy = {}
        super().command()  # which formats the folder, without our class
        self._policy = {"create.topic.policy.class.name": "Limit"}
        command = list(super().command())
        at = command.index("-cp") + 1
        (self.folder / "Limit.java").write_text(POLICY)
        javac = program("javac", "openjdk", least_version=17)
        subprocess.run([javac, "-cp", command[at], self.folder / "Limit.java"], check=True)
        command[at] = f"{command[at]}:{self.folder}"
        return command

    def properties(self):
        plain, hers = super().properties(), f",SASL_PLAINTEXT://{self.her_address}"
        login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_ana="pw";'
        protocols = "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT"
        return plain | {
            "listeners": plain["listeners"] + hers,
            "advertised.listeners": plain["advertised.listeners"] + hers,
            "listener.security.protocol.map": protocols,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_plaintext.plain.sasl.jaas.config": login,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            **self._policy,
        }


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    server = StrictKafka(tmp_path_factory.mktemp("strict-kafka"))
    server.her_address = f"{LOOPBACK}:{free_port()}"
    with server:
        yield server.wait_until_ready()


@pytest.fixture
def ana(kafka, redis_server, prefix, tmp_path):
    login = {"kafka": kafka.her_address, "kafka_username": "ana", "kafka_password": "pw"}
    with Commands(
        tmp_path, **login, redis_url=redis_server.url, prefix=prefix, topic=prefix
    ) as cli:
        yield cli


def allow(kafka, name, rights, kind="TOPIC", pattern="LITERAL"):
    admin = AdminClient({"bootstrap.servers": kafka.address})
    resource = ResourceType[kind], name, ResourcePatternType[pattern]
    acls = [
        AclBinding(*resource, "User:ana", "*", AclOperation[right], AclPermissionType.ALLOW)
        for right in rights.split()
    ]
    for created in admin.create_acls(acls).values():
        created.result()


def kafka_failures(cli):
    findings = cli.json("doctor", "--model", "timm/resnet18.a1_in1k", code=None)["findings"]
    return [f["text"] for f in findings if (f["subject"], f["verdict"]) == ("Kafka", "failed")]


def test_topics_are_made_within_a_managed_services_limit(kafka, tmp_path):
    with Commands(tmp_path, kafka=kafka.address, topic="managed") as cli:
        assert cli.json("send", cli.file([row("ana")]))["sent"] == 1
    with closing(Brokers(KafkaSettings((kafka.address,), "any"))) as brokers:
        assert brokers.config("managed", "max.message.bytes") == str(8 << 20)


def test_send_needs_rights_on_its_topic_alone(kafka, ana, prefix):
    file = ana.file([row("ana")])
    assert f"Describe on the topic {prefix}." in ana.run("send", file, code=1).stderr
    allow(kafka, prefix, "CREATE DESCRIBE DESCRIBE_CONFIGS")
    assert f"Write on the topic {prefix}." in ana.run("send", file, code=1).stderr
    allow(kafka, prefix, "WRITE")
    assert ana.json("send", file)["sent"] == 1


def test_doctor_and_the_worker_name_each_missing_right_until_the_documented_ones_do(
    kafka, ana, prefix
):
    def refusal():
        worker = ana.start_worker(wait=False)
        assert worker.wait(30) == 1
        return worker.log.read_text()

    allow(kafka, prefix, "READ", "GROUP")
    allow(kafka, prefix, "READ", pattern="PREFIXED")
    assert f"Create on the topic {prefix}," in "".join(kafka_failures(ana))
    allow(kafka, prefix, "CREATE", pattern="PREFIXED")
    assert f"DescribeConfigs on the topic {prefix}." in refusal()
    assert f"DescribeConfigs on the topic {prefix}." in "".join(kafka_failures(ana))
    allow(kafka, prefix, "DESCRIBE_CONFIGS", pattern="PREFIXED")
    assert f"Write on the topic {prefix}.dead-letters." in refusal()
    allow(kafka, f"{prefix}.", "WRITE", pattern="PREFIXED")

    ana.start_worker()
    allow(kafka, prefix, "WRITE")
    ana.run("send", ana.file([row("ana"), {"bad": 1}]))
    assert ana.json("status", "--wait", "--timeout", 60)["photos"] == 1
    until(lambda: ana.json_lines("dead-letters", "list"))
    assert kafka_failures(ana) == []
