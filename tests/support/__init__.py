"""Real components for tests and benchmarks: the command, the service, Redis and Kafka, all on loopback."""
