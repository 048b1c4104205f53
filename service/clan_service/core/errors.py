"""The ways in which the service declines a well-formed request."""

from clan_model.core import ClanError


class Overloaded(ClanError):
    """A bounded queue is full. Nothing was done, so the caller may try again."""


class Unavailable(ClanError):
    """Kafka, the store or the model's device is away."""


class TooLarge(ClanError):
    """The input is past a stated limit."""


class NotFound(ClanError):
    """No such home, alert or model."""


class Fenced(ClanError):
    """The store has moved on without this worker: another owns the shard, or the store lost data."""
