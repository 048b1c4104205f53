"""Takes a home's rules through its minutes and days in order, whichever of its models saw them."""

from operator import attrgetter

from clan_model.alerts.context import Activity, DayEnd, HomeContext
from clan_model.care.daily_stats import Day, lived_in
from clan_model.care.hearing import long_ones, overlaps
from clan_model.care.usual import measures_of
from clan_model.core.times import DAY_MS, HOUR_MS, LATEST_MS
from clan_model.engine.output import Output
from clan_model.engine.state import Home
from clan_model.events.kit import Kit


class Timeline:
    __slots__ = ("_context", "_home", "_hop_ms", "_kits", "_listeners", "_output", "_until_ms")

    def __init__(self, home: Home, context: HomeContext, kits: list[Kit], until_ms: int, output: Output) -> None:
        """`kits` are those of the home's ambient models. Beyond `until_ms`, one of them has more to tell."""
        self._home, self._context, self._kits, self._until_ms, self._output = home, context, kits, until_ms, output
        self._hop_ms = kits[0].layout.window.hop_ms
        self._listeners = home.rules.having("on_activity")
        home.diary.follow(context.alerts.author.zone.key, context.outages)

    def add(self, activity: Activity) -> None:
        """Takes a minute in which sensors changed, or with which a day begins."""
        if self._until_ms == LATEST_MS and not self._home.waiting:
            self._visit(activity)
        else:
            self._home.waiting.append(activity)

    def pass_time(self, time_ms: int) -> bool:
        """Says whether a rule is waiting for a later time."""
        home, time_ms = self._home, min(time_ms, self._until_ms)
        if home.waiting:
            waiting = sorted(home.waiting, key=attrgetter("time_ms"))
            home.waiting = [activity for activity in waiting if activity.time_ms > time_ms]
            for activity in waiting[: len(waiting) - len(home.waiting)]:
                self._visit(activity)
        home.passed_ms = max(home.passed_ms, time_ms)
        return home.rules.pass_time(self._context, "home", time_ms) or bool(home.waiting)

    def _visit(self, activity: Activity) -> None:
        home, context = self._home, self._context
        home.rules.pass_time(context, "home", activity.time_ms - self._hop_ms)
        if not home.diary.began:
            home.diary.begin(activity.time_ms)
            self._output.profiles.add(home.name)  # With that, the store learns where to find the diary.
        if activity.local_ms // DAY_MS > home.today.number:
            self._turn_day(activity)
        if activity.sensors:
            if activity.time_ms > home.counted_ms or len(self._kits) > 1:
                home.today.count_use(activity.sensors, activity.local_ms)
            home.counted_ms = max(home.counted_ms, activity.time_ms)
            if people := home.movement.of_people(activity.time_ms, [home.sensors[name] for name in activity.signs]):
                home.movement.take(activity.time_ms, activity.hour, people)
                home.diary.note(activity.time_ms, people, activity.switches)
            for rule in self._listeners:
                rule.on_activity(context, activity)

    def _turn_day(self, first: Activity) -> None:
        home, context, ended = self._home, self._context, self._home.today
        home.today = context.today = Day(first.local_ms // DAY_MS, ordinary=first.local_ms % DAY_MS < HOUR_MS)
        if not ended.number:
            return
        unheard = [*context.outages, *long_ones((gap.start_ms, gap.end_ms) for gap in home.hearing.gaps)]
        if overlaps(unheard, first.time_ms - DAY_MS, first.time_ms):
            ended.ordinary = False
        final, last = home.diary.turn_day(home.name, home.hearing, first.time_ms)
        self._output.days += final
        if last and last.date == ended.date:
            ended.measures = measures_of(last)
        recent = home.profile.habits.add(ended)
        self._output.profiles.add(home.name)

        sensors = list(dict.fromkeys(sensor.name for kit in self._kits for sensor in kit.in_use))
        moving = list(dict.fromkeys(each.name for kit in self._kits for each in kit.in_use if kit.shows_life(each)))
        for rule in home.rules.having("on_any_day"):
            rule.on_any_day(context, DayEnd(first.time_ms, recent, sensors, moving))
        if (days := lived_in(recent)) and days[-1] is ended:
            for rule in home.rules.having("on_day"):
                rule.on_day(context, DayEnd(first.time_ms, days, sensors, moving))
        home.diary.keep_to([home.sensors[name] for name in moving], home.hearing)
