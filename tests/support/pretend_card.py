"""A GPU's rules about where tensors lie, enforced on the CPU with real values."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CARD, HOST = torch.device("cuda", 0), torch.device("cpu")
_MAY_MIX = ("copy_", "_has_compatible_shallow_copy_type", "_parse_to")


def is_on_card(tensor):
    return vars(tensor).get("is_on_card", False)


def _placed(result, on_card):
    for tensor in tree_leaves(result):
        if isinstance(tensor, Tensor):
            tensor.is_on_card = on_card
    return result


class PretendCard(TorchFunctionMode):
    """Marks what is sent to `CARD`. Like CUDA, it refuses to mix that with the host's tensors, or give it to NumPy."""

    calls = 0
    """How many ran on the card."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        on_card = any(map(is_on_card, tensors))
        self.calls += on_card
        if name == "__get__" and on_card:
            answers = {"device": CARD, "is_cpu": False, "is_cuda": True}
            if func.__self__.__name__ in answers:
                return answers[func.__self__.__name__]
        elif name == "__set__" and func.__self__.__name__ == "data":
            _placed(args[0], is_on_card(args[1]))
        elif name in ("to", "cpu"):
            places = [each for each in (*args[1:], kwargs.pop("device", None)) if isinstance(each, torch.device | str)]
            if places or name == "cpu":
                moved = args[0].to(*(each for each in args[1:] if isinstance(each, torch.dtype)), copy=True)
                return _placed(moved, bool(places) and torch.device(places[0]).type == "cuda")
        elif name in ("numpy", "__array__"):
            assert not on_card, "NumPy cannot read a tensor on the card"
        elif name in ("__getitem__", "__setitem__"):
            indices = [each for each in tree_leaves(args[1]) if isinstance(each, Tensor) and each.ndim]
            assert is_on_card(args[0]) or not any(map(is_on_card, indices)), "the card's indices into a host tensor"
            if indices and name == "__setitem__" and isinstance(args[2], Tensor) and args[2].ndim:
                assert is_on_card(args[0]) == is_on_card(args[2]), "an indexed write from another device"
            on_card = is_on_card(args[0])
        elif name in _MAY_MIX:
            return func(*args, **kwargs)
        elif on_card:
            assert all(is_on_card(each) for each in tensors if each.ndim), f"{name} mixes the card and the host"
        if kwargs.get("device") is not None:
            on_card, kwargs["device"] = torch.device(kwargs["device"]).type == "cuda", HOST
        return _placed(func(*args, **kwargs), on_card)
