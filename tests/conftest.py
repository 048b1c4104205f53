"""Fixtures. Tests that need Kafka, Redis or real recordings skip without them, except in CI."""

import os
import shutil
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from clan_model.scoring.detector import Detector
from clan_training.fit.train import TrainOptions, train_bundle
from clan_training.simulation.flats import simulate
from tests.support.homes import QUICK, START_MS, WATCHED_MS, falling_wearers
from tests.support.processes import Redis

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


@pytest.fixture(scope="session")
def data():
    return Path(need(os.environ.get("CLAN_DATA"), "the public recordings, in the folder that CLAN_DATA names"))


@pytest.fixture
def kafka():
    need(shutil.which("kcat"), "kcat")
    return need(os.environ.get("CLAN_TEST_KAFKA"), "a Kafka broker, at the address in CLAN_TEST_KAFKA")


@pytest.fixture
def kafka_script():
    need(shutil.which("kcat"), "kcat")
    need(os.environ.get("CLAN_TEST_KAFKA_SCRIPT"), "a script that runs a broker to crash, in CLAN_TEST_KAFKA_SCRIPT")


@pytest.fixture
def redis_program():
    need(shutil.which("redis-server"), "redis-server")


@pytest.fixture
def redis_server(redis_program, tmp_path):
    with Redis(tmp_path) as server:
        yield server


@pytest.fixture
def mosquitto_programs():
    need(shutil.which("mosquitto") and shutil.which("mosquitto_pub"), "mosquitto and its clients")


@pytest.fixture
def cluster(kafka, redis_server):
    """Settings for workers with topics of their own."""
    prefix = f"test-{uuid.uuid4().hex[:8]}"
    return {"kafka": kafka, "redis": redis_server.url, "prefix": prefix, "partitions": 3, "session_timeout_s": 6}


@pytest.fixture(scope="session")
def facility():
    return simulate(START_MS, days=6, flats=3, plant_on_day=5)


@pytest.fixture(scope="session")
def bundle(facility, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles") / "flats"
    options = TrainOptions("flats", "Europe/London", alerts_per_day=0.6, config=QUICK, device="cpu")
    train_bundle(facility.recording.between(None, WATCHED_MS), options).bundle.save(folder)
    return folder


@pytest.fixture(scope="session")
def detector(bundle):
    return Detector.load(bundle, "cpu")


@pytest.fixture(scope="session")
def fall_bundle(tmp_path_factory):
    """A simulated watch's, which alerts on falls."""
    folder = tmp_path_factory.mktemp("bundles") / "watch"
    options = TrainOptions("watch", config=QUICK, device="cpu", alert_on=("fall*",))
    train_bundle(falling_wearers(), options).bundle.save(folder)
    return folder


@pytest.fixture(scope="session")
def watched(facility):
    """The events of the day with the planted episodes."""
    return facility.recording.between(WATCHED_MS, None).events
