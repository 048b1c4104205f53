"""Keeps a home's diary, and raises the alerts that read no score: stillness, silent sensors, changed routines."""

from collections.abc import Sequence
from dataclasses import dataclass

from clan_model.adaptation.home_bank import Memory
from clan_model.alerts.inactivity import Stillness
from clan_model.alerts.manager import Desk, Span
from clan_model.alerts.routine_change import check_routine, check_sensors
from clan_model.care.daily_stats import QUARTERS, Day, lived_in
from clan_model.core.times import DAY_MS, HOUR_MS, to_ms
from clan_model.engine.home_stream import Track
from clan_model.events.layout import Layout

_QUARTER_MS = DAY_MS // len(QUARTERS)


@dataclass(slots=True)
class Vigil:
    track: Track
    memory: Memory
    layout: Layout
    desk: Desk
    outages: Sequence[Span]
    """The facility's."""

    def begin(self, end_ms: int, local_ms: int) -> None:
        """At a home's first window, since its resident may never be seen to move."""
        if self.layout.modality == "ambient" and self.layout.moving:
            self.track.stillness = Stillness(end_ms - 1, local_ms % DAY_MS // HOUR_MS)

    def pass_time(self, time_ms: int) -> None:
        if self.track.pulse:
            self.track.pulse.check(time_ms, self.desk)
        self._check_stillness(time_ms)

    def note_use(self, sensors: list[int], end_ms: int, local_ms: int) -> None:
        track, layout, desk = self.track, self.layout, self.desk
        moved = door = False
        for at in sensors:
            name = layout.sensors[at].name
            track.today.use.setdefault(name, [0] * len(QUARTERS))[local_ms % DAY_MS // _QUARTER_MS] += 1
            moved, door = moved or at in layout.moving, door or at in layout.front_doors
            if desk.open:
                desk.resolve("sensor_silent", end_ms, name)
        if moved:
            self._check_stillness(end_ms - layout.window.hop_ms)
            excuses = self._excuses() if self.outages or track.pulse or desk.silences else ()
            track.stillness.move(end_ms, local_ms % DAY_MS // HOUR_MS, door, track.today, desk, excuses)

    def turn_day(self, end_ms: int, local_ms: int) -> list[Day]:
        """Gives the diary, if a day has been added to it."""
        track, memory, layout, desk = self.track, self.memory, self.layout, self.desk
        self._check_stillness(end_ms - layout.window.hop_ms)
        ended, track.today = track.today, Day(local_ms // DAY_MS, ordinary=local_ms % DAY_MS < HOUR_MS)
        desk.silences[:] = [each for each in desk.silences if to_ms(each.until) > end_ms - DAY_MS]
        if not ended.number:
            return []
        outages = [*self.outages, *(track.pulse.spans if track.pulse else ())]
        ended.ordinary &= not any(start < end_ms and end > end_ms - DAY_MS for start, end in outages)
        diary = memory.add_day(ended)
        if (days := lived_in(diary)) and days[-1] is ended:
            check_sensors(days, [sensor.name for sensor in layout.sensors], end_ms, desk)
            moving = [layout.sensors[at].name for at in sorted(layout.moving)]
            memory.routine_changed = check_routine(days, moving, memory.routine_changed, end_ms, desk)
        return diary

    def _excuses(self) -> list[Span]:
        """An outage of many homes excuses only those that it silenced."""
        track = self.track
        shared = [span for span in self.outages if track.stillness.moved_ms <= span[0]]
        return [*shared, *(track.pulse.spans if track.pulse else ()), *self.desk.absences()]

    def _check_stillness(self, time_ms: int) -> None:
        track = self.track
        if track.stillness.may_be_due(time_ms):
            hub_is_up = bool(track.pulse and track.pulse.patience_ms)
            track.stillness.check(time_ms, self.memory.days, self.desk, self._excuses(), hub_is_up)
