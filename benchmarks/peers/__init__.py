"""What a user would assemble instead, each running our own model. `make peers` installs their libraries."""
