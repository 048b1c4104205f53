"""HTTP, Kafka, stores, batching and metrics around the engine."""
