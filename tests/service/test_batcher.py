import asyncio

import numpy as np
import pytest

from clan_model import Detector
from clan_model.bundle import Bundle
from clan_service.core import health as health_module
from clan_service.core.errors import Overloaded, Unavailable
from clan_service.core.health import Health
from clan_service.core.metrics import Metrics
from clan_service.inference.batcher import MAX_WAITING_WINDOWS, Batcher


@pytest.fixture
async def parts():
    metrics = Metrics()
    health = Health(metrics)
    return Batcher(health, metrics), health, metrics


async def test_requests_and_stream_windows_share_a_batch_and_get_their_own_scores(parts, detector):
    batcher, _, metrics = parts
    windows = np.random.default_rng(0).random((9, 1, *detector.shape), np.float32)
    scores = await asyncio.gather(*(batcher.score(detector, each, stream=at == 4) for at, each in enumerate(windows)))
    assert [each.novelty[0] for each in scores] == detector.score(windows[:, 0]).novelty.tolist()
    assert metrics.registry.get_sample_value("clan_batch_windows_count") == 1


async def test_a_full_queue_refuses_requests_and_never_the_stream(parts, detector):
    full = np.zeros((MAX_WAITING_WINDOWS, *detector.shape), np.float32)
    asked = [
        parts[0].score(detector, full),
        parts[0].score(detector, full[:1]),
        parts[0].score(detector, full[:1], stream=True),
    ]
    first, request, stream = await asyncio.gather(*asked, return_exceptions=True)
    assert (len(first.novelty), type(request), len(stream.novelty)) == (MAX_WAITING_WINDOWS, Overloaded, 1)


async def test_a_device_failure_fails_readiness_and_hangs_nothing(parts, bundle, detector):
    batcher, health, _ = parts
    broken, window = Detector(Bundle.load(bundle), "cpu", traced=False), np.zeros((1, *detector.shape), np.float32)
    broken.network.to("meta")  # Its tensors are now on a device that cannot compute.
    with pytest.raises(Unavailable):
        await batcher.score(broken, window)
    assert "model" in health.problems
    await batcher.score(detector, window)
    assert not health.problems


async def test_liveness_fails_when_a_loop_stops_turning(parts, monkeypatch):
    health = parts[1]
    health.turned("stream")
    assert not health.stalled()
    monkeypatch.setattr(health_module, "STALL_S", -1)
    assert "stream" in health.stalled()
