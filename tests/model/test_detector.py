import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import clan_model
from clan_model import BundleError, Detector, InputError
from clan_model.bundle import Bundle
from clan_model.networks.bank import Bank
from clan_training.data.dataset import sliding_windows
from clan_training.data.recording import Recording
from tests.support.stored_bundles import stored_bundle


@pytest.fixture(scope="module")
def windows(detector, watched):
    return sliding_windows(Recording(watched), detector.layout).windows()[::9]


def test_the_exports_are_few():
    assert clan_model.__all__ == ["BundleError", "ClanError", "Detector", "InputError", "Scores"]


@given(st.integers(0, 2**32 - 1), st.integers(1, 300))
def test_a_window_scores_the_same_bits_alone_and_in_any_batch(detector, windows, seed, size):
    rows = np.random.default_rng(seed).integers(len(windows), size=size)
    whole, some = detector.score(windows), detector.score(windows[rows])
    assert (some.novelty == whole.novelty[rows]).all()
    assert (some.confidence == whole.confidence[rows]).all()
    assert (some.blame == whole.blame[rows]).all()
    assert detector.score(windows[rows], exact=False).novelty == pytest.approx(some.novelty, abs=2e-4)


@pytest.mark.parametrize("name", ["format-1/wearable-mlstm-fcn", "format-1/wearable-multiview"])
def test_in_torch_too_a_window_scores_the_same_bits_at_any_place_in_a_batch(name):
    bundle, windows = stored_bundle(name)
    detector = Detector(bundle, "cpu")
    assert np.array_equal(detector.runtime(windows, True)[1:], detector.runtime(windows[1:], True))


def test_the_traced_graph_agrees_with_torch_on_real_blank_and_huge_windows(detector, bundle, windows):
    odd = np.concatenate([windows, windows[:1] * 0, windows[:1] * 1e3, -windows[:1]])
    traced, plain = detector.score(odd), Detector(Bundle.load(bundle), "cpu", traced=False).score(odd)
    assert traced.novelty == pytest.approx(plain.novelty, rel=1e-4, abs=2e-4)
    assert traced.activity == plain.activity


def test_scores_survive_saving_and_loading(detector, bundle, windows, tmp_path):
    Bundle.load(bundle).save(tmp_path)
    again = Detector.load(tmp_path, "cpu")
    assert again.version == detector.version
    assert (again.score(windows).novelty == detector.score(windows).novelty).all()


def test_novelty_does_not_saturate(detector):
    novelty = detector.score(np.ones((3, *detector.shape)) * np.array([1, 10, 100])[:, None, None]).novelty
    assert 1 < novelty[0] < novelty[1] / 1.5 < novelty[2] / 2.25


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_nan_and_infinity_never_reach_a_score(detector, value):
    with pytest.raises(InputError, match="finite"):
        detector.score(np.full((1, *detector.shape), value))


def test_a_window_of_the_wrong_shape_is_told_the_right_one(detector):
    with pytest.raises(InputError, match=f"{detector.shape[0]} channels x {detector.shape[1]} steps"):
        detector.score(np.zeros((1, 3, 3)))


def test_the_bank_finds_the_nearest_rows_that_are_not_hidden():
    bank = Bank(4, 2, neighbours=2)
    bank.fill(torch.tensor([[0.0, 0], [3, 4], [6, 8], [9, 9]]))
    distance, nearest = bank(torch.tensor([[0.0, 0]]), torch.tensor([True, False, False, False]))
    assert (distance.item(), nearest.tolist()) == (pytest.approx(7.5, abs=1e-3), [1])


def rewrite(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder: rewrite(folder, format_version=99), "format 99, newer"),
        (lambda folder: rewrite(folder, activities=["one"]), "do not fit"),
        (lambda folder: (folder / "manifest.json").write_text('{"format_version": 1, "na'), "corrupt"),
        (lambda folder: next(folder.glob("*.safetensors")).write_bytes(b"short"), "truncated"),
        (lambda folder: next(folder.glob("*.safetensors")).unlink(), "not a whole bundle"),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused_with_the_reason(bundle, tmp_path, damage, reason):
    damage(shutil.copytree(bundle, tmp_path / "copy"))
    with pytest.raises(BundleError, match=reason):
        Detector.load(tmp_path / "copy")
