"""What a GPU needs of the code, as far as that can be checked without one. The rest is `benchmarks.speed.cuda`."""

from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.speed.cuda import AGREEMENT, agreement
from clan_model import Detector, InputError
from clan_model.core import DAY_MS
from clan_model.scoring import choose_device
from clan_model.scoring.cuda import cuda_calls, repeatably
from clan_model.scoring.runtimes import Tabulated
from clan_training.fit import train
from clan_training.fit.config import DefaultConfig, LabellerConfig, PaperConfig
from clan_training.simulation import simulate_kit, simulate_watch
from tests.support.homes import START_MS
from tests.support.pretend_card import CARD, PretendCard
from tests.support.stored_bundles import STORED, stored_bundle

BRIEF = DefaultConfig(tower_steps=2, selector_steps=1, head_steps=2, bank_rows=256, sample=600)


class Kernels(TorchDispatchMode):
    """The operations that a device is given, each with its tensors."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        self.calls.append((func, [each for each in tree_leaves(args) if isinstance(each, torch.Tensor)], result))
        return result

    def unaligned_sums(self):
        """Those that CUDA would order by a window's place in the batch."""
        return [
            func
            for func, tensors, result in self.calls
            if torch.Tag.reduction in func.tags and not any(word in func.__name__ for word in ("max", "min"))
            if (x := tensors[0]).numel() >= 128 * tree_leaves(result)[0].numel() and x.stride(0) % 4
        ]


@pytest.mark.parametrize("name", STORED)
def test_on_a_card_a_network_keeps_its_tensors_there_aligns_its_sums_and_gives_the_cpus_scores(name):
    bundle, windows = stored_bundle(name)
    windows = windows[:5]
    expected = Detector(bundle, "cpu", traced=False).runtime(windows, exact=False)
    with PretendCard() as card, Kernels() as kernels:
        table = cuda_calls(Tabulated(bundle.network()).to(CARD).eval(), windows.shape, CARD)(windows)
    assert card.calls and not kernels.unaligned_sums()
    assert table[:, 0] == pytest.approx(expected[:, 0], rel=2e-4, abs=2e-4)


def test_sums_are_aligned_only_by_the_gpu_path():
    rows = torch.rand(3, 407)
    with Kernels() as plain:
        expected = rows.sum(1), rows.mean(1), torch.nn.functional.normalize(rows)
    with repeatably(), Kernels() as aligned:
        found = rows.sum(1), rows.mean(1), torch.nn.functional.normalize(rows)
    assert (len(plain.unaligned_sums()), aligned.unaligned_sums()) == (3, [])
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("name", ["1/ambient", "1/crowdsensing", "1/wearable", "2/ambient", "2/ambient-rooms"])
def test_a_default_network_reads_nothing_from_the_host_so_a_gpu_can_capture_it(name):
    bundle = stored_bundle(f"format-{name}")[0]
    layout, network = bundle.manifest.layout, Tabulated(bundle.network()).to("meta").eval()
    windows = torch.zeros(4, len(layout.channels), layout.steps, device="meta")
    with repeatably(), Kernels() as kernels:
        network(windows)
    assert not [func for func, tensors, _ in kernels.calls if any(each.is_cpu and each.ndim for each in tensors)]


def test_scoring_is_in_full_precision_and_leaves_a_programs_own_choice_of_tf32():
    libraries = torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        with repeatably():
            assert {library.fp32_precision for library in libraries} == {"ieee"}
        assert {library.fp32_precision for library in libraries} == {"tf32"} and torch.backends.cuda.matmul.allow_tf32
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("name", STORED)
def test_cuda_agrees_with_the_cpu_and_gives_a_window_the_same_bits_in_any_batch(name):
    assert agreement(*stored_bundle(name), "cuda") <= AGREEMENT


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a torch that can run no card")
def test_a_card_that_torch_lists_and_cannot_run_is_passed_over_or_refused_with_the_cause(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match=r"torch cannot run device 'cuda' \(.+\); use --device cpu"):
        choose_device("cuda")


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("flats", {}),
        ("watch", {}),
        ("kit", {}),
        ("watch", {"config": PaperConfig(epochs=1, selector_steps=1, batch=8, sample=32)}),
        *(("watch", {"labeller": LabellerConfig(name, 2)}) for name in ("lstm", "transformer", "mlstm-fcn", "triplet")),
    ],
)
def test_training_on_a_card_never_mixes_its_tensors_with_the_hosts(facility, monkeypatch, kind, changes):
    days = facility.recording.between(None, START_MS + 2 * DAY_MS)
    if kind == "watch":
        days = simulate_watch("wearer", [START_MS, START_MS + DAY_MS], 2, fall=True).recording
    elif kind == "kit":
        days = simulate_kit([label for label in days.labels if label.home == "flat-1"]).recording
    monkeypatch.setattr(train, "choose_device", lambda _: CARD)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: False)
    with PretendCard() as card:
        bundle = train.train_bundle(days, replace(train.TrainOptions(config=BRIEF), **changes)).bundle
        assert card.calls and all(weight.is_cpu for weight in bundle.weights.values())
