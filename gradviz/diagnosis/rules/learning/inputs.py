"""Check that the inputs can carry the task, and that those in use are like those in training."""

from collections.abc import Iterator

import numpy

from gradviz.data.finding import LEARNS, Kind
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, of_kinds, on_purpose
from gradviz.diagnosis.graph.batches import Array, commonest, labels_of, numbers_of
from gradviz.diagnosis.graph.outcome import Outcome
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import a_loss, needs_steps, rule
from gradviz.diagnosis.rules.learning.learns import a_judged_loss, explanation, failures
from gradviz.probes.constants import counted_targets
from gradviz.probes.supervision import on_host
from gradviz.tracing.record.glimpses import Batch, Comparison

_SYMPTOMS = of_kinds("zero-gradient", "vanishing")


def some_inputs(training: Training) -> str | None:
    reason = a_loss(training) or needs_steps(limits.SOME_STEPS)(training)
    return reason or (None if any(batch.inputs for batch in training.run.glimpsed.batches) else "No input was seen.")


def _rows(batch: Batch) -> Array | None:
    """All inputs of each example side by side."""
    own = [on_host(one.rows).astype(float) for one in batch.inputs if one.shape[0] == batch.inputs[0].shape[0]]
    return numpy.hstack([rows[: min(map(len, own))] for rows in own]) if own and len(own[0]) > 1 else None


@rule("inputs", "The examples of a batch differ.", rank=163, kinds=["bad-inputs"], needs=[some_inputs])
def inputs_differ(training: Training) -> Iterator[Cause]:
    for outcome in (one for one in training.outcomes if one.baseline and (one.failure or one.skipped)):
        rows = [_rows(batch) for batch in outcome.batches]
        if len(rows) >= limits.SOME_BATCHES and all(each is not None and (each == each[0]).all() for each in rows):
            why = f"In each of the {len(rows)} batches that were looked at, all examples have the same input."
            fix = "print one batch, and follow it back to where the examples are filled in."
            cause = Cause("bad-inputs", outcome.batches[-1].inputs[0].stack, "they are all the same", why, fix)
            yield cause.replacing(
                subject="the inputs", symptom="cannot carry the task", likely=True, explains=_SYMPTOMS
            )


@rule(LEARNS, "", rank=172, kinds=["bad-inputs"], needs=[a_judged_loss])
def equal_inputs_have_equal_labels(training: Training) -> Iterator[Cause]:
    for outcome in failures(training):
        shares = [_in_conflict(batch) for batch in outcome.batches]
        if shares and min(shares) >= limits.MOSTLY_ONE_CLASS:
            why = f"{numpy.mean(shares):.0%} of the examples have an exact twin with another label."
            fix = "check that the examples of each class are read from their own files or rows."
            stack = outcome.batches[-1].inputs[0].stack
            yield explanation(
                outcome, Cause("bad-inputs", stack, "the same input comes with different labels", why, fix)
            )


def _in_conflict(batch: Batch) -> float:
    rows, labels = _rows(batch), labels_of(batch.comparisons[0]) if batch.comparisons else None
    if (
        rows is None
        or labels is None
        or len(labels.given) != batch.inputs[0].shape[0]
        or rows.shape[1] < 2 * limits.A_BATCH
    ):
        return 0.0
    groups, given = numpy.unique(rows, axis=0, return_inverse=True)[1].ravel(), labels.given[: len(rows)]
    return float(numpy.mean([commonest(given[groups == group])[1] <= 0.5 for group in groups]))


@rule(LEARNS, "", rank=173, kinds=["bad-inputs", "bad-labels"], needs=[a_judged_loss])
def data_is_of_size_one(training: Training) -> Iterator[Cause]:
    for outcome in failures(training):
        if outcome.batches and (cause := _scale_of_inputs(outcome) or _scale_of_targets(outcome)):
            yield explanation(outcome, cause.replacing(explains=_follows_from_the_scale))


def _scale_of_inputs(outcome: Outcome) -> Cause | None:
    for given in (one for one in outcome.batches[-1].inputs[:1] if one.rows.is_floating_point()):
        numbers = numbers_of(given)
        size = _size_of(numbers)
        if size > limits.HUGE_INPUTS or 0 < size < limits.TINY_INPUTS:
            why = f"The inputs range from {numbers.min():.3g} to {numbers.max():.3g}, and layers start out for about 1."
            fix = "standardise each feature, as in `(x - x.mean(0)) / x.std(0)`, and do the same in use."
            fix += " Standardise the targets too." * any(_large_targets(outcome.batches[0]))
            return Cause("bad-inputs", given.stack, f"its inputs are too {'large' if size > 1 else 'small'}", why, fix)
    return None


def _scale_of_targets(outcome: Outcome) -> Cause | None:
    for one, targets in _large_targets(outcome.batches[0]):
        # Outputs that start out large are scaled up by the code.
        if one.predicted is not None and _size_of(targets) > 2 * _size_of(on_host(one.predicted).astype(float)):
            why = f"The targets range from {targets.min():.3g} to {targets.max():.3g}, and outputs start out near 0."
            fix = "train on `(y - y.mean()) / y.std()`, and scale the predictions back."
            return Cause("bad-labels", one.stack, "its targets are too large", why, fix)
    return None


def _large_targets(batch: Batch) -> Iterator[tuple[Comparison, Array]]:
    for one in (one for one in batch.comparisons if one.form == "numbers"):
        targets = on_host(counted_targets(batch, one)).astype(float)
        if _size_of(targets) > limits.HUGE_TARGETS:
            yield one, targets


def _size_of(numbers: Array) -> float:
    return float(numpy.sqrt(numpy.mean(numbers**2))) if numbers.size else 1.0


def _follows_from_the_scale(cause: Cause) -> bool:
    return cause.kind in ("zero-gradient", "vanishing") or (cause.kind == "exploding" and cause.op is None)


@rule("inputs", "", rank=168, kinds=["bad-inputs"], needs=[some_inputs])
def inputs_are_finite(training: Training) -> Iterator[Cause]:
    """Where the step that went bad was recorded, the rules for gradients name the line for certain."""
    for outcome in (one for one in failures(training) if one.failure == "not finite"):
        for batch in outcome.batches:
            given = [(one.rows, one.stack, "inputs") for one in batch.inputs[:1]]
            for tensor, stack, noun in (*given, *((one.target, one.stack, "targets") for one in batch.comparisons)):
                if 0 < (~numpy.isfinite(on_host(tensor))).mean() < 0.5:  # more than that is a spoilt model's doing
                    why = f"Some were at step {batch.step:,}, and one such step spoils the weights for good."
                    fix = "drop or fill the missing values before training: `torch.isfinite(x)` finds them."
                    kind: Kind = "bad-inputs" if noun == "inputs" else "bad-labels"
                    cause = Cause(kind, stack, f"its {noun} hold NaN or infinity", why, fix, explains=_is_a_guess)
                    yield explanation(outcome, cause)
                    return


def _is_a_guess(cause: Cause) -> bool:
    return cause.kind == "non-finite" and cause.likely


@rule("no leaks", "", rank=152, kinds=["leak"], needs=[some_inputs])
def no_column_holds_the_label(training: Training) -> Iterator[Cause]:
    """A number may well be predicted from itself, as in a first example. A class is not."""
    batches = [one for one in training.run.glimpsed.batches if one.comparisons and one.inputs]
    if not all(len(one.inputs[0].shape) == 2 and one.inputs[0].rows.is_floating_point() for one in batches):
        return  # no table
    pairs = [(on_host(one.inputs[0].rows), labels_of(one.comparisons[0])) for one in batches]
    own = [(rows, labels.given[: len(rows)]) for rows, labels in pairs if labels and len(labels.given) >= len(rows)]
    if len(own) < limits.SOME_BATCHES or len({rows.shape[1] for rows, _ in own}) > 1:
        return
    rows, given = map(numpy.concatenate, zip(*own, strict=True))
    classes, firsts, places = numpy.unique(given, return_index=True, return_inverse=True)
    if commonest(given)[1] > limits.AGREES or len(numpy.unique(rows, axis=0)) < limits.LABELS_PER_CLASS * len(classes):
        return
    # Each class has one value there, which no other has.
    for column in numpy.flatnonzero((rows == rows[firsts][places]).all(0)):
        if len(set(rows[firsts, column])) == len(classes) and rows.shape[1] == batches[0].inputs[0].shape[1]:
            why = f"In all {len(rows):,} examples that were looked at, it has one value for each class. So the score "
            why += "says nothing about examples whose label is not known."
            what, fix = f"column {column} of its inputs holds the label", "take that column out of the inputs."
            cause = Cause("leak", batches[-1].inputs[0].stack, what, why, fix, subject="the model", likely=True)
            yield on_purpose(cause.replacing(symptom="can see what it must predict"))
