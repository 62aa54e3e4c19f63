"""The best constant's loss where no call plainly compares a prediction with a target, as in a hinge or a Dice loss.

The loss is made again from the last layer's output, and that output is fitted: once as a constant, and once freely
for each example, which shows how low the loss can go.
"""

import math
from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor

from gradviz.probes.baseline import NO_DISTANCE, Baseline, takes_many_values
from gradviz.probes.minimum import minimum_of, work_of
from gradviz.probes.replay import ReplayError, apart, computed
from gradviz.tracing.record.glimpses import Output

_MOST_BATCHES = 8
#: The work of one step of a fit.
_MOST_WORK = 2**21
#: Above 0, where a ReLU or a norm has a slope.
_START = 0.1
#: Shares of the loss that a fit may leave, or overshoot by.
_IMPRECISION = 0.01


def fitted_baseline_of(outputs: Sequence[Output]) -> Baseline:
    """Raises a ReplayError with the reason if there is none."""
    most = min(_MOST_WORK // work_of(math.prod(outputs[-1].shape), outputs[-1].tail), _MOST_BATCHES)
    chosen = [one for one in outputs if one.constant_shape == outputs[-1].constant_shape][::-1][:most][::-1]
    if len(chosen) < 2:
        raise ReplayError("Its loss is too large to fit a constant to.")
    with apart(*(one.tail for one in chosen)), torch.no_grad():
        if not (reason := next(filter(None, map(_has_no_targets, chosen)), "")):
            start = torch.full(chosen[0].constant_shape, _START, device=chosen[0].device)
            halves = [_fitted(chosen[half::2], start) for half in (0, 1)]
            losses = [fmean(_loss(one, constant).item() for constant in halves) for one in chosen]
            floors = [_loss(one, _fitted([one], start.expand(one.shape))).item() for one in chosen]
            first = fmean(_loss(one, start).item() for one in chosen)
    if reason:
        raise ReplayError(reason)
    room = fmean(losses) - fmean(floors)
    # A likelihood has no floor to measure from, and a constant that is all but perfect leaves nothing to learn.
    if not (fmean(floors) > -_IMPRECISION * room and _IMPRECISION * (first - fmean(floors)) < room < math.inf):
        raise ReplayError(NO_DISTANCE)
    others = [max(floor, 0.0) for floor in floors]
    return Baseline(losses, others, bool(chosen[-1].tail.gaps), max(len(chosen) // 3, 1))


def _has_no_targets(output: Output) -> str:
    """Targets are classes, or one tensor of numbers. Numbers beside other data may be a policy's rewards."""
    tail = output.tail
    data = [one for seen, one in tail.constants.items() if seen not in tail.gaps and seen not in tail.weights]
    varied = [one for one in data if one.numel() and (one != one.flatten()[0]).any()]
    if not varied:
        return "Its loss does not compare a prediction with given targets."
    of_examples = [one for one in varied if one.numel() != math.prod(output.constant_shape)]  # not classes' weights
    if len(of_examples) > 1 and any(one.is_floating_point() and takes_many_values(one) for one in of_examples):
        return "Its targets cannot be told from its other data."
    return ""


def _loss(output: Output, value: Tensor) -> Tensor:
    given = {output.tensor: value.to(output.dtype).expand(output.shape).clone()}
    return computed(output.tail, output.tail.calls, given)[output.loss].sum()


def _fitted(outputs: Sequence[Output], start: Tensor) -> Tensor:
    def loss_of(values: list[Tensor]) -> Tensor:
        return torch.stack([_loss(one, values[0]) for one in outputs]).sum()

    return minimum_of(loss_of, [start], [_START])[0]
