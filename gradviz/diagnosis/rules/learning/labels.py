"""Check that the labels can teach the task: they count, they differ, and they come mixed."""

import math
from collections.abc import Iterator

import numpy

from gradviz.data.finding import LEARNS
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, amber, on_purpose
from gradviz.diagnosis.graph.batches import commonest, heads_of, labels_of, last_evaluations, pooled
from gradviz.diagnosis.graph.outcome import Outcome
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import a_loss, needs_steps, rule
from gradviz.diagnosis.rules.learning.learns import a_judged_loss, explanation, failures
from gradviz.diagnosis.wording import count
from gradviz.probes.supervision import on_host
from gradviz.tracing.record.entries import CallStack
from gradviz.tracing.record.glimpses import Comparison


def some_labels(training: Training) -> str | None:
    batches = training.run.glimpsed.batches
    if reason := a_loss(training) or needs_steps(limits.SOME_STEPS)(training):
        return reason
    if sum(bool(batch.comparisons) for batch in batches) >= limits.SOME_BATCHES:
        return None
    return (batches and batches[-1].reason) or "Too few batches were seen whole."


def bad_labels(stack: CallStack, what: str, why: str, fix: str) -> Cause:
    return Cause(
        "bad-labels", stack, what, why, fix, subject="the labels", symptom="cannot teach the task", likely=True
    )


@rule(
    "labels",
    "The labels count for the loss, differ, and come mixed.",
    rank=159,
    kinds=["bad-labels"],
    needs=[some_labels],
    explains=["zero-gradient", "non-finite", "no-update"],
)
def labels_can_teach(training: Training) -> Iterator[Cause]:
    heads = [[one for _, one in head] for head in heads_of(training.run.glimpsed.batches)]
    batches = len(training.run.glimpsed.batches)
    for head in (head for head in heads if limits.SOME_BATCHES <= len(head) <= batches):
        if cause := _all_ignored(head) or (_sorted(head) if len(training.outcomes) == 1 else None):
            yield cause
    if len(training.outcomes) == 1 and (cause := _one_value(heads, training.outcomes[0])):
        yield cause


@rule("labels", "", rank=169, kinds=["bad-labels"], needs=[some_labels])
def labels_are_probabilities(training: Training) -> Iterator[Cause]:
    for head in heads_of(training.run.glimpsed.batches[-3:]):
        first, targets = head[0][1], [on_host(one.target) for _, one in head]
        low, high = min(float(one.min()) for one in targets), max(float(one.max()) for one in targets)
        if first.form in ("logit", "probability") and (low < -0.01 or high > 1.01):
            why = f"They range from {low:.3g} to {high:.3g}, so the loss can fall below 0 without end."
            fix = "bring them to between 0 and 1: divide a mask by 255, or map -1 and 1 to 0 and 1."
            yield bad_labels(first.stack, "this loss takes targets from 0 to 1", why, fix).replacing(yields=True)


@rule("labels", "", rank=162, kinds=["bad-labels"], needs=[some_labels])
def labels_in_use_were_taught(training: Training) -> Iterator[Cause]:
    run = training.run
    heads = heads_of(run.glimpsed.batches)
    taught = pooled([one for _, one in heads[0]]) if len(heads) == 1 else None
    compared = [one.comparison for _, one in last_evaluations(run) if one.comparison]
    tested = pooled([one for one in compared if one.stack is compared[-1].stack])
    if not (taught and tested and len(tested.given) >= limits.MANY_EXAMPLES and len(taught.given)):
        return
    known, first = numpy.unique(taught.given), heads[0][0][1]
    classes = 2 if first.axis is None else first.shape[first.axis]
    unseen = ~numpy.isin(tested.given, [*known, *tested.answers, -1 if first.ignored is None else first.ignored]) & (
        tested.given < classes
    )
    if unseen.mean() >= limits.UNSEEN_CLASSES and len(taught.given) >= limits.LABELS_PER_CLASS * classes:
        listed = ", ".join(map(str, numpy.unique(tested.given[unseen])[:6]))
        why = f"{unseen.mean():.0%} of the labels here are of classes ({listed}) that "
        why += f"none of {count(len(taught.given), 'training label')} had, and that the model never answers."
        fix = "shuffle the data before splitting it, or split it by class, as `train_test_split(..., stratify=y)` does."
        cause = bad_labels(compared[-1].stack, "training never saw some of the classes", why, fix)
        yield on_purpose(
            cause.replacing(subject="the model", symptom="is tested on what it was not taught", step=run.step_count)
        )


@rule(LEARNS, "", rank=178, kinds=["bad-labels"], needs=[a_judged_loss])
def no_class_swamps(training: Training) -> Iterator[Cause]:
    """Far above the constant's loss, the model has not even learned which class is common."""
    for outcome in (one for one in failures(training) if one.failure == "one answer" and one.share < limits.WELL_ABOVE):
        head = [one for _, one in heads_of(outcome.batches)[0]]
        labels = pooled(head)
        if labels and (found := commonest(labels.given))[1] >= limits.SWAMPS:
            why = f"That answer is class {found[0]}, which has {found[1]:.0%} of the labels."
            fix = "give the loss `weight=len(y) / (classes * y.bincount())`"
            fix = fix if head[0].axis is not None else "give the loss `pos_weight=negatives / positives`"
            fix += ", or draw the rare classes more often. If that class is padding, pass it as ignore_index."
            stack = head[0].options_at or head[0].stack
            cause = explanation(outcome, Cause("bad-labels", stack, "one class swamps the others", why, fix))
            is_asked = any(one.answers is not None for _, one in last_evaluations(training.run))
            if is_asked or (outcome.share >= limits.BEATS_A_CONSTANT and not _ranks(head)):
                yield cause
            else:  # its scores may be all that is wanted, as for a ranking
                text = f"{cause.why} If its answers matter, and not only its scores, {fix}"
                yield amber("bad-labels", stack, "learns, but always favours one class", text, yields=True)


def _ranks(head: list[Comparison]) -> bool:
    """Whether a yes scores higher than a no, by more than chance. Beside a rare class, the loss hardly shows that."""
    scores, yeses = [], []
    for one in head[-limits.SOME_BATCHES :]:
        if one.predicted is not None and one.target.numel() == one.shape[0] and one.predicted.shape[1] <= 2:
            rows = on_host(one.predicted)
            scores += list(rows[:, 0] if one.axis is None else rows[:, -1] - rows[:, 0])
            yeses += list(on_host(one.target).ravel()[: len(rows)] == 1)
    return bool(scores and numpy.corrcoef(scores, yeses)[0, 1] * math.sqrt(len(scores)) > limits.BEYOND_CHANCE)


def _all_ignored(head: list[Comparison]) -> Cause | None:
    empty = sum(labels is not None and not len(labels.given) for labels in map(labels_of, head))
    if 2 * empty < len(head) or head[0].axis is None:
        return None
    why = f"In {empty} of the {len(head)} batches that were looked at, every label equals ignore_index."
    fix = "print the labels of one batch. Check that the mask of the prompt, or truncation, leaves some."
    return bad_labels(head[0].stack, "the loss ignores every label", why, fix)


def _sorted(head: list[Comparison]) -> Cause | None:
    batches = [labels.given for labels in map(labels_of, head) if labels and len(labels.given) >= limits.A_BATCH]
    pure = [given[0] for given in batches if (given == given[0]).all()]
    if len(batches) < limits.SOME_BATCHES or len(pure) < limits.MOSTLY_ONE_CLASS * len(batches):
        return None
    others = round(len(pure) * (1 - commonest(pure)[1]))
    if others < 2 or any(one.is_filled_in for one in head) or len(head[0].shape) > 2:
        return None
    why = f"{len(pure)} of the {len(batches)} batches that were looked at hold one class alone, so each step unlearns "
    why += "the classes before it."
    fix = "shuffle the training data, as with `DataLoader(..., shuffle=True)`."
    cause = bad_labels(head[0].stack, "the batches are sorted by class", why, fix)
    return on_purpose(cause.replacing(explains=lambda other: other.kind in ("zero-gradient", "vanishing")))


def _one_value(heads: list[list[Comparison]], outcome: Outcome) -> Cause | None:
    """One that the code fills in itself is meant, and so are numbers that are not drawn batch by batch."""
    head = heads[0]
    filled = [one.is_filled_in for one in head]
    if len(heads) > 1 or all(filled) or ((any(filled) or head[0].form == "numbers") and not _is_drawn(head)):
        return None
    labels = pooled(head)
    values = labels.given if labels else numpy.concatenate([on_host(one.target).ravel() for one in head])
    late = outcome.between(0.5, 1).values()
    if len(values) < limits.MANY_EXAMPLES or (values != values[0]).any() or not math.isfinite(outcome.start):
        return None
    if any(one.axis is not None and one.target.is_floating_point() and _rows_differ(one) for one in head):
        return None  # soft targets teach more than their favourite class
    if max(late, default=0) > limits.NO_SURPRISE * outcome.start and not _falls_smoothly(outcome):
        return None
    why = f"All {len(values):,} that were looked at are {values[0]:g}, so the model learns only that answer."
    fix = "print the labels' counts, and check how they are made, filtered and numbered."
    ignored, stack = head[0].ignored, head[0].stack
    if ignored is not None and ignored >= 0 and any((one.target == ignored).any() for one in head):
        why += f" The labels {ignored} are left out, since that is the ignore_index."
        fix, stack = (
            "give padding a label that is no class, such as -100, and ignore that.",
            head[0].options_at or stack,
        )
    return on_purpose(bad_labels(stack, "they are all the same", why, fix))


def _rows_differ(one: Comparison) -> bool:
    rows = numpy.moveaxis(on_host(one.target), one.axis or 0, 0).reshape(one.shape[one.axis or 0], -1)
    return not numpy.allclose(rows, rows[:, :1])


def _is_drawn(head: list[Comparison]) -> bool:
    return len({one.source for one in head}) > 1


def _falls_smoothly(outcome: Outcome) -> bool:
    return max(outcome.between(0.5, 1).values()) <= min(outcome.between(0, 0.25).values(), default=0)
