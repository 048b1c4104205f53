"""The chain of steps that brings what an earlier release saved to the present version.

A step works on plain maps and lists, and uses no name or constant of the engine, since those go on changing. To change
a stored field, raise `VERSION` and add a step. A rule's own state has its own version: see `Rule.migrate`.
"""

import ast
from collections.abc import Callable
from itertools import pairwise
from statistics import median
from typing import Any

import msgspec

VERSION = 2

Fields = dict[str, Any]
Parts = dict[str, Any]
"""A home's `state`, its `profile` or both; or the `facility`; or `evidence`."""

_MINUTE_MS = 60_000


def _from_1(parts: Parts) -> Parts:
    """Rules and days move from each model's track to the home, and positional lists get names."""
    upgraded = {}
    if "state" in parts:
        upgraded["state"] = _state(parts["state"], parts.get("profile", {}).get("memories", {}))
    for name, convert in (("profile", _profile), ("facility", _facility), ("evidence", _evidence)):
        if name in parts:
            upgraded[name] = convert(parts[name])
    return upgraded


def _pick(old: Fields, *names: str) -> Fields:
    return {name: old[name] for name in names}


def _exemplar(old: list[Any] | None) -> Fields | None:
    return dict(zip(("channels", "data"), old, strict=True)) if old else None


def _evidence(old: list[Any]) -> Fields:
    names = ("home", "alert", "end_ms", "observed", "known", "known_activity", "step_ms", "context")
    new = dict(zip(names, old, strict=True))
    return new | {"observed": _exemplar(new["observed"]), "known": _exemplar(new["known"])}


def _by_episode(old: Fields) -> Fields:
    return {alert["alert"]: alert for alert in old["open"].values()}


def _facility(old: Fields) -> Fields:
    census = old["census"] or {"spans": [], "fewest": {}, "expected": 0}
    own = {name: alert for name, alert in _by_episode(old).items() if not alert["model"]}
    return {"open": own, "census": {"outages": census["spans"], **_pick(census, "fewest", "expected")}}


def _day(old: list[Any]) -> Fields:
    return dict(zip(("number", "windows", "peaks", "pauses", "alerted", "use", "ordinary"), old, strict=True))


def _home_day(models_days: list[Fields]) -> Fields:
    """One day from each ambient model's account of it."""
    day: Fields = {"number": models_days[0]["number"], "pauses": {}, "alerted": {}, "use": {}}
    # Where they differ, the model that saw most knows best when the resident was still.
    for own in sorted(models_days, key=lambda each: sum(map(sum, each["use"].values()))):
        day |= _pick(own, "pauses", "alerted", "ordinary") | {"use": day["use"] | own["use"]}
    # No room was kept with a pause, so it counts for each in which people rest.
    pauses = [
        *((*each, 0) for each in day.pop("pauses").items()),
        *((*each, 300) for each in day.pop("alerted").items()),
    ]
    long = [[room, *pause] for room in ("bedroom", "living", "other") for pause in pauses if pause[1] >= 40]
    return day | {"quiet": {"long": long}, "stays": {"long": long}}


def _profile(old: Fields) -> Fields:
    diaries = {model: list(map(_day, msgspec.msgpack.decode(each["diary"]))) for model, each in old["memories"].items()}
    by_number: dict[int, list[Fields]] = {}
    for diary in diaries.values():
        for day in diary if any(day["use"] for day in diary) else ():
            by_number.setdefault(day["number"], []).append(day)
    days = [_home_day(own) for _, own in sorted(by_number.items())]
    return _pick(old, "ward", "timezone", "is_reset") | {
        "banks": {model: _bank(memory, diaries[model]) for model, memory in old["memories"].items()},
        "habits": {"packed_days": msgspec.msgpack.encode(days)},
    }


def _bank(memory: Fields, diary: list[Fields]) -> Fields:
    scored = msgspec.msgpack.encode([_pick(day, "windows", "peaks") for day in diary])
    return _pick(memory, "is_new", "version", "rows", "groups", "days_seen") | {
        "threshold": {"level": memory["threshold"], "packed_days": scored, "days_scored": memory["days_scored"]},
        "lessons": [each | {"exemplars": list(map(_exemplar, each["exemplars"]))} for each in memory["lessons"]],
    }


def _state(old: Fields, memories: Fields) -> Fields:
    tracks = old["tracks"]
    stillest = {"moved_ms": 0, "hour": 0, "door_ms": 0, "returned_ms": 0, "allowed_ms": 0}
    stillness = max((track["stillness"] for track in tracks.values()), key=_moved_ms, default=stillest)
    ambient = [track for track in tracks.values() if _moved_ms(track["stillness"]) or _day(track["today"])["use"]]
    todays = [_day(track["today"]) for track in ambient]
    today = [day for day in todays if day["number"] == max(each["number"] for each in todays)]
    pulses = [track["pulse"] for track in tracks.values() if track["pulse"]]
    pulse = max(pulses, key=lambda each: each["alive_ms"], default={"spans": [], "beats_ms": [], "alive_ms": 0})
    has_left = stillness["door_ms"] and stillness["moved_ms"] - stillness["door_ms"] <= 2 * _MINUTE_MS
    mark = {"time_ms": stillness["moved_ms"], "hour": stillness["hour"], "place": "out" if has_left else "other"}
    pause = {"since": mark, "allowed_ms": stillness["allowed_ms"]}
    alerted = any(track["stillness"]["alerted"] for track in tracks.values())
    rules = {
        "novel_activity": {
            "models": {model: {"tracker": track["watch"]["tracker"]} for model, track in tracks.items()}
        },
        "inactivity": {"quiet": pause, "stay": pause, "alerted": alerted},
        "not_returned": {"left": mark if has_left else None},
        "outage": _pick(pulse, "beats_ms", "alive_ms") | {"arrived_ms": old["heard_ms"], "allowance_ms": 30_000},
        "routine_change": {"is_changed": any(memory["routine_changed"] for memory in memories.values())},
    }
    return _pick(old, "name", "silences", "unknown_sensors", "rejected", "heard_ms") | {
        "streams": {model: _stream(track) for model, track in tracks.items()},
        "rules": {kind: [1, state] for kind, state in rules.items()},
        "open": _by_episode(old),
        "hearing": _hearing(pulse) | {"usable_ms": old["heard_ms"] if tracks else 0},
        "movement": {"last": mark, "up": mark, **_pick(stillness, "door_ms", "returned_ms")},
        "today": _home_day(today) if today else {},
        "passed_ms": max((track["clock"]["closed_ms"] for track in ambient), default=0),
        "counted_ms": stillness["moved_ms"],
    }


def _moved_ms(stillness: Fields) -> int:
    return int(stillness["moved_ms"])


def _hop_ms(track: Fields) -> int:
    """A watch's windows were a second apart, and all others a minute."""
    return 1_000 if track["whole_ms"] else _MINUTE_MS


def _hearing(pulse: Fields) -> Fields:
    beats = pulse["beats_ms"]
    period_ms = int(median(b - a for a, b in pairwise(beats))) if len(beats) >= 3 else 0
    return {
        "gaps": [{"start_ms": start, "end_ms": end, "cause": "hub"} for start, end in pulse["spans"]],
        "patience_ms": max(5 * _MINUTE_MS, 3 * period_ms) if period_ms else 0,
    }


def _clock(old: Fields) -> Fields:
    lag_ms = old["heard_ms"] - old["newest_ms"]
    return _pick(old, "newest_ms", "heard_ms", "watermark_ms", "closed_ms", "issued_ms", "revision") | {
        "floor_ms": old["silence_ms"] or old["newest_ms"],
        "buffers": [[old["silence_ms"], old["newest_ms"] + 5 * _MINUTE_MS]] if old["silence_ms"] else [],
        "delay": {"offset_ms": lag_ms if lag_ms > 65 * _MINUTE_MS else 0},
    }


def _stream(track: Fields) -> Fields:
    today, (stretch, peak) = _day(track["today"]), track["peak"]
    signatures = [ast.literal_eval(signature) for signature in track["signatures"]]
    learner = {
        "tally": {
            "day": _pick(today, "windows", "peaks"),
            "stretch": stretch * _hop_ms(track) // _MINUTE_MS,  # From 30 windows to 30 minutes.
            "peak": peak,
        },
        "candidate": track["candidate"] and dict(zip(("end_ms", "score", "row"), track["candidate"], strict=True)),
        "flagged_ms": track["flagged_ms"],
        "growing": track["following"],
    }
    kept = _pick(track, "offset_ms", "log", "held", "forgotten_ms", "stirred_ms", "first_ms", "latest", "ongoing")
    return kept | {
        "signatures": [[name, kind, *states] for name, kind, states in signatures],
        "clock": _clock(track["clock"]),
        "coverage": _pick(track, "began_ms", "whole_ms"),
        "seen_ms": track["watch"]["seen_ms"],
        "told_ms": track["clock"]["closed_ms"],
        "day": today["number"],
        "learner": learner,
        "has_timers": True,
        "unusual_windows": track["watch"]["shown"],
        "last_unusual": _exemplar(track["last_unusual"]),
    }


STEPS: dict[int, Callable[[Parts], Parts]] = {1: _from_1}
"""By the version that each reads."""
