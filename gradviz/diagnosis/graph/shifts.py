"""Hold the inputs that a model is used on beside those that it was trained on, and tell how it fares there."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy

from gradviz.diagnosis import limits
from gradviz.diagnosis.graph.batches import Array, commonest, last_uses, numbers_of, pooled, right_in_training
from gradviz.diagnosis.graph.training import Training
from gradviz.probes.supervision import on_host
from gradviz.tracing.record.glimpses import Input, Use

_QUANTILES = numpy.linspace(0.01, 0.99, 50)


@dataclass
class Shift:
    """The inputs that one use gave to a layer, beside those that training did."""

    use: Use
    given: list[Input]
    trained: list[Input]

    def __post_init__(self) -> None:
        self.batches = [numbers for numbers in map(numbers_of, self.trained) if numbers.size]
        self.numbers, self.usual = (
            numpy.concatenate(list(map(numbers_of, each))) for each in (self.given, self.trained)
        )

    @cached_property
    def is_far(self) -> bool:
        """One blank input is a way to ask for a shape, and many are a fault."""
        spread = self.numbers.std()
        is_shrunk = spread * limits.RESCALED < self.usual.std() and (spread > 0 or self.use.calls >= limits.REPEATS)
        return bool(is_shrunk or self._distance(self.numbers) >= limits.SHIFTED_FAR)

    @cached_property
    def is_shifted(self) -> bool:
        if sum(one.shape[0] for one in self.given) < limits.MANY_EXAMPLES:
            return self.numbers.size >= limits.MANY_FEATURES and self.is_far
        return self._distance(self.numbers) >= max(limits.SHIFTED, 1.5 * max(map(self._distance, self.batches)))

    @property
    def is_resized(self) -> bool:
        sizes = {one.shape[2:] for one in self.trained}
        return len(sizes) == 1 and len(self.given[0].shape) == 4 and self.given[0].shape[2:] not in sizes

    @cached_property
    def is_rearranged(self) -> bool:
        """Whether each feature's mean has moved, as when channels are swapped."""
        if len({one.shape[1:] for one in (*self.given, *self.trained)}) > 1:
            return False
        batches = [on_host(one.scattered_rows) for one in self.trained]
        given = numpy.concatenate([on_host(one.scattered_rows) for one in self.given])
        usual = numpy.concatenate(batches)
        if min(len(given), len(usual)) < 2 * limits.MANY_EXAMPLES:
            return False
        mean, variance = usual.mean(0, float), usual.var(0, float).mean()
        gap, *own = (((rows.mean(0, float) - mean) ** 2).mean() for rows in (given, *batches))
        # Batches may differ by more than their size explains, as when each is from one source.
        among_batches = max(numpy.mean(own) - variance * len(batches) / len(usual), 0)
        return bool(gap > (limits.SHIFTED**2 + 1 / len(given) + 1 / len(usual)) * variance + 3 * among_batches)

    @property
    def is_alike(self) -> bool:
        return not (self.is_shifted or self.is_resized or self.is_rearranged)

    @property
    def begins_alike(self) -> bool:
        """Whether the same place is given the usual data first, and then other data to compare it with."""
        first = Shift(self.use, self.given[:1], self.trained)
        return self.is_shifted and self.given[0].shape[0] >= limits.MANY_EXAMPLES and not first.is_shifted

    def described(self) -> str:
        if self.is_resized and not self.is_shifted:
            return f"Here they have the size {self.given[0].shape[2:]}, and in training {self.trained[0].shape[2:]}."
        if not self.is_shifted:
            return "They have the usual range, but not feature by feature, as when channels or columns are swapped."
        return (
            f"Here they have the mean {self.numbers.mean():.3g} and the deviation {self.numbers.std():.3g}. In "
            f"training those were {self.usual.mean():.3g} and {self.usual.std():.3g}."
        )

    @cached_property
    def _usual_quantiles(self) -> Array:
        return numpy.quantile(self.usual, _QUANTILES)

    def _distance(self, numbers: Array) -> float:
        gaps = numpy.quantile(numbers, _QUANTILES) - self._usual_quantiles
        return float(numpy.abs(gaps).mean() / self.usual.std())


def shifts_of(training: Training, *, floats: bool = True) -> Iterator[Shift]:
    run = training.run
    trained = [one for batch in run.glimpsed.batches for one in batch.inputs if one.rows.is_floating_point() == floats]
    for use in last_uses(run, in_any_cell=True):
        given = [one.input for one in use.evaluations if one.was_read and one.input]
        given = [one for one in given if one.rows.is_floating_point() == floats]
        own = [one for one in trained if given and one.weight is use.twins.get(given[0].weight, given[0].weight)]
        if own and (shift := Shift(use, given, own)).numbers.size and shift.usual.size and shift.usual.std():
            yield shift


def is_useless_in(use: Use, training: Training) -> bool:
    right = right_answers(use)
    if right is not None and right < limits.HARDLY_BEATS * right_in_training(training.run):
        return True
    errors = [
        on_host(one.comparison.errors)
        for one in use.evaluations
        if one.comparison and one.comparison.errors is not None
    ]
    return gives_one_answer(use, training) or (bool(errors) and all(own > constant > 0 for own, constant in errors))


def right_answers(use: Use) -> float | None:
    labels = pooled([one.comparison for one in use.evaluations if one.comparison])
    is_known = labels is not None and len(labels.given) >= limits.MANY_EXAMPLES
    return labels.share_right if labels and is_known else None


def gives_one_answer(use: Use, training: Training) -> bool:
    taught = pooled(training.run.glimpsed.batches[-1].comparisons)
    answers = [answer for one in use.evaluations if one.answers is not None for answer in on_host(one.answers)]
    if len(answers) < limits.MANY_EXAMPLES or not taught or not len(taught.answers):
        return False
    return commonest(answers)[1] == 1 and commonest(taught.answers)[1] < limits.COMMON_CLASS


def has_other_inputs(use: Use, training: Training) -> bool:
    return any(shift.use is use and not shift.is_alike for shift in shifts_of(training))
