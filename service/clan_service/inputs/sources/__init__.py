"""One file for each kind of message that holds events."""
