"""A bundle's alerts as a user gets them: through the engine, with every rule and all that a home learns."""

import numpy as np

from clan_model.bundle import Bundle
from clan_model.core import LATEST_MS, Alert, Ints, pack, to_ms
from clan_model.engine import Engine
from clan_model.events import Events
from clan_model.scoring import Detector, ModelRegistry
from clan_model.windows import Timing
from clan_training.data.dataset import Dataset
from clan_training.fit.train import TrainOptions


def served_alerts(bundle: Bundle, events: Events, from_ms: int, options: TrainOptions) -> list[Alert]:
    """The last message of each alert that opened after then. The earlier events give the sensors' states."""
    engine = Engine(ModelRegistry([Detector(bundle, options.device)], options.sensors), Timing())
    alerts = {alert.alert: alert for output in engine.run(events, LATEST_MS) for alert in output.alerts}
    return [alert for alert in alerts.values() if to_ms(alert.start) > from_ms]


def novel_spans(alerts: list[Alert], test: Dataset) -> Ints:
    """Alerts x (opened, resolved), as packed home and time."""
    spans = [
        (test.homes.index(alert.home), to_ms(alert.start), to_ms(alert.time) if alert.end else test.end_ms.max())
        for alert in alerts
        if alert.kind == "novel_activity"
    ]
    home, opened, resolved = np.array(sorted(spans), np.int64).reshape(-1, 3).T
    return np.stack([pack(home, opened), pack(home, resolved)], 1)
