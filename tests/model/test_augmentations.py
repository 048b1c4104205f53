import numpy as np
import pytest
import torch
from scipy.ndimage import convolve1d
from scipy.signal.windows import flattop

from clan_model.networks import augmentations as shifts
from clan_model.networks.augmentations import AUGMENTATIONS, PAPER_AUGMENTATIONS, FixedChance, FreshChance

RAMP = torch.arange(40.0).expand(500, 3, 40)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_every_augmentation_keeps_the_shape_and_changes_the_window(name):
    x = torch.rand(8, 3, 40)
    augmented = AUGMENTATIONS[name](x, FreshChance())
    assert augmented.shape == x.shape
    assert not torch.equal(augmented, x)


@pytest.mark.parametrize("name", PAPER_AUGMENTATIONS)
def test_a_test_time_augmentation_is_the_same_in_any_batch(name):
    x = torch.rand(8, 3, 40)
    assert torch.allclose(
        AUGMENTATIONS[name](x, FixedChance(1))[5:6], AUGMENTATIONS[name](x[5:6], FixedChance(1)), atol=1e-6
    )


def test_convolve_is_a_flat_top_window_of_eleven():
    x = torch.rand(2, 3, 40)
    expected = convolve1d(x.numpy(), flattop(11) / flattop(11).sum(), mode="nearest")
    assert shifts.convolve(x, FreshChance()).numpy() == pytest.approx(expected, abs=1e-5)


def test_permute_moves_at_most_five_whole_segments():
    moved = shifts.permute(RAMP, FreshChance())[:, 0]
    assert torch.equal(moved.sort().values, RAMP[:, 0])
    assert (moved.diff() != 1).sum(1).max() == 4


def test_the_random_augmentations_have_the_parameters_of_table_9():
    ones, chance = torch.ones(500, 3, 40), FreshChance()
    assert shifts.add_noise(ones, chance).std() == pytest.approx(0.01, rel=0.05)
    assert shifts.dropout(ones, chance).mean() == pytest.approx(0.9, abs=0.01)
    assert torch.std_mean(shifts.scale(ones, chance)) == pytest.approx((1.1, 2), abs=0.03)
    assert (shifts.drift(RAMP, chance) - RAMP).abs().amax(2).numpy() == pytest.approx(0.7 * 39, rel=1e-4)
    speeds = shifts.time_warp(RAMP, chance).diff()
    assert 2.5 < (speeds.amax(2) / speeds.amin(2)).max() <= 3.001


def test_pool_and_quantize_have_the_parameters_of_table_9():
    assert shifts.pool(RAMP, FreshChance())[0, 0, :8].tolist() == [1.5] * 4 + [5.5] * 4
    assert len(np.unique(shifts.quantize(RAMP, FreshChance())[0, 0])) == 20
