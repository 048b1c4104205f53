"""What each kind of silence hides, for a carer who is about to set one."""

from typing import Annotated

from msgspec import Meta, Struct

from clan_model.core.messages import SilenceKind


class SilenceEffect(Struct, frozen=True):
    kind: SilenceKind
    hides: Annotated[tuple[str, ...], Meta(description="The kinds of alert of which it hides some or all.")]
    summary: str


_ODD_DAYS = ("novel_activity", "activity_of_concern", "routine_change", "kitchen_unused", "sensor_silent")

SILENCE_EFFECTS = (
    SilenceEffect(
        "visitors",
        _ODD_DAYS,
        "Hides unusual activity and activities of concern in the rooms, changes of routine, and unused sensors. "
        "No movement, going out at night, not coming back, alarms, your own rules, a watch and a lost hub still alert.",
    ),
    SilenceEffect(
        "away",
        (*_ODD_DAYS, "inactivity", "night_exit", "not_returned", "rule"),
        "Hides unusual activity and activities of concern in the rooms, changes of routine, unused sensors, and your "
        "own rules about something that is not used. It also hides no movement, going out at night and not coming "
        "back, until five hours after it ends. Alarms, your other rules, a watch and a lost hub still alert.",
    ),
)
