import numpy as np

from clan_model.adaptation.exemplars import Evidence, Exemplar
from clan_model.adaptation.recent import Sketch
from clan_model.core import DAY_MS, to_datetime
from clan_service.core.settings import Settings
from clan_service.storage.queries import describe_alert
from clan_service.storage.stores.sqlite import SqliteStore
from clan_service.storage.writer import StoreWriter
from tests.support.homes import START_MS, answers


async def test_a_picture_has_each_earlier_time_in_the_order_of_its_channels(detector, tmp_path):
    layout, store = detector.layout, SqliteStore(tmp_path)
    (alert,) = answers(detector, [("a", "smoke", START_MS, "on")]).alerts
    steps = np.zeros((len(layout.sensor_channels), layout.window.fine_steps), np.float32)
    steps[layout.channels.index("hall.motion"), -4:] = 0.5
    observed = Exemplar.of(np.zeros(detector.shape), layout)
    writer, earlier = StoreWriter(store, 0, Settings.read()), [Sketch.of(steps, START_MS - DAY_MS)]
    writer.add_alerts([alert], [], START_MS)
    writer.add_evidence([Evidence("a", alert.alert, 0, observed, earlier=earlier)], START_MS)
    await store.commit(await store.claim(0, 1), 0, writer.take(), b"")
    picture = (await describe_alert(store, alert.alert)).evidence
    await store.close()
    (shown,) = picture.earlier
    assert shown.time == to_datetime(START_MS - DAY_MS)
    assert dict(zip(picture.channels, shown.observed, strict=True))["hall.motion"] == [0] * 9 + [0.5]
