"""For each prediction of a loss, the constant that a formula gives: the targets' mean, or the classes' shares."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from gradviz.probes.replay import ReplayError, Values, computed, gradient_from
from gradviz.tracing import catalog
from gradviz.tracing.record.entries import SeenTensor
from gradviz.tracing.record.glimpses import Batch, Comparison

#: With fewer examples in a batch that never changes, their mean is no constant but the answer.
_FEW_EXAMPLES = 4
_ROUNDING = 1e-5

#: The comparisons that one constant serves, each with the half that its batch is in.
Head = list[tuple[int, Batch, Comparison]]
#: By the key of each head.
Constants = dict[object, Tensor]


def key_of(one: Comparison) -> object:
    return one.stack, one.form, len(one.shape), None if one.axis is None else one.shape[one.axis]


def heads_in(batches: Sequence[Batch]) -> dict[object, Head]:
    heads: dict[object, Head] = {}
    for at, batch in enumerate(batches):
        for one in batch.comparisons:
            heads.setdefault(key_of(one), []).append((at % 2, batch, one))
    return heads


def by_halves(heads: dict[object, Head], by_median: bool) -> list[Constants]:
    return [
        {
            key: _constant([each for each in head if each[0] == half] or head, head, by_median)
            for key, head in heads.items()
        }
        for half in (0, 1)
    ]


def filled(batch: Batch, constants: Constants) -> Values:
    return {one.prediction: _adjusted(one, constants[key_of(one)]) for one in batch.comparisons if one.prediction}


def loss_with(batch: Batch, given: Values) -> Tensor:
    assert batch.loss is not None
    return computed(batch.tail, batch.tail.calls, given)[batch.loss]


def any_predictions(batch: Batch, value: float = 0.5) -> Values:
    return {
        one.prediction: torch.full(one.shape, value, device=one.target.device)
        for one in batch.comparisons
        if one.prediction
    }


def results_at(batch: Batch, value: float) -> Values:
    """Each comparison's result as if it were this value."""
    tail = batch.tail
    made = ((one, tensor) for one in batch.comparisons if one.call for tensor in one.call.outputs if tensor)
    return {tensor: torch.full(tail.shapes[tensor], value, device=one.target.device) for one, tensor in made}


def perfect_predictions(batch: Batch) -> Values:
    """Each example's own target as its prediction."""
    return {one.prediction: _perfect(batch, one) for one in batch.comparisons if one.prediction}


def is_soft(one: Comparison) -> bool:
    """Whether its targets are probabilities between 0 and 1, for which no prediction has a loss of 0."""
    if one.form == "numbers":
        return False
    sizes = one.target.abs() if one.target.is_floating_point() else None
    return bool(_smoothing(one) or (sizes is not None and ((sizes > 0) & (sizes < 1)).any()))


def wanted_of(one: Comparison) -> Tensor:
    """The model's own output that would meet the target. Of numbers, NaN where it is masked out.

    A clamp or another curve is left out of account, so with one it is only where a fit begins.
    """
    target = widened(one.target)
    if one.form != "numbers" or not one.adjustments:
        return target
    straight = replace(one, adjustments=tuple(each for each in one.adjustments if each.effect != "curve"))
    shift, with_one = (_adjusted(straight, target.new_full((), value)) for value in (0, 1))
    wanted = (target - shift) / (with_one - shift)
    return wanted.where(wanted.isfinite(), math.nan)


def wanted_output_varies(one: Comparison) -> bool:
    """By more than rounding, which is all that is left for `x + net(x)` to learn if its target is `x`."""
    wanted = wanted_of(one)
    usual = wanted.nanmedian(0).values if wanted.dim() and len(wanted) >= _FEW_EXAMPLES else wanted.nanmedian()
    errors = (_adjusted(one, usual.nan_to_num()) - one.target).where(~wanted.isnan(), 0).abs()
    return bool(errors.max() > _ROUNDING * widened(one.target).nan_to_num().abs().max())


def counted_targets(batch: Batch, one: Comparison) -> Tensor:
    """Without those that a mask leaves out, which may hold any filler."""
    assert batch.loss and one.prediction
    wrong = widened(one.target) * 0.9 + 0.37  # a right prediction has no slope either
    try:
        slope = gradient_from(batch.tail, batch.tail.calls, batch.loss, one.prediction, wrong)
    except ReplayError:
        return one.target
    return one.target[(slope != 0) & ~wanted_of(one).isnan()]


def widened(target: Tensor) -> Tensor:
    return target if target.dtype is torch.float64 else target.float()


def spread_of(numbers: Tensor) -> float:
    return float((numbers - numbers.nanmedian()).abs().nanmean().nan_to_num()) or 1.0


def is_one(total: Tensor) -> bool:
    """As a sum of probabilities is."""
    return bool(((total - 1).abs() < 0.02).all())


def without_its_minus(target: Tensor) -> Tensor:
    """In `-y * log(p)`, the minus goes to the targets."""
    return target if (target > 0).any() or not target.dtype.is_signed else -target


def _adjusted(one: Comparison, constant: Tensor) -> Tensor:
    """The prediction, if the model's own output is `constant`, which is laid out as the prediction is."""
    value = _laid_out_as_output(one, constant.expand(one.shape))
    if one.form == "probability" and any(catalog.name_of(each.func) == "sigmoid" for each in one.adjustments):
        value = value.logit(1e-6)
    for adjustment in one.adjustments:
        value = adjustment.of(value)
    return value


def _laid_out_as_output(one: Comparison, value: Tensor) -> Tensor:
    layouts = [each for each in one.adjustments if each.effect == "layout"]
    if not layouts:
        return value.clone()
    shape = layouts[0].given.shape
    places = torch.arange(math.prod(shape), device=value.device).view(shape)
    for layout in layouts:
        places = layout.of(places)
    return value.new_zeros(math.prod(shape)).index_put((places.flatten(),), value.flatten()).view(shape)


def _constant(half: Head, head: Head, by_median: bool) -> Tensor:
    first = half[0][2]
    if first.axis is not None:
        counts = torch.stack([_counts(batch, one, first.axis) for _, batch, one in half]).sum(0)
        may_miss_a_class = not (first.target.is_floating_point() and bool((first.target > 0).all()))
        shares = counts + may_miss_a_class * min(0.5, 0.02 * float(counts.sum()) / len(counts)) + 1e-9
        smoothing = _smoothing(first)
        shares = (1 - smoothing) * shares / shares.sum() + smoothing / len(shares)
        shares = shares.reshape([-1 if axis == first.axis else 1 for axis in range(len(first.shape))])
        return shares.log() if first.form == "scores" else shares
    kept = _constant_shape([one.target for _, _, one in head])
    rows = torch.cat([wanted_of(one).reshape(-1, *kept) for _, _, one in half])
    if first.form == "numbers":
        return (rows.nanmedian(0).values if by_median else rows.nanmean(0)).nan_to_num()
    return _standing_for(without_its_minus(rows).mean(0), half[0][1], first)


def _perfect(batch: Batch, one: Comparison) -> Tensor:
    if one.form == "numbers":
        return widened(one.target).nan_to_num()
    if one.axis is None:
        return _standing_for(without_its_minus(widened(one.target)), batch, one)
    classes, shares = one.shape[one.axis], one.target
    if not shares.is_floating_point():
        labels = shares.long().clamp(0, classes - 1).unsqueeze(one.axis)
        shares = torch.zeros(one.shape, device=shares.device).scatter_(one.axis, labels, 1.0)
    smoothed = (1 - _smoothing(one)) * widened(shares).movedim(one.axis, -1) + _smoothing(one) / classes
    weighted = torch.nn.functional.normalize(smoothed * _argument(batch, one, "weight"), 1, -1)
    return _standing_for(weighted.movedim(-1, one.axis), batch, one)


def _standing_for(probability: Tensor, batch: Batch, one: Comparison) -> Tensor:
    """The best prediction of this form, for a target that holds with this probability."""
    probability = probability.clamp(1e-6, 1 - 1e-6)
    if one.form == "logit":
        return probability.logit() + _argument(batch, one, "pos_weight").log()
    return probability.log() if one.form == "scores" else probability


def _smoothing(one: Comparison) -> float:
    return float(one.call.arguments[1].get("label_smoothing", 0.0)) if one.call else 0.0


def _constant_shape(targets: list[Tensor]) -> tuple[int, ...]:
    """That of one example's target, if all have the same."""
    first = targets[0]
    is_repeated = all(one.shape == first.shape and torch.equal(one, first) for one in targets[1:3])
    if not first.dim() or (is_repeated and len(first) < _FEW_EXAMPLES):
        return ()
    return tuple(first.shape[1:]) if all(one.shape[1:] == first.shape[1:] for one in targets) else ()


def _counts(batch: Batch, one: Comparison, axis: int) -> Tensor:
    """How much each class counts in this batch, with the loss's own weights and any mask or weights that follow it."""
    classes, target = one.shape[axis], one.target
    if target.is_floating_point():
        return target.movedim(axis, -1).reshape(-1, classes).float().sum(0) * _argument(batch, one, "weight")
    labels = target.flatten().long()
    counts = ((labels >= 0) & (labels < classes) & (labels != (-1 if one.ignored is None else one.ignored))).float()
    result = one.call.outputs[0] if one.call else None
    if result and math.prod(batch.tail.shapes[result]) == len(labels) > 1 and len(batch.comparisons) == 1:
        results = {tensor: value.requires_grad_() for tensor, value in results_at(batch, 0.5).items()}
        with torch.enable_grad():
            loss = loss_with(
                batch, any_predictions(batch) | {tensor: value.clone() for tensor, value in results.items()}
            )
            weights = counts * torch.autograd.grad(loss, results[result])[0].flatten().abs().nan_to_num()
        counts = weights * weights.count_nonzero() / weights.sum().clamp(min=1e-30)
    counts = counts.new_zeros(classes).index_add_(0, labels.clamp(0, classes - 1), counts)
    return counts * _argument(batch, one, "weight")


def _argument(batch: Batch, one: Comparison, name: str) -> Tensor:
    given = one.call.arguments[1].get(name) if one.call else None
    return batch.tail.constants[given].float() if isinstance(given, SeenTensor) else torch.tensor(1.0)
