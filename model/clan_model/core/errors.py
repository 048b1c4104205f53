"""Every error that CLAN raises on purpose. Each message names the cause and, where it can, the fix."""


class ClanError(Exception):
    """The root of the tree."""


class InputError(ClanError):
    """A file, event, window or option cannot be used."""


class BundleError(ClanError):
    """A bundle is missing, damaged or written by a newer release."""
