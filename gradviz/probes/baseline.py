"""The loss of the best constant prediction: the user's own loss, made again with a constant for each prediction."""

import contextlib
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from gradviz.probes.constants import (
    Constants,
    Head,
    any_predictions,
    by_halves,
    filled,
    heads_in,
    is_one,
    is_soft,
    key_of,
    loss_with,
    perfect_predictions,
    results_at,
    spread_of,
    wanted_output_varies,
    widened,
    without_its_minus,
)
from gradviz.probes.minimum import minimum_of
from gradviz.probes.refined_constants import fitted
from gradviz.probes.replay import ReplayError, Values, apart
from gradviz.tracing import catalog
from gradviz.tracing.glimpses.comparisons import DIFFERENCES
from gradviz.tracing.record.glimpses import Batch, Comparison

#: Batches are replayed, latest first, until their predictions have this many numbers.
_MOST_NUMBERS = 2**25
NO_DISTANCE = "Its loss is no distance from its targets."


class SoftTargets(NamedTuple):
    """Most of their loss is their own entropy. What is left is so small that only the same batch can be compared."""

    entropy: float
    #: On the latest batches, the model's loss above that entropy as a share of the constant's.
    share: float


class Baseline(NamedTuple):
    """For each batch that was replayed, in order: its loss with constants, and the part that other terms make up."""

    losses: list[float]
    others: list[float]
    #: Whether any of those is trained too.
    has_penalties: bool
    #: How many of the batches tell how the run ends.
    late: int
    soft: SoftTargets | None = None

    @property
    def gains(self) -> list[float]:
        """What there is to gain over a constant, in each batch."""
        return [loss - others for loss, others in zip(self.losses, self.others, strict=True)]


class ReversedLossError(ReplayError):
    """A loss on classes is lower for a constant than for a perfect prediction."""

    def __init__(self, constant: float) -> None:
        super().__init__(NO_DISTANCE)
        self.constant = constant


def baseline_of(batches: Sequence[Batch]) -> Baseline:
    """Raises a ReplayError with the reason if there is none. `x + net(x)` has to beat both `x + c` and `c`."""
    found, comparisons = _baseline_of(batches), batches[-1].comparisons
    if any(one.adjustments for one in comparisons) and not any(map(_may_hold_its_target, comparisons)):
        with contextlib.suppress(ReplayError):
            found = min(found, _baseline_of(list(map(_unadjusted, batches))), key=lambda one: sum(one.losses))
    return found


def _may_hold_its_target(one: Comparison) -> bool:
    """In `prediction - a - b`, either may be the target."""
    calls = [*(each.func for each in one.adjustments), one.call.func if one.call else None]
    *before, last = (catalog.name_of(func) in DIFFERENCES for func in calls)
    return last and any(before)


def _unadjusted(batch: Batch) -> Batch:
    return replace(batch, comparisons=[replace(one, adjustments=()) for one in batch.comparisons])


def _baseline_of(batches: Sequence[Batch]) -> Baseline:
    """A constant is fitted to half of the batches, and each batch is tried with its own half's and the other's, since
    the one flatters as much as the other wrongs it.
    """
    chosen = _within_budget([batch for batch in batches if batch.loss])
    if not chosen or not batches[-1].loss:
        raise ReplayError(batches[-1].reason if batches else "No forward pass was seen whole.")
    with apart(*(batch.tail for batch in chosen)), torch.no_grad():
        # A run may survive a batch with a NaN target, or with no label that counts.
        chosen = [batch for batch in chosen if _has_a_loss(batch)] or chosen
        heads = heads_in(chosen)
        reason = _has_none(chosen[0]) or _has_none(chosen[-1])
        reason = reason or ("" if any(map(_varies, heads.values())) else "Its targets are one fixed value.")
        if not reason:
            tries, others = _losses_by_formulas(chosen, heads), list(map(_other_terms, chosen))
    if reason:
        raise ReplayError(reason)
    losses, last = min(tries, key=sum), chosen[-1]
    if sum(losses) < min(sum(others), 0) and not any(_of_numbers(last)):
        raise ReversedLossError(max(map(statistics.fmean, tries)))
    if not _is_plain(last):
        with apart(*(batch.tail for batch in chosen)), torch.no_grad():
            losses = min(losses, _losses(chosen, fitted(chosen)), key=sum)
    if not 0 < sum(losses) - sum(others) < math.inf:
        raise ReplayError(NO_DISTANCE)
    late = sum(2 * batch.step >= last.step for batch in chosen)
    return Baseline(losses, others, bool(last.tail.gaps), late, _soft_targets(chosen, losses, others, late))


def _losses_by_formulas(batches: Sequence[Batch], heads: dict[object, Head]) -> list[list[float]]:
    is_squared = all(one.call and one.call.op.name == "mse_loss" for one in _of_numbers(batches[-1]))
    tries = [_losses(batches, by_halves(heads, by_median)) for by_median in (False, True)[: 2 - is_squared]]
    if all(one.form == "scores" and one.axis is not None for one in batches[-1].comparisons):
        tries.append([float(loss_with(batch, _even(batch))) for batch in batches])  # few batches may mislead
    return tries


def takes_many_values(tensor: Tensor) -> bool:
    """More than a mask or a few classes' weights do."""
    return len(tensor.unique()) > 4


def _within_budget(batches: list[Batch]) -> list[Batch]:
    chosen: list[Batch] = []
    size = 0
    for batch in reversed(batches):
        size += sum(math.prod(one.shape) for one in batch.comparisons)
        if size <= _MOST_NUMBERS or len(chosen) < 2:
            chosen.insert(0, batch)
    return chosen


def _has_a_loss(batch: Batch) -> bool:
    return not loss_with(batch, any_predictions(batch)).isnan().any()


def _of_numbers(batch: Batch) -> Iterator[Comparison]:
    return (one for one in batch.comparisons if one.form == "numbers")


def _has_none(batch: Batch) -> str:
    tail, own = batch.tail, {id(one.call) for one in batch.comparisons}
    after = {tensor for call in tail.calls if id(call) not in own for tensor in call.inputs} - tail.gaps - tail.weights
    factors = [one for seen, one in tail.constants.items() if seen in after and one.is_floating_point()]
    on_classes = any(one.form != "numbers" for one in batch.comparisons)
    for factor in (one for one in factors if one.numel() > 1):
        if (factor < 0).any() or (on_classes and takes_many_values(factor) and not _goes_by_class(factor, batch)):
            return "Its examples are weighted one by one, as by a policy's rewards."
    products = [without_its_minus(one.target) for one in batch.comparisons if one.call and one.call.op.name == "mul"]
    for target in products:
        beside = sum(other.float() for other in products if other.shape == target.shape)
        first_axis = 0 if target.dim() == 2 else 1  # a matrix may have its examples in columns
        totals = [beside, *(target.sum(axis) for axis in range(first_axis, target.dim()))]
        if not any(is_one(torch.as_tensor(total)) for total in totals):
            return "Its log-probabilities are weighted one by one, as by a policy's rewards."
    return ""


def _goes_by_class(factor: Tensor, batch: Batch) -> bool:
    """Whether it has one weight for each class, or for each example that of its class."""
    one = next(one for one in batch.comparisons if one.form != "numbers")
    if len(one.shape) < 2:
        return False
    axis = -1 if one.axis is None else one.axis
    labels = (widened(one.target).abs().argmax(axis) if one.target.shape == one.shape else one.target).flatten()
    if factor.numel() != len(labels):
        return factor.shape == (one.shape[axis],)
    pairs = set(zip(labels.tolist(), factor.flatten().tolist(), strict=True))
    return len(pairs) == len(labels.unique()) < 0.75 * len(labels)


def _varies(head: Head) -> bool:
    if all(one.form == "numbers" and one.adjustments for _, _, one in head):
        return any(not one.is_filled_in and wanted_output_varies(one) for _, _, one in head)
    first = head[0][2].target.flatten()[0]
    return any(not one.is_filled_in and bool((one.target != first).any()) for _, _, one in head)


def _is_plain(batch: Batch) -> bool:
    """Whether each prediction goes straight into one of torch's means or sums, whose best constant has a formula."""
    shared = len({one.prediction for one in batch.comparisons}) < len(batch.comparisons)
    return not shared and all(
        one.call
        and catalog.is_loss(one.call.op.name)
        and not (one.adjustments or batch.tail.shapes[one.call.outputs[0] or one.call.inputs[0]])
        and (one.call.arguments[1].get("weight") is None or one.axis is not None)
        for one in batch.comparisons
    )


def _losses(batches: Sequence[Batch], halves: Sequence[Constants]) -> list[float]:
    return [statistics.fmean(float(loss_with(batch, filled(batch, own))) for own in halves) for batch in batches]


def _even(batch: Batch) -> Values:
    classes = {
        key_of(one): torch.tensor(float(one.shape[one.axis or 0]), device=one.target.device)
        for one in batch.comparisons
    }
    return filled(batch, {key: -count.log() for key, count in classes.items()})


def _other_terms(batch: Batch) -> float:
    """What is left of the loss if every comparison comes out perfect: penalties, and constants that are added."""
    perfect = results_at(batch, float(any(one.form == "probabilities" for one in batch.comparisons)))
    left = float(loss_with(batch, any_predictions(batch) | perfect))
    if not batch.tail.gaps:
        # A term that reads the prediction itself, as a Dice loss does, falls with it.
        is_fixed = math.isfinite(left) and left == float(loss_with(batch, any_predictions(batch, 0.25) | perfect))
        left = left if is_fixed else 0.0
    if left > 0 and all(one.form == "numbers" for one in batch.comparisons) and not _is_plain(batch):
        return min(left, _lowest_loss(batch))  # in `prediction - y - 4`, to equal the target is not perfect
    return left


def _soft_targets(batches: Sequence[Batch], losses: list[float], others: list[float], late: int) -> SoftTargets | None:
    if not any(map(is_soft, batches[-1].comparisons)):
        return None
    with apart(*(batch.tail for batch in batches)), torch.no_grad():
        floors = [float(loss_with(batch, perfect_predictions(batch))) for batch in batches]
    entropy = statistics.fmean(floors) - statistics.fmean(others)
    own = sum(batch.own_loss for batch in batches[-late:]) - sum(floors[-late:])
    room = sum(losses[-late:]) - sum(floors[-late:])
    is_most = 0 < statistics.fmean(losses) - statistics.fmean(floors) < entropy
    return SoftTargets(entropy, own / room) if is_most and room > 0 and math.isfinite(own) else None


def _lowest_loss(batch: Batch) -> float:
    targets = perfect_predictions(batch)

    def loss_of(values: list[Tensor]) -> Tensor:
        return loss_with(batch, {seen: value.clone() for seen, value in zip(targets, values, strict=True)})

    return float(loss_of(minimum_of(loss_of, list(targets.values()), list(map(spread_of, targets.values())))))
