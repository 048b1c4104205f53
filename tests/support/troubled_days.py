"""Seeded days on the wall clock: downtime, restarts, slow hubs, clock steps and bad records, with planted dangers.

An alert is due when `clan score` would date it. It must be published within a minute of that, or of the service being
able to know: its hub's next upload, and the end of a downtime with the hub's next try. No other alert may open.
"""

import random
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from clan_model.care.movement import Mark
from clan_model.care.pause_limits import limit_ms
from clan_model.core.messages import FACILITY
from clan_model.core.times import HOUR_MS, LATEST_MS, MINUTE_MS, SECOND_MS
from clan_model.windows.grid import grid_offset_ms, next_on_grid
from tests.support.homes import START_MS
from tests.support.wall_clock import ClockedShard, Hub, as_watch, beating, moving, use, walking, worn

BEGIN_MS = START_MS + 9 * HOUR_MS
END_MS = BEGIN_MS + 8 * HOUR_MS
CALM_MS = BEGIN_MS + 50 * MINUTE_MS
"""Troubles start after this: a hub's habits cannot be known before its first few uploads."""
Y2K_MS = 946_684_800_000


class Due(NamedTuple):
    home: str
    kind: str
    model: str
    after_ms: int
    """It may not be published before this."""
    by_ms: int
    """`LATEST_MS` if it is justified but need not come: the danger may have passed unseen."""


@dataclass
class Day:
    chance: random.Random
    is_on_kafka: bool
    downtimes: list = field(default_factory=list)
    deliveries: list = field(default_factory=list)
    due: list = field(default_factory=list)
    unheard: dict = field(default_factory=dict)
    notes: list = field(default_factory=list)

    def moment(self, first_ms=CALM_MS, last_ms=END_MS - HOUR_MS):
        return self.chance.randrange(first_ms, last_ms, SECOND_MS)

    def span(self, *minutes):
        start_ms = self.moment(CALM_MS, END_MS - 2 * HOUR_MS)
        return start_ms, start_ms + round(self.chance.choice(minutes) * MINUTE_MS)

    def hub(self, upload_minutes=0):
        chance, upload_ms = self.chance, upload_minutes * MINUTE_MS
        offline = [] if self.is_on_kafka else list(self.downtimes)
        phase_ms, retry_ms = chance.randrange(0, upload_ms or 1, SECOND_MS), chance.randint(2, 30) * SECOND_MS
        return Hub(upload_ms, phase_ms, retry_ms, chance.random() < 0.3, offline)

    def knowable_ms(self, time_ms, *hubs):
        """When the service is up, and has what these hubs send about this time."""
        time_ms = max((hub.arrival_ms(time_ms) for hub in hubs), default=time_ms)
        for start_ms, end_ms in self.downtimes:
            if start_ms - MINUTE_MS <= time_ms < end_ms:
                time_ms = max([end_ms, *(hub.arrival_ms(end_ms - 1) for hub in hubs if not hub.upload_ms)])
        return time_ms

    def expect(self, home, kind, after_ms, knowable_ms, model="flats"):
        by_ms = knowable_ms + MINUTE_MS if knowable_ms + MINUTE_MS <= END_MS else LATEST_MS
        self.due.append(Due(home, kind, model, after_ms, by_ms))


def _overlaps(span, spans, margin_ms=0):
    return any(start - margin_ms < span[1] and span[0] < end + margin_ms for start, end in spans)


def _plan_home(day, home, spec):
    chance, unheard = day.chance, []
    hub = day.hub(chance.choice([0, 0, 0, 5, 15]))
    second = day.hub(chance.choice([5, 15])) if not hub.upload_ms and chance.random() < 0.3 else hub
    beat_ms = chance.choice([0, 1, 1, 2, 5]) * MINUTE_MS
    trouble = chance.choice(["none", "dead", "fast", "a little fast", "a little slow", "unset", "an hour slow"])
    day.notes.append((home, trouble, beat_ms, hub, second))

    def on_grid(time_ms):
        return next_on_grid(time_ms + max(0, hub.error_ms(time_ms)), grid_offset_ms(home, spec), spec)

    collapse_ms = day.moment(CALM_MS, END_MS - 4 * HOUR_MS) if chance.random() < 0.6 else END_MS
    events = walking(home, BEGIN_MS + chance.randrange(0, MINUTE_MS, SECOND_MS), collapse_ms)
    if beat_ms:
        events += beating(home, BEGIN_MS + chance.randrange(0, MINUTE_MS, SECOND_MS), END_MS, beat_ms)
    # The second hub has the bathroom.
    bathroom = moving(home, BEGIN_MS + 7_000, collapse_ms - 15 * MINUTE_MS, 7 * MINUTE_MS, "bathroom.motion")
    bathroom = bathroom if second != hub else []

    if trouble == "dead":
        unheard.append(span := day.span(25, 45, 70))
        events, bathroom = ([each for each in own if not span[0] <= each[2] < span[1]] for own in (events, bathroom))
        if beat_ms:
            _expect_outage(day, home, span, max(5 * MINUTE_MS, 3 * beat_ms), hub, second)
    elif trouble == "fast" and second == hub:
        unheard.append(span := day.span(40, 50))
        hub.errors.append((*span, HOUR_MS))
        _expect_unheard(day, home, span, [each[2] for each in events], hub)
    elif trouble == "an hour slow" and second == hub:
        hub.errors.append((BEGIN_MS, day.moment(CALM_MS, CALM_MS + HOUR_MS), -HOUR_MS))
    elif trouble.startswith("a little"):
        hub.errors.append((*day.span(30, 120), 2 * MINUTE_MS * (1 if trouble.endswith("fast") else -1)))
    elif trouble == "unset":
        day.deliveries.append((BEGIN_MS - 5_000, use(home, "hall.motion", Y2K_MS)))

    # An upload that is empty is not sent, and one with a wrong clock does not say how far it reaches. Either leaves
    # a doubt of one interval.
    is_regular = 0 < 2 * beat_ms < hub.upload_ms and second == hub and not hub.errors
    doubt_ms = 0 if is_regular else max(hub.upload_ms, second.upload_ms)
    day.unheard[home] = unheard

    def knowable_ms(due_ms):
        if hub.upload_ms and _overlaps((due_ms, due_ms), day.downtimes, hub.upload_ms):
            due_ms += beat_ms  # An upload that has waited says no more than its last heartbeat does.
        # After a downtime, a hub that has not been heard gets a whole interval to send what it may have kept.
        ends = [end for start, end in day.downtimes if start - MINUTE_MS <= due_ms + doubt_ms and doubt_ms]
        return max([day.knowable_ms(due_ms + doubt_ms, hub, second), *(end + doubt_ms for end in ends)])

    if chance.random() < 0.6 and collapse_ms > CALM_MS + 20 * MINUTE_MS:
        tap_ms = day.moment(CALM_MS, min(collapse_ms - 15 * MINUTE_MS, END_MS - HOUR_MS))
        if not _overlaps((tap_ms, tap_ms), unheard, 20 * MINUTE_MS):
            bathroom += moving(home, tap_ms, tap_ms + 2 * MINUTE_MS, 20_000, "bathroom.tap")
            due_ms = on_grid(tap_ms)
            day.expect(home, "novel_activity", tap_ms, knowable_ms(due_ms))
            if hub.error_ms(tap_ms + 2 * MINUTE_MS) - hub.error_ms(tap_ms) >= HOUR_MS:  # By its dates it is two.
                day.expect(home, "novel_activity", tap_ms, LATEST_MS)

    if collapse_ms < END_MS:
        last = max((each for each in events + bathroom if each[3] == "on"), key=itemgetter(2))
        moved_ms, error_ms = last[2], hub.error_ms(last[2])
        if _overlaps((moved_ms, moved_ms + 1), unheard):
            moved_ms = max(each[2] for each in events if each[3] == "on" and each[2] < unheard[0][0])
            error_ms = 0
        dated_ms = next_on_grid(moved_ms + error_ms, grid_offset_ms(home, spec), spec) - 1
        mark = Mark(0, (dated_ms - START_MS) // HOUR_MS, "kitchen" if "kitchen" in last[1] else "bathroom")
        allowed_ms = min(limit_ms([], kind, mark) for kind in ("quiet", "stay"))
        excused_ms = sum(end - start + 2 * max(beat_ms, 7 * MINUTE_MS) for start, end in unheard if end > moved_ms)
        due_ms = on_grid(moved_ms) + allowed_ms + excused_ms
        due_ms -= min(0, hub.error_ms(due_ms))  # A slow clock shows that time later.
        earliest_ms = moved_ms + min(0, error_ms) + allowed_ms - 3 * MINUTE_MS
        day.expect(home, "inactivity", earliest_ms, knowable_ms(due_ms))

    if second == hub:
        day.deliveries += hub.deliveries(events + bathroom)
    else:
        day.deliveries += hub.deliveries(events) + second.deliveries(bathroom)


def _expect_outage(day, home, span, patience_ms, *hubs):
    """A hub that uploads at intervals is missed one interval later. Our own downtime starts the count again."""
    wait_ms = patience_ms + max(hub.upload_ms for hub in hubs)
    due_ms = max(hub.sent_ms(span[0]) for hub in hubs) + wait_ms
    for start_ms, end_ms in day.downtimes:
        if start_ms - MINUTE_MS <= due_ms and end_ms + MINUTE_MS > span[0] - wait_ms:
            due_ms = max(due_ms, end_ms + MINUTE_MS + wait_ms)
    day.expect(home, "outage", span[0], due_ms if due_ms + MINUTE_MS < span[1] else LATEST_MS)


def _expect_unheard(day, home, span, times, hub):
    """Once three events that span 45 seconds have been rejected, with none accepted beside them."""
    rejected = sorted(time_ms for time_ms in times if span[0] <= time_ms - hub.upload_ms and time_ms < span[1])
    due_ms = next((time_ms for time_ms in rejected[2:] if time_ms >= rejected[0] + 45 * SECOND_MS), span[1])
    is_sure = hub.sent_ms(due_ms) < span[1] and not _overlaps(span, day.downtimes, 16 * MINUTE_MS)
    day.expect(home, "unheard", span[0], hub.sent_ms(due_ms) if is_sure else LATEST_MS)


def _plan_watch(day, home):
    chance, phone, start_ms = day.chance, day.hub(), day.moment()
    trouble = chance.choice(["none", "reconnects", "set right"])
    fall_ms = start_ms + chance.randint(70, 80) * SECOND_MS
    if trouble == "reconnects":
        phone.offline.append((fall_ms - chance.randint(5, 50) * SECOND_MS, fall_ms + chance.randint(5, 25) * SECOND_MS))
    elif trouble == "set right":
        phone.errors.append((start_ms, start_ms + chance.randint(20, 60) * SECOND_MS, 2 * MINUTE_MS))
        phone.is_newest_first = False
        if _overlaps((start_ms, start_ms + 2 * MINUTE_MS), day.downtimes, MINUTE_MS):
            phone.errors.clear()  # In a buffer, nothing says which of two dates is right.
    day.notes.append((home, "watch", trouble, start_ms, phone))
    day.deliveries += phone.deliveries(worn(home, start_ms, 120, fall_ms))
    day.expect(home, "novel_activity", fall_ms, day.knowable_ms(fall_ms + 3 * SECOND_MS, phone), "watch")


def _plan_bad_record(day, home):
    time_ms, kind = day.moment(), day.chance.choice(["unknown", "value", "future", "raises"])
    if _overlaps((time_ms, time_ms), day.unheard[home], 30 * MINUTE_MS):
        return  # A dead hub sends nothing.
    event = {
        "unknown": (home, "attic.motion", time_ms, "on"),
        "value": (home, "lounge.tv", time_ms, "purple"),
        "future": (home, "hall.motion", time_ms + 400 * 24 * HOUR_MS, "on"),
        "raises": (home, "hall.motion", 2**60, "on"),  # No decoder lets it through, and no date can show it.
    }[kind]
    arrival_ms = day.hub().arrival_ms(time_ms)
    day.notes.append((home, kind, arrival_ms))
    day.deliveries.append((arrival_ms, [event]))
    if kind == "raises":
        day.expect(home, "set_aside", time_ms, day.knowable_ms(arrival_ms))


def plan(seed, spec):
    chance = random.Random(seed)
    day = Day(chance, is_on_kafka=bool(seed % 2))
    for _ in range(chance.randint(0, 2)):
        if not _overlaps(span := day.span(0.5, 3, 7, 40, 100), day.downtimes, 10 * MINUTE_MS):
            day.downtimes = sorted([*day.downtimes, span])
    for start_ms, end_ms in day.downtimes:
        if end_ms - start_ms >= 5 * MINUTE_MS:
            day.expect(FACILITY, "downtime", end_ms, end_ms, "")
    homes = [f"flat-{seed}-{letter}" for letter in "ab"]
    for home in homes:
        _plan_home(day, home, spec)
    _plan_watch(day, chance.choice(homes))
    for home in chance.sample(homes, chance.randint(0, 2)):
        _plan_bad_record(day, home)
    return day


async def live_through(seed, store, detector):
    """Gives the day, what was published, and all that is wrong with that."""
    day = plan(seed, detector.layout.window)
    service = ClockedShard(store, [detector, as_watch(detector)], BEGIN_MS - MINUTE_MS, day.is_on_kafka)
    service.send(day.deliveries)
    restarts = [day.moment() for _ in range(day.chance.randint(0, 3))]
    back = dict(day.downtimes)
    for stop_ms in sorted({*restarts, *back, *(due.by_ms for due in day.due if due.by_ms < END_MS), END_MS}):
        if stop_ms >= service.now_ms:
            await service.run_until(stop_ms)
            if stop_ms in back:
                await service.stay_down_until(back[stop_ms])
            elif stop_ms in restarts:
                await service.restart()
    return day, service.heard, list(_faults(day, service.heard))


def _faults(day, heard):
    def clock(time_ms):
        return f"{(time_ms - START_MS) // HOUR_MS}:{time_ms // MINUTE_MS % 60:02}:{time_ms // SECOND_MS % 60:02}"

    opened = heard.opened()
    for due in day.due:
        own = [each for each in opened if (each.home, each.kind) == (due.home, due.kind)]
        own = [each for each in own if due.kind != "novel_activity" or each.model == due.model]
        own = [each for each in own if heard.raised_ms[each.id] >= due.after_ms]
        if own:
            opened.remove(own[0])
            if (raised_ms := heard.raised_ms[own[0].id]) > due.by_ms:
                yield f"late: {due.kind} in {due.home} at {clock(raised_ms)}, due by {clock(due.by_ms)}"
        elif due.by_ms != LATEST_MS:
            yield f"missed: {due.kind} of {due.model} in {due.home}, due by {clock(due.by_ms)}"
    for alert in opened:
        yield f"false: {alert.kind} at {clock(heard.raised_ms[alert.id])}: {alert.summary}"
