"""The test alert, which takes every way that a real one would."""

from datetime import timedelta

from msgspec.structs import replace

from clan_model.core import FACILITY, Action, Alert, content_id


def drill_messages(action: Action, timezone: str) -> list[Alert]:
    """It ends at once. Being urgent, it needs attention until someone acknowledges it."""
    opening = Alert(
        id=content_id(action.id, "open"),
        alert=action.id,
        home=FACILITY,
        model="",
        model_version="",
        kind="test",
        state="open",
        severity="urgent",
        start=action.time,
        time=action.time,
        summary=f"This is a test{f' by {action.by}' if action.by else ''}. Nobody needs help.",
        timezone=timezone,
    )
    end = action.time + timedelta(milliseconds=1)
    return [opening, replace(opening, id=content_id(action.id, "resolved"), state="resolved", end=end, time=end)]
