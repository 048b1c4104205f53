"""Finds the activities that an option names."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from clan_training.data.recording import Recording, activity_key


def _pattern_key(pattern: str) -> str:
    """A hyphen between brackets stays a range."""
    return re.sub(r"\[[^]]*]", lambda choice: choice[0].replace("_", "-"), activity_key(pattern))


def activities_matching(recording: Recording, names: Iterable[str]) -> list[str]:
    """Patterns are the shell's, as in `Fall*` or `F0?`. A name that matches nothing is an error."""
    found = []
    for name in names:
        matches = [own for own in recording.activities if fnmatchcase(activity_key(own), _pattern_key(name))]
        found += [name] if name in recording.activities else matches or recording.named([name])
    return list(dict.fromkeys(found))
