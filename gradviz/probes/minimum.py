"""Find where a replayed loss is lowest."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from gradviz.tracing.record.calls import Calls

_STEPS = 30
#: A fit ends once its next step could gain no more than this share of the loss.
_SETTLED = 0.005
#: Any call takes as long as this many numbers do.
_A_CALL = 2**13


def work_of(numbers: int, tail: Calls) -> int:
    return numbers + _A_CALL * len(tail.calls)


def minimum_of(
    loss_of: Callable[[list[Tensor]], Tensor], starts: Sequence[Tensor], first_steps: Sequence[float]
) -> list[Tensor]:
    """By Rprop, which needs neither a scale nor a smooth loss. torch's would call the user's optimizer hooks."""
    values, best, lowest = list(starts), list(starts), math.inf
    sizes = [torch.full_like(start, size) for start, size in zip(starts, first_steps, strict=True)]
    before = list(map(torch.zeros_like, starts))
    for _ in range(_STEPS):
        with torch.enable_grad():
            loss = loss_of(leaves := [value.clone().requires_grad_() for value in values])
            slopes = [one.nan_to_num() for one in torch.autograd.grad(loss, leaves, materialize_grads=True)]
        gain = sum(float((slope.abs() * size).sum()) for slope, size in zip(slopes, sizes, strict=True))
        if (number := loss.item()) < lowest:
            best, lowest = list(values), number
        elif gain <= _SETTLED * abs(lowest):
            break
        for at, slope in enumerate(slopes):
            turns = slope.sign() * before[at]
            sizes[at] = sizes[at] * torch.where(turns < 0, 0.4, 1 + 0.5 * turns)
            values[at], before[at] = values[at] - sizes[at] * slope.sign(), slope.sign() * (turns >= 0)
    return best
