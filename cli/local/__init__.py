"""Real Redis, Kafka and Triton on this machine: on loopback, with no Docker and no root."""
