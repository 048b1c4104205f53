"""The `clan` command: parse, call, print."""
