"""The ambient towers' shifted copies: things that this resident might do, and has not been seen to.

Each takes and gives windows x channels x minutes. What was on throughout a window is its background.
"""

import torch
from torch import Tensor

from clan_model.networks import MINUTES

_NOW = 3
"""The last minutes, which show what is being done."""
_IDLE_WEIGHT = 0.01
"""Beside the mean activity, so that an idle window is still drawn now and then."""
_OTHER_SENSOR_STAYS = 0.6
_PACE, _UNEVENNESS = 0.7, 0.5
"""Spreads of the logarithm of a made-up stay's level, and of each of its minutes."""
_LONGEST_STAY = 14
"""Minutes. Over `MINUTES`, so that a third of the stays fill their window."""
_NOISE = 0.4
_MOST_LAG, _MOST_REPLACED = 2, 7


def activity_in(minutes: Tensor) -> Tensor:
    return minutes - minutes.amin(2, keepdim=True)


def busy_rows(minutes: Tensor, count: int) -> Tensor:
    """Draws windows, the busy ones more often. Most of a home's are idle, and no shift changes those."""
    busy = activity_in(minutes)[..., -_NOW:].sum((1, 2))
    return torch.multinomial((busy / busy.mean().clamp_min(1e-6) + _IDLE_WEIGHT).sqrt(), count, replacement=True)


def _normal(like: Tensor, *shape: int) -> Tensor:
    return torch.randn(len(like), *shape, device=like.device)


def _uniform(like: Tensor, *shape: int) -> Tensor:
    return torch.rand(len(like), *shape, device=like.device)


def _is_within(like: Tensor, least: int, most: int) -> Tensor:
    """Windows x 1 x minutes: true for a random number of the last minutes."""
    lengths = torch.randint(least, most + 1, (len(like), 1, 1), device=like.device)
    return torch.arange(MINUTES, 0, -1, device=like.device) <= lengths


def linger(minutes: Tensor, moments: Tensor) -> Tensor:
    """Ends each window with a stay, drawn out of one of the `moments`: real minutes, moments x channels."""
    channels = minutes.shape[1]
    moment = moments[torch.randint(len(moments), (len(minutes),), device=minutes.device)]
    moment = moment * ((_uniform(minutes, channels) < _OTHER_SENSOR_STAYS) | (moment == moment.amax(1, keepdim=True)))
    level = (_PACE * _normal(minutes, 1, 1) + _UNEVENNESS * _normal(minutes, channels, MINUTES)).exp()
    is_moving = _uniform(minutes, 1, MINUTES) < 0.5 + 0.6 * _uniform(minutes, 1, 1)
    stay = torch.maximum((moment[..., None] * level * is_moving).clamp_max(1), minutes.amin(2, keepdim=True))
    return torch.where(_is_within(minutes, _NOW, _LONGEST_STAY), stay, minutes)


def elsewhere(minutes: Tensor) -> Tensor:
    """Windows x channels: an order of the channels in which a busy one has changed places with any other."""
    count, channels, _ = minutes.shape
    busy = (activity_in(minutes)[..., -_NOW:].sum(2) * _uniform(minutes, channels)).argmax(1, keepdim=True)
    other = torch.randint(channels, (count, 1), device=minutes.device)
    order = torch.arange(channels, device=minutes.device).repeat(count, 1)
    return order.scatter_(1, busy, other).scatter_(1, other, busy)


def reordered(values: Tensor, order: Tensor) -> Tensor:
    return values.gather(1, order[..., None].expand_as(values))


def another_view(minutes: Tensor, others: Tensor) -> Tensor:
    """The positive: the same activity a little earlier, at another pace, and often after something else."""
    count, channels, _ = minutes.shape
    lag = torch.randint(_MOST_LAG + 1, (count, 1, 1), device=minutes.device)
    earlier = minutes.gather(2, (torch.arange(MINUTES, device=minutes.device) - lag).clamp_min(0).expand_as(minutes))
    pace = (_NOISE * (_normal(minutes, channels, MINUTES) + _normal(minutes, channels, 1))).exp()
    paced = torch.minimum(earlier + activity_in(earlier) * (pace - 1), earlier.amax(2, keepdim=True).clamp_min(1))
    before = others[torch.randint(len(others), (count,), device=minutes.device)]
    return torch.where(_is_within(minutes, MINUTES - _MOST_REPLACED + 1, MINUTES + _NOW), paced, before)
