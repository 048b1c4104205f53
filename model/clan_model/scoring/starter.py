"""What a service runs until it has trained a bundle: enough of a model for the rules, and no network."""

from datetime import timedelta

from clan_model.bundle import Calibration, Manifest, TrainingSummary
from clan_model.core.hysteresis import AlertRule
from clan_model.core.times import to_datetime
from clan_model.events.layout import OpenLayout, Sensor
from clan_model.networks.ambient import AmbientDesign
from clan_model.scoring.detector import Detector

FIRST_DAYS = 7
"""A service trains on a home once it has this many of its days."""


class Starter(Detector):
    """It scores nothing. The bundles that succeed it take its name, so each home's history carries over."""

    def __init__(self, timezone: str) -> None:
        self.name, self.version, self.homes = "auto", "untrained", frozenset()
        self.layout = OpenLayout((Sensor("movement", "binary", type="motion"),), timezone, by_rooms=True)
        self.manifest = Manifest(
            name=self.name,
            version=self.version,
            layout=self.layout,
            activities=(),
            design=AmbientDesign(bank_rows=0),
            alert_rule=AlertRule(),
            calibration=Calibration(threshold=1.0, alerts_per_day=1.0, days=0, alerts=0),
            training=TrainingSummary((), to_datetime(0), to_datetime(0), 0, 0, 0, (), {}, 0),
        )
        self.shape = (len(self.layout.channels), self.layout.steps)
        self.length = timedelta(milliseconds=self.layout.window.length_ms)
        self.names_plain_activities, self.impacts, self.concern_of = True, None, {}
