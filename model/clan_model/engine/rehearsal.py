"""Tries a carers' rule on a home's past events, with the code that would run it."""

import numpy as np

from clan_model.alerts.arrived import Arrived
from clan_model.alerts.carers_rule import CarersRule
from clan_model.care.carer_rules import CarerRule, RuleBook
from clan_model.core.messages import Alert
from clan_model.core.times import LATEST_MS
from clan_model.engine.facility import Facility
from clan_model.engine.state import Home
from clan_model.events.events import Events
from clan_model.scoring.detector import Detector


def rehearse(rule: CarerRule, home: Home, detector: Detector, events: Events) -> list[Alert]:
    """The alerts that it would have opened. `home` is a new one, with the real one's profile and sensor map."""
    home.rule_book, messages = RuleBook([rule]), list[Alert]()
    context, runner = home.context(detector, Facility(), messages), CarersRule()
    runner.on_events(context, Arrived(events, np.arange(len(events)), home.sensors, 0, 0, LATEST_MS))
    runner.pass_time(context, int(events.time_ms.max()))
    return [alert for alert in messages if alert.is_opening]
