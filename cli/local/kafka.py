"""Apache Kafka as one KRaft node."""

import base64
import json
import socket
import uuid
import zlib
from collections.abc import Sequence
from pathlib import Path

from ...machine.tools import cached, program, run
from .server import LOOPBACK, Server, free_port

_POM = Path(__file__).with_name("kafka-pom.xml")
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


class KafkaServer(Server):
    name = "Kafka"

    def command(self) -> Sequence[str | Path]:
        java = program("java", "openjdk", least_version=17)
        jvm: list[str | Path] = [
            *(java, "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"),
            *("-Djava.net.preferIPv4Stack=true", "-Dlog4j2.level=WARN", "-cp", _jars(java) / "*"),
        ]
        config = self.folder / "server.properties"
        config.write_text(
            "".join(f"{key}={_escape(value)}\n" for key, value in self.properties().items())
        )
        if not (self.folder / "data" / "meta.properties").exists():
            cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            arguments = ["format", f"--cluster-id={cluster_id}", f"--config={config}"]
            run("format Kafka's folder", [*jvm, "kafka.tools.StorageTool", *arguments])
        return [*jvm, "kafka.Kafka", config]

    def properties(self) -> dict[str, object]:
        controller = f"{LOOPBACK}:{free_port()}"
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "advertised.listeners": f"PLAINTEXT://{self.address}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
        }

    def is_ready(self) -> bool:
        """It opens its port last."""
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0


def _jars(java: Path) -> Path:
    def install(folder: Path) -> None:
        maven = program("mvn", "maven", least_version=3)
        run(
            "download Kafka with Maven",
            [
                maven,
                "-B",
                "-q",
                "-f",
                _POM,
                _COPY_JARS,
                f"-DoutputDirectory={folder}",
                f"-DmarkersDirectory={folder}",
            ],
            {"JAVA_HOME": str(java.resolve().parent.parent)},
        )

    return cached(f"kafka-{zlib.crc32(_POM.read_bytes()):08x}", "Apache Kafka", install)


def _escape(value: object) -> str:
    """Java reads the file as Latin-1, and JSON's escapes are its escapes too."""
    return json.dumps(str(value))[1:-1]
