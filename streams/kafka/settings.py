"""How to reach Kafka, in the words that kafka-python and aiokafka share."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...concepts.errors import PlacegraphError


@dataclass(frozen=True)
class KafkaSettings:
    brokers: tuple[str, ...]
    group: str
    topic: str = "uploads"
    dead_letter_topic: str = "uploads.dead-letters"
    partitions: int = 8
    """For a topic that has to be created."""
    answers_topic: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """For a field of the event, its name or path in the topic's records."""
    tag_separator: str | None = None
    tls: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    sasl_mechanism: str = "PLAIN"
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    @property
    def ledger_topic(self) -> str:
        """The group is in its name, since several stores may read one topic."""
        return re.sub(r"[^\w.-]", "_", f"{self.topic}.ledger.{self.group}", flags=re.ASCII)

    def client_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {
            "bootstrap_servers": list(self.brokers),
            "client_id": "placegraph",
        }
        protocol = "PLAINTEXT"
        if self.tls or self.ca_file or self.cert_file:
            protocol, options["ssl_context"] = "SSL", self._tls_context()
        if self.username or self.password:
            if not (self.username and self.password):
                raise PlacegraphError("SASL needs both --kafka-username and --kafka-password.")
            protocol = f"SASL_{protocol}"
            options["sasl_mechanism"] = self.sasl_mechanism
            options["sasl_plain_username"] = self.username
            options["sasl_plain_password"] = self.password
        return options | {"security_protocol": protocol}

    def _tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        except OSError as error:
            raise PlacegraphError(f"Kafka's TLS files cannot be loaded: {error}") from None
        return context
