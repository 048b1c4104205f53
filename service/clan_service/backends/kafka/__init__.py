"""The stream on Kafka: a router that re-keys events by home, and workers that own shards."""
