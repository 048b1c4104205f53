import asyncio
import os
import shutil
from pathlib import Path

from clan_model import Detector
from clan_service.core.health import Health
from clan_service.core.metrics import Metrics
from clan_service.core.settings import Settings
from clan_service.inference.batcher import Batcher
from clan_service.inference.reloader import Reloader
from tests.support.processes import wait_for

BUNDLES = Path(__file__).parents[1] / "fixtures/bundles/format-1"


async def test_a_bundle_is_followed_back_to_an_older_copy_and_through_a_spell_of_absence(tmp_path):
    new, old = (shutil.copytree(BUNDLES / name / "bundle", tmp_path / name) for name in ("ambient", "ambient-lstm"))
    name = Detector.load(new, "cpu").name
    (manifest,) = old.glob("*.json")
    manifest.write_text(manifest.read_text().replace(f'"{Detector.load(old, "cpu").name}"', f'"{name}"', 1))
    for path in (old, *old.iterdir()):
        os.utime(path, (1e9, 1e9))
    (link := tmp_path / "current").symlink_to(new)
    metrics = Metrics()
    health, models = Health(metrics), Reloader([link], Settings.read(device="cpu"))
    watching = asyncio.create_task(models.watch(Batcher(health, metrics), health, metrics))

    async def serves(folder):
        version = Detector.load(folder, "cpu").version
        await asyncio.to_thread(wait_for, lambda: models.registry.detectors[name].version == version, folder.name)

    link.unlink()
    link.symlink_to(old)
    await serves(old)
    link.unlink()
    await asyncio.to_thread(wait_for, lambda: "not a whole bundle" in models.refusals.get(name, ""), "the refusal")
    link.symlink_to(new)
    await serves(new)
    assert not models.refusals
    health.stopping.set()
    await watching
