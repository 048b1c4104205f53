"""Takes out what has been added to episodes since 0.1.0, so that the rest can be compared with what it sent.

A rise to urgent is now a message, and an undo now takes back the acknowledgement that came with a lesson.
"""

from datetime import datetime, timedelta

from clan_model.core import content_id


def is_new_cause(alert):
    """0.1.0 kept it within the novel episode that was open."""
    return alert["kind"] == "novel_activity" and bool(alert["sensor"])


def corrected(expected, found):
    """0.1.0 named an activity in any home, left an ended outage's summary as it was, and let messages tie in time."""
    if found.get("doubt"):
        return expected | {"activity": None, "confidence": None}
    if "known_activity" in found:  # It named the observed window, beside the picture of another.
        return expected | {"known_activity": found["known_activity"]}
    if "summary" not in found or "summary" not in expected:
        return expected
    if found["kind"] == "outage" and found["end"]:
        expected = expected | {"summary": found["summary"]}
    times = [datetime.fromisoformat(each["time"]) for each in (found, expected) if isinstance(each.get("time"), str)]
    is_untied = len(times) == 2 and timedelta() < times[0] - times[1] < timedelta(milliseconds=5)
    return expected | {"time": found["time"]} if is_untied else expected


def _is_rise(alert):
    return alert["id"] == content_id(alert["alert"], "urgent")


def _is_undo(alert):
    is_plain_end = alert["id"] == content_id(alert["alert"], "resolved")
    return alert["state"] == "resolved" and not alert["outcome"] and not is_plain_end


def _as_it_was(alert):
    if _is_undo(alert):
        return alert | {"acknowledged_at": alert["acknowledged_at"] or True}
    if _is_rise(alert):  # It was shown under the id and time of the message before.
        return alert | {"id": content_id(alert["alert"], "open"), "time": alert["start"]}
    if alert["state"] == "acknowledged":  # It is now named after its action.
        return alert | {"id": content_id(alert["alert"], "acknowledged")}
    return alert


def first_messages(messages):
    return [_as_it_was(alert) for alert in messages if not _is_rise(alert)]


def first_shown(shown):
    """Takes what `driving.shown` gives."""
    listed = shown["listed"] | {"attention": [alert for alert in shown["listed"]["attention"] if not _is_undo(alert)]}
    return shown | {
        "messages": first_messages(shown["messages"]),
        "episodes": {name: each | {"alert": _as_it_was(each["alert"])} for name, each in shown["episodes"].items()},
        "listed": {state: list(map(_as_it_was, alerts)) for state, alerts in listed.items()},
    }


def first_published(published):
    return published | {"alerts": first_messages(published["alerts"])}
