"""All that touches Faust or a Kafka client."""
