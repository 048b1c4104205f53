"""Many homes falling silent, seen across shards."""

import asyncio

from clan_model.alerts.census import CENSUS_MS
from clan_model.core.messages import FACILITY
from clan_model.core.times import DAY_MS, HOUR_MS
from clan_service.backends.kafka.broker import Send, connect
from clan_service.core.clock import now_ms
from clan_service.core.settings import KafkaSettings
from clan_service.storage.stores.redis import RedisStore
from clan_service.stream.census import take_census
from clan_service.stream.records import encode_record
from tests.support.homes import post
from tests.support.processes import Service, wait_for
from tests.support.topics import published


def test_every_shard_is_told_and_one_announces_the_outage(bundle, cluster, tmp_path):
    homes = 9
    noon_ms = now_ms() // DAY_MS * DAY_MS - 12 * HOUR_MS

    async def take_censuses():
        store, settings = (
            RedisStore(cluster["redis"], cluster["prefix"]),
            KafkaSettings.read(**{name: cluster[name] for name in ("kafka", "prefix")}),
        )
        times_ms = (noon_ms + 1, noon_ms + HOUR_MS + 1, noon_ms + HOUR_MS + CENSUS_MS)
        counts = [await take_census(store, {"flats"}, time_ms) for time_ms in times_ms]
        async with connect(settings) as broker:
            for count in counts:
                await broker.send(Send("shards", None, encode_record(count), shard) for shard in range(broker.shards))
        await store.close()
        return counts

    with Service([bundle], tmp_path, clock="event", **cluster) as service:
        post(service.ready(), [(f"home-{at}", "hall.motion", noon_ms, "on") for at in range(homes)])
        wait_for(lambda: len(service.http.get("/homes").json()["homes"]) == homes, "the homes")
        assert [count.heard for count in asyncio.run(take_censuses())] == [homes, 0, 0]
        (alert,) = published(cluster, "alerts", 1).values()
        assert (alert["home"], alert["kind"], alert["severity"]) == (FACILITY, "outage", "urgent")
        assert service.http.post(f"/alerts/{alert['alert']}/acknowledge").json()["state"] == "acknowledged"
        assert len(service.http.get("/alerts").json()["alerts"]) == 2
        assert len(service.http.get("/homes").json()["homes"]) == homes
