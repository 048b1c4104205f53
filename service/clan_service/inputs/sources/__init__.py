"""Other products' messages, each turned into events as it is."""
