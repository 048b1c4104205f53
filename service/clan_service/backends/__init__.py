"""The two ways to run the stream: embedded on SQLite, or on Kafka with Redis."""
