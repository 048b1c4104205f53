"""The rules that every home has, and one home's instances of them."""

from pkgutil import resolve_name
from typing import get_args

from clan_model.alerts.context import HomeContext
from clan_model.alerts.rule import Clock, Rule

REGISTERED = (
    "clan_model.alerts.novel_activity:NovelActivity",
    "clan_model.alerts.activity_of_concern:ActivityOfConcern",
    "clan_model.alerts.inactivity:Inactivity",
    "clan_model.alerts.night_exit:NightExit",
    "clan_model.alerts.not_returned:NotReturned",
    "clan_model.alerts.outage:Outage",
    "clan_model.alerts.alarm:Alarm",
    "clan_model.alerts.carers_rule:CarersRule",
    "clan_model.alerts.unheard:Unheard",
    "clan_model.alerts.kitchen_unused:KitchenUnused",
    "clan_model.alerts.sensor_silent:SensorSilent",
    "clan_model.alerts.sensor_fault:SensorFault",
    "clan_model.alerts.routine_change:RoutineChange",
)

RULES: dict[str, type[Rule]] = {rule.kind: rule for rule in map(resolve_name, REGISTERED)}


def _kinds_with(hook: str) -> list[str]:
    return [kind for kind, rule in RULES.items() if getattr(rule, hook) is not getattr(Rule, hook)]


_HOOKED = {hook: _kinds_with(hook) for hook in vars(Rule) if hook.startswith("on_")}
_TIMED = {clock: [kind for kind in _kinds_with("due_at") if RULES[kind].clock == clock] for clock in get_args(Clock)}


class RuleSet:
    __slots__ = ("by_kind",)

    def __init__(self, *restored: Rule) -> None:
        self.by_kind = {kind: rule() for kind, rule in RULES.items()} | {rule.kind: rule for rule in restored}

    def having(self, hook: str) -> list[Rule]:
        """Those that override it. The others would only cost time."""
        return [self.by_kind[kind] for kind in _HOOKED[hook]]

    def due_at(self, home: HomeContext, clock: Clock) -> int | None:
        times = [self.by_kind[kind].due_at(home) for kind in _TIMED[clock]]
        return min(filter(None, times), default=None)

    def pass_time(self, home: HomeContext, clock: Clock, time_ms: int) -> bool:
        """Calls the rules that are due by then. Says whether any is waiting for a later time."""
        is_waiting = False
        for kind in _TIMED[clock]:
            is_waiting |= self.by_kind[kind].pass_time(home, time_ms)
        return is_waiting
