"""Events on their way from Kafka or a file into Redis, and the loop that republishes."""
