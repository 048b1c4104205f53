"""Finds the activities that an option names."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from clan_training.data.recording import Recording, activity_key


def activities_matching(recording: Recording, names: Iterable[str]) -> list[str]:
    """A `*` stands for any text, as in `Fall*`. A name that matches nothing is an error."""
    found = []
    for name in names:
        matches = [own for own in recording.activities if fnmatchcase(activity_key(own), activity_key(name))]
        found += matches if "*" in name and matches else recording.named([name])
    return list(dict.fromkeys(found))
