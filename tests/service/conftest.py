import pytest

from clan_service.storage.stores.redis import RedisStore
from clan_service.storage.stores.sqlite import SqliteStore
from tests.support.processes import Service
from tests.support.wall_clock import ClockedShard, as_watch


@pytest.fixture(scope="module")
def service(bundle, tmp_path_factory):
    """One embedded service for a module's tests, which keep out of each other's way by their homes' names."""
    with Service([bundle], tmp_path_factory.mktemp("service"), clock="event") as running:
        yield running.ready()


@pytest.fixture(params=["embedded", "kafka"])
async def clocked(request, tmp_path, detector):
    """Makes a shard on either back end's store and records, whose wall clock the test moves."""
    is_on_kafka = request.param == "kafka"
    store = RedisStore(request.getfixturevalue("redis_server").url, "clan") if is_on_kafka else SqliteStore(tmp_path)

    def make(now_ms, *detectors, **options):
        return ClockedShard(store, detectors or [detector, as_watch(detector)], now_ms, is_on_kafka, **options)

    yield make
    await store.close()


@pytest.fixture(params=["embedded", "kafka"])
def back_end(request):
    """The settings that choose it."""
    return request.getfixturevalue("cluster") if request.param == "kafka" else {}
