"""The commands and their options. Each imports its work late, so that `--help` is instant."""
