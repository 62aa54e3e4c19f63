"""Move the formulas' constants to where the user's own loss is lowest, as with weights, a mask or a quantile."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from gradviz.probes.constants import (
    Constants,
    Head,
    by_halves,
    filled,
    heads_in,
    is_one,
    loss_with,
    spread_of,
    wanted_of,
)
from gradviz.probes.minimum import minimum_of, work_of
from gradviz.tracing.record.glimpses import Batch

#: The work of one step of the fit. It takes the latest batches that this allows.
_MOST_WORK = 2**23
#: For a logit or a log-probability.
_FIRST_STEP = 0.5


def fitted(batches: Sequence[Batch]) -> list[Constants]:
    """One set for each half of the batches."""
    last = batches[-1]
    work = work_of(sum(math.prod(one.shape) for one in last.comparisons), last.tail)
    chosen = batches[-max(_MOST_WORK // work, 2) :]
    heads = heads_in(chosen)
    of_all = heads_in(batches)
    missing = by_halves({key: head for key, head in of_all.items() if key not in heads}, False)
    return [
        missing[half] | _refined(chosen[half::2] or chosen, heads, start)
        for half, start in enumerate(by_halves(heads, False))
    ]


def _refined(batches: Sequence[Batch], heads: dict[object, Head], start: Constants) -> Constants:
    firsts = {key: head[0][2] for key, head in heads.items()}

    def constants_of(values: list[Tensor]) -> Constants:
        free = dict(zip(firsts, values, strict=True))
        return {key: _in_range(key, first.form, free, start) for key, first in firsts.items()}

    def loss_of(values: list[Tensor]) -> Tensor:
        constants = constants_of(values)
        return torch.stack([loss_with(batch, filled(batch, constants)).sum() for batch in batches]).sum()

    unbounded = {"probability": Tensor.logit, "probabilities": Tensor.log}
    starts = [unbounded.get(first.form, Tensor.clone)(start[key]) for key, first in firsts.items()]
    steps = [spread_of(wanted_of(one)) / 2 if one.form == "numbers" else _FIRST_STEP for one in firsts.values()]
    return constants_of(minimum_of(loss_of, starts, steps))


def _in_range(key: object, form: str, free: Constants, start: Constants) -> Tensor:
    """Probabilities keep their sum of 1: with other heads', as in `y * log(p) + (1 - y) * log(q)`, or along an axis."""
    value = free[key]
    if form in ("numbers", "logit"):
        return value
    if form == "probability":
        return value.sigmoid()
    others = [other for other in start if start[other].shape == value.shape]
    if is_one(torch.stack([start[other] for other in others]).exp().sum(0)):
        return value - torch.stack([free[other] for other in others]).logsumexp(0)
    shares = start[key] if form == "probabilities" else start[key].exp()
    for axis in range(shares.dim()):
        if shares.shape[axis] > 1 and is_one(shares.sum(axis)):
            return value.softmax(axis) if form == "probabilities" else value.log_softmax(axis)
    return start[key] + 0 * value  # it stays, and the loss still has a graph
