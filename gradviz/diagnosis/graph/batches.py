"""Read the batches and the uses that were glimpsed, as plain arrays."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy

from gradviz.diagnosis import limits
from gradviz.diagnosis.graph.names import Names
from gradviz.probes.supervision import on_host
from gradviz.tracing.record.entries import SeenTensor
from gradviz.tracing.record.glimpses import Activation, Batch, Comparison, Evaluation, Input, Use
from gradviz.tracing.record.run import Run

#: An array of NumPy's.
Array = Any


class Labels(NamedTuple):
    """The classes that count for a comparison, and the model's answer for each."""

    given: Array
    answers: Array

    @property
    def share_right(self) -> float:
        return float((self.given == self.answers).mean())


class DeadUnits(NamedTuple):
    weight: SeenTensor
    activation: Activation
    share: float

    def described(self, names: Names) -> str:
        layer = names.given(self.weight).removesuffix(".weight") or "a layer"
        state = "saturated" if self.activation.function in ("tanh", "sigmoid") else "dead"
        return f"{self.share:.0%} of the {self.activation.function} units after {layer} are {state} for a whole batch"


def heads_of(batches: Sequence[Batch]) -> list[list[tuple[Batch, Comparison]]]:
    """The comparisons of each place in the code, in the order of the steps."""
    heads: dict[object, list[tuple[Batch, Comparison]]] = {}
    for batch in batches:
        for one in batch.comparisons:
            heads.setdefault(one.stack, []).append((batch, one))
    return list(heads.values())


def labels_of(comparison: Comparison) -> Labels | None:
    """None unless each target is one class, or one yes or no for each example."""
    if comparison.answers is None or (comparison.axis is not None and comparison.shape[comparison.axis] == 1):
        return None
    target, answers = on_host(comparison.target), on_host(comparison.answers)
    if comparison.axis is not None and target.dtype.kind == "f":
        target = target.argmax(comparison.axis)
    if target.size != answers.size or (target != numpy.round(target.astype(float))).any():
        return None
    target, answers = target.ravel().astype(int), answers.ravel().astype(int)
    counts = (target >= 0) & (target != comparison.ignored)
    return Labels(target[counts], answers[counts])


def pooled(comparisons: Sequence[Comparison]) -> Labels | None:
    found = [labels for one in comparisons if (labels := labels_of(one))]
    if not found or len(found) < len(comparisons):
        return None
    return Labels(*map(numpy.concatenate, zip(*found, strict=True)))


def right_in_training(run: Run) -> float:
    """The share of right answers in its latest batches."""
    labels = pooled([one for batch in run.glimpsed.batches[-2:] for one in batch.comparisons])
    return labels.share_right if labels and len(labels.given) else 0.0


def numbers_of(given: Input) -> Array:
    numbers = on_host(given.scattered_rows).astype(float)
    return numbers[numpy.isfinite(numbers)]


def commonest(classes: Array) -> tuple[int, float]:
    """The class, and its share."""
    values, counts = numpy.unique(classes, return_counts=True)
    return int(values[counts.argmax()]), float(counts.max() / counts.sum())


def uses_of(run: Run, *, in_any_cell: bool = False) -> list[Use]:
    """In the order of their latest calls. A model that went on to train in another run is that run's.

    In a notebook, only the latest cell that used the model counts, since it may be an earlier one, mended.
    """
    own = (use for use in run.glimpsed.uses.values() if use.first_weight.run in (0, run.number))
    uses = sorted((use for use in own if not use.with_grad or _gives_answers(use, run)), key=lambda use: use.order)
    return [use for use in uses if in_any_cell or use.cell == uses[-1].cell]


def last_uses(run: Run, *, in_any_cell: bool = False) -> Iterator[Use]:
    """Those that no training followed."""
    return (use for use in uses_of(run, in_any_cell=in_any_cell) if use.at_pass == run.pass_count)


def last_evaluations(run: Run, *, in_any_cell: bool = False) -> Iterator[tuple[Use, Evaluation]]:
    return ((use, one) for use in last_uses(run, in_any_cell=in_any_cell) for one in use.evaluations)


def dead_layer(batch: Batch) -> DeadUnits | None:
    """The worst of those that are mostly dead. The last layer is left out, since it is meant to saturate."""
    hidden = [each for each in list(batch.activations.items())[:-1] if each[1].examples >= limits.MANY_EXAMPLES]
    layers = [DeadUnits(weight, one, one.dead_share) for weight, one in hidden if one.dead_share is not None]
    return max((one for one in layers if one.share >= limits.MOSTLY_DEAD), key=lambda layer: layer.share, default=None)


def _gives_answers(use: Use, run: Run) -> bool:
    """With gradients on, a backward may yet follow. In a notebook it may even follow a loss that was printed."""
    return any(
        (one.was_decided and not (one.comparison and one.comparison.is_a_loss))
        or (one.was_reported and not run.record.of_cells)
        for one in use.evaluations
    )
