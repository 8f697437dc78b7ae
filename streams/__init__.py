"""From Kafka or a file to Redis, one stage a file."""
