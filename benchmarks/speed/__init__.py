"""Repeats the "Speed" section of docs/results.md."""
