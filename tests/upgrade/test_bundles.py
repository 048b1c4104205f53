"""Bundles that earlier releases wrote open whole, and give the answers that those releases gave.

If one of these fails, the code has changed what a stored bundle means. `clan_model/bundle/format.py` says what to do.
"""

import gzip
import json
import shutil
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
import pytest
from safetensors.torch import load_file
from typer.testing import CliRunner

from clan_cli.main import app
from clan_model import Detector
from clan_model.bundle import KNOWN, Bundle
from clan_model.bundle.manifest import FORMAT_VERSION
from clan_model.bundle.migrations import MIGRATIONS, StoredBundle, migrate
from clan_model.networks.recognisers import RecogniserDesign
from clan_model.windows.modality import MODALITIES
from tests.fixtures.bundles.write_format_2_falls import impact_features
from tests.upgrade.additions import first_messages, is_new_cause

FIXTURES = sorted(path.parent for path in Path(__file__).parents[1].glob("fixtures/bundles/format-*/*/scores.npz"))
ROUNDING = {"rel": 2e-4, "abs": 2e-4}
"""Processors order their sums differently."""
PART_ROUNDING = 2e-3
"""Of one sensor's share in a score, or one dimension of an embedding."""
TIES = 1
"""Of a fixture's windows, this many may lie so evenly between two rows of the bank that rounding picks the nearer."""
FROM_BUNDLES = ("novel_activity", "activity_of_concern")
ALERT_FIELDS = ("alert", "state", "start", "end", "time", "novelty", "closest_activity", "model_version")

every_fixture = pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.name}")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """The folder of each fixture's bundle. The largest are kept in archives."""
    found = {fixture: fixture / "bundle" for fixture in FIXTURES}
    for fixture in FIXTURES:
        if (archive := fixture / "bundle.tar.xz").exists():
            found[fixture] = tmp_path_factory.mktemp(fixture.name) / "bundle"
            shutil.unpack_archive(archive, found[fixture].parent, filter="data")
    return found


def printed_then_and_now(fixture, folder, kind):
    events = fixture.parent / f"{Bundle.load(folder).manifest.modality}.csv.gz"
    command = ["score", str(folder), str(events), "--device", "cpu", *(["--alerts"] if kind == "alerts" else [])]
    outcome = CliRunner().invoke(app, command, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    texts = gzip.decompress((fixture / f"{kind}.jsonl.gz").read_bytes()), outcome.stdout_bytes
    both = [[json.loads(line) for line in text.splitlines()] for text in texts]
    # The other kinds of alert come from rules that read no score, and go on changing.
    return [[each for each in own if each.get("kind", "novel_activity") in FROM_BUNDLES] for own in both]


def same_fields(message, expected, fields):
    """Later releases may add others."""
    return all(
        message[name]
        == (pytest.approx(expected[name], **ROUNDING) if type(expected[name]) is float else expected[name])
        for name in fields
    )


def same_result(result, expected):
    found, wanted = (
        {(part["sensor"], part["direction"]): part["share"] for part in each["sensors"]} for each in (result, expected)
    )
    return same_fields(result, expected, expected.keys() - {"sensors"}) and found == pytest.approx(
        wanted, abs=PART_ROUNDING
    )


def test_every_format_has_fixtures_and_a_way_up_to_the_next():
    assert {fixture.parent.name for fixture in FIXTURES} == {f"format-{n + 1}" for n in range(FORMAT_VERSION)}
    assert list(MIGRATIONS) == list(range(1, FORMAT_VERSION))


def test_there_is_a_fixture_for_every_modality_preset_and_recogniser(folders):
    manifests = [Bundle.load(folder).manifest for folder in folders.values()]
    presets = {(manifest.modality, msgspec.to_builtins(manifest.design)["preset"] == "paper") for manifest in manifests}
    assert presets == {(modality, is_paper) for modality in MODALITIES for is_paper in (False, True)}
    assert {type(manifest.recogniser) for manifest in manifests} == {type(None), *get_args(RecogniserDesign)}
    assert any(manifest.training.added_activities for manifest in manifests)


@every_fixture
def test_an_old_bundle_keeps_its_version_and_every_field_of_its_manifest(fixture, folders):
    folder = folders[fixture]
    stored = StoredBundle(json.loads((folder / "manifest.json").read_bytes()), load_file(*folder.glob("*.safetensors")))
    version = stored.manifest["version"]
    migrate(stored)
    bundle = Bundle.load(folder)
    assert json.loads(msgspec.json.encode(bundle.manifest)) == stored.manifest
    assert bundle.manifest.version == version


@every_fixture
def test_an_old_bundle_gives_the_same_results_for_the_same_events(fixture, folders):
    then, now = printed_then_and_now(fixture, folders[fixture], "results")
    assert [result["end"] for result in now] == [result["end"] for result in then]
    different = [pair for pair in zip(now, then, strict=True) if not same_result(*pair)]
    assert len(different) <= TIES, different[0]


@pytest.mark.parametrize("fixture", [path for path in FIXTURES if path.name in MODALITIES], ids=lambda path: path.name)
def test_an_old_bundle_raises_the_same_novelty_alerts(fixture, folders):
    printed = printed_then_and_now(fixture, folders[fixture], "alerts")
    then, now = ([alert for alert in alerts if alert["kind"] == "novel_activity"] for alerts in printed)
    now = [alert for alert in first_messages(now) if not is_new_cause(alert)]
    assert len(now) == len(then) > 0
    for alert, expected in zip(now, then, strict=True):
        assert same_fields(alert, expected, ALERT_FIELDS)


def test_an_old_bundle_sees_the_same_in_an_impact_and_raises_the_same_alert(folders):
    (fixture,) = [path for path in FIXTURES if path.name == "wearable-falls"]
    features = impact_features(folders[fixture], fixture.parent / "wearable.csv.gz")
    assert features == pytest.approx(np.load(fixture / "impacts.npy"), **ROUNDING)
    then, now = printed_then_and_now(fixture, folders[fixture], "alerts")
    assert now[-1]["kind"] == "activity_of_concern" and same_fields(now[-1], then[-1], ALERT_FIELDS)


@every_fixture
def test_an_old_bundle_puts_windows_where_it_did_so_what_homes_have_learnt_still_holds(fixture, folders):
    expected = np.load(fixture / "scores.npz")
    scores = Detector.load(folders[fixture], "cpu").score(expected["windows"])
    assert [name or "" for name in scores.activity] == expected["activity"].tolist()
    rows = scores.nearest == expected["nearest"]
    assert (~rows).sum() <= TIES
    for name in ("novelty", "confidence", "blame", "distance"):
        assert getattr(scores, name)[rows] == pytest.approx(expected[name][rows], **ROUNDING), name
    assert scores.embedding[rows] == pytest.approx(expected["embedding"][rows], abs=PART_ROUNDING)


@every_fixture
def test_a_network_is_stored_under_the_names_that_it_was_loaded_from(fixture, folders):
    bundle = Bundle.load(folders[fixture])
    again = Bundle.of(bundle.manifest, bundle.network(), bundle.weights[KNOWN].float().numpy(), bundle.impact_forest())
    assert again.weights.keys() == bundle.weights.keys()
