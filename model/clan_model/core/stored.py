"""The base of all that the engine saves."""

from msgspec import Struct


class Stored(Struct, forbid_unknown_fields=True):
    """Saved by the names of its fields. A change to them needs a step in `clan_model.engine.migrations`.

    A stored field that no longer exists is an error, so that a renamed one cannot be lost in silence.
    """
