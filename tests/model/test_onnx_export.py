from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from clan_model import Detector
from clan_model.bundle import Bundle
from clan_model.scoring.onnx_export import export
from clan_model.scoring.runtimes import onnx_runtime

FIXTURES = Path(__file__).parents[1] / "fixtures/bundles/format-1"
RECORDED = ("ambient", "ambient-unlabelled", "crowdsensing", "crowdsensing-unlabelled", "wearable")


class Network(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.forward = forward


def assert_graph_agrees(forward, x):
    """The graph is recorded on zeros, so it can have kept nothing of `x`."""
    found = onnx_runtime(Network(forward), x.shape, torch.device("cpu"))(x.numpy())
    np.testing.assert_allclose(found, forward(x).numpy(), atol=1e-5, strict=True)


@pytest.fixture(scope="module", params=RECORDED)
def recorded(request):
    """A bundle, and its windows at many sizes, among them blank, negative and huge."""
    windows = np.load(FIXTURES / request.param / "scores.npz")["windows"]
    scaled = [windows * size for size in (1, -1, 0.01, 3, 10)]
    bundle = Bundle.load(FIXTURES / request.param / "bundle")
    return bundle, np.concatenate([*scaled, np.zeros_like(windows[:1])]).clip(-1e6, 1e6)


def test_the_graph_of_each_modality_agrees_with_torch(recorded):
    bundle, windows = recorded
    graph, plain = (Detector(bundle, "cpu", traced).score(windows) for traced in (True, False))
    assert graph.activity == plain.activity
    assert graph.novelty == pytest.approx(plain.novelty, rel=1e-3, abs=1e-3)
    assert graph.confidence == pytest.approx(plain.confidence, abs=1e-3)


def test_the_graph_of_each_modality_gives_a_window_the_same_bits_in_any_batch(recorded):
    bundle, windows = recorded
    detector, chance = Detector(bundle, "cpu"), np.random.default_rng(0)
    whole = vars(detector.score(windows))
    for size in (1, 7, 20, 64, 201):
        rows = chance.integers(len(windows), size=size)
        for name, column in vars(detector.score(windows[rows])).items():
            assert np.array_equal(column, np.array(whole[name])[rows]), name


def test_graphs_that_are_recorded_at_once_are_valid_and_alike(recorded):
    bundle, windows = recorded
    network = Detector(bundle, "cpu").runtime.network
    with ThreadPoolExecutor(4) as pool:
        (graph,) = set(pool.map(lambda _: export(network, torch.from_numpy(windows[:3])), range(4)))
    onnx.checker.check_model(graph, full_check=True)


@pytest.mark.parametrize(
    "forward", [lambda x: x.mean(2), lambda x: x.sum(2), lambda x: x.softmax(2), lambda x: F.normalize(x, dim=2)]
)
@given(st.integers(1, 12), st.integers(1, 130))
def test_a_reduction_gives_the_same_bits_at_any_place_in_the_batch(forward, rows, steps):
    x = np.random.default_rng(0).random((8, rows, steps), np.float32)
    run = onnx_runtime(Network(forward), x.shape, torch.device("cpu"))
    assert np.array_equal(run(np.roll(x, 1, 0)), np.roll(run(x), 1, 0))


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: x.sin() + x.log() + x.sqrt() + x.sigmoid() + x.atan() + x**0.25,
        lambda x: x.mean(1) + x.sum(1) + x.sum(2).mean(1, keepdim=True),
        lambda x: F.normalize(x.flatten(1)) @ torch.linspace(-1, 1, x.shape[1] * x.shape[2] * 3).view(-1, 3),
        lambda x: (x @ x.transpose(1, 2)).softmax(2),
    ],
)
@given(st.integers(1, 40), st.integers(1, 130))
def test_the_least_and_the_largest_exact_tile_give_the_same_bits(forward, rows, steps):
    x = np.random.default_rng(0).random((64, rows, steps), np.float32) + 0.1
    few, all_ = (onnx_runtime(Network(forward), x[:size].shape, torch.device("cpu"))(x[:size]) for size in (4, 64))
    assert np.array_equal(few, all_[:4])


BOUND = st.none() | st.integers(-6, 6)
PART = st.none() | st.integers(-3, 2) | st.builds(slice, BOUND, BOUND, st.none() | st.integers(1, 3))


@given(st.lists(PART, max_size=2), st.lists(PART, max_size=1))
def test_any_plain_index_picks_what_it_does_in_torch(before, after):
    assert_graph_agrees(lambda x: x[(*before, ..., *after)] + 1, torch.arange(60.0).reshape(3, 5, 4))


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: torch.atan2(x[:, None], x[None]),
        lambda x: x.remainder(1.5) + x.long() % 2,
        lambda x: x.copysign(x[:, :1]),
        lambda x: torch.lerp(x, x.square(), x.abs() / 3),
        lambda x: torch.searchsorted(x.sort().values, x, right=True),
        lambda x: F.pad(x, (1, 0, 0, 2)),
        lambda x: x.unfold(1, 2, 1),
        lambda x: torch.arange(5.0)[x.long()],
    ],
)
def test_an_operation_that_onnx_lacks_or_defines_otherwise_gives_what_it_does_in_torch(forward):
    assert_graph_agrees(forward, torch.tensor([[-2.5, 0, 1], [3, -1, -1]]))


@pytest.mark.parametrize(
    ("forward", "name"),
    [
        (lambda x: x.cumsum(0), "cumsum"),
        (lambda x: x + x[0].item(), "item"),
        (lambda x: x if x[0] > 0 else -x, "bool"),
        (lambda x: x.data + 1, "data"),
        (lambda x: torch.ones(2).__setitem__(0, x[0]), "setitem"),
    ],
)
def test_what_cannot_be_recorded_is_named_and_never_frozen_into_the_graph(forward, name):
    with pytest.raises(NotImplementedError, match=f"'{name}' has no entry"):
        export(Network(forward), torch.zeros(2))
