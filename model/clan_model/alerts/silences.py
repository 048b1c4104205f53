"""What each kind of silence hides, for a carer who is about to set one."""

from typing import Annotated

from msgspec import Meta, Struct

from clan_model.core.messages import SilenceKind


class SilenceEffect(Struct, frozen=True):
    kind: SilenceKind
    hides: Annotated[tuple[str, ...], Meta(description="The kinds of alert of which it hides some or all.")]
    summary: str


_ODD_DAYS = ("novel_activity", "activity_of_concern", "routine_change", "kitchen_unused", "sensor_silent")
_ODD_WORDS = "Hides unusual activity, activities of concern in the rooms, changes of routine, and what goes unused."

SILENCE_EFFECTS = (
    SilenceEffect(
        "visitors",
        _ODD_DAYS,
        f"{_ODD_WORDS} You are still told of stillness, night exits, not coming back, alarms, your own rules, a "
        "watch's alerts and a lost hub.",
    ),
    SilenceEffect(
        "away",
        (*_ODD_DAYS, "inactivity", "night_exit", "not_returned", "rule"),
        f"{_ODD_WORDS} It also hides stillness, night exits and not coming back, until five hours after it ends. You "
        "are still told of alarms, your rules about anything but what is unused, a watch's alerts and a lost hub.",
    ),
)
