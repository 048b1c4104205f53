"""Which of the labelled activities raise an alert when they are recognised."""

import re
from collections.abc import Sequence

from clan_model.bundle import Concern
from clan_model.core import InputError
from clan_training.data.naming import activities_matching
from clan_training.data.recording import Recording


def concerns_named(recording: Recording, patterns: Sequence[str]) -> list[Concern]:
    """One for each pattern. An activity belongs to the first that matches it."""
    concerns, taken = [], set[str]()
    for pattern in patterns:
        try:
            own = [name for name in activities_matching(recording, [pattern]) if name not in taken]
        except InputError as error:
            raise InputError(f"--alert-on: {error}") from None
        taken.update(own)
        first_words = {re.split(r"[\s_-]", name)[0] for name in own}
        if len(own) > 1 and len(first_words) == 1:  # Such as `Fall`, for `Fall_Forward` and `Fall_Backward`.
            concerns.append(Concern(first_words.pop(), tuple(own), pattern))
        else:
            concerns += [Concern(name, (name,), pattern) for name in own]
    return concerns


def check_learnt(concerns: Sequence[Concern], activities: Sequence[str]) -> None:
    """`activities` are those that the bundle can name."""
    for concern in concerns:
        if not set(concern.activities).intersection(activities):
            raise InputError(
                f"--alert-on: {concern.name!r} cannot be learnt, since it is excluded or no window shows it; "
                f"the windows show {', '.join(activities) or 'no activity'}"
            )
    if concerns and {name for concern in concerns for name in concern.activities}.issuperset(activities):
        raise InputError("--alert-on names every activity, so every window would alert; label ordinary ones too")
