"""Check that weight decay is not why a run fails. Beside weights that it has shrunk, any rate would look too high."""

from collections.abc import Iterator

from gradviz.data.finding import DIVERGENCE, LEARNS
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, amber
from gradviz.diagnosis.graph.main_path import main_path_of
from gradviz.diagnosis.graph.outcome import Outcome
from gradviz.diagnosis.graph.training import Training, way_between
from gradviz.diagnosis.rule import a_loss, needs_steps, rule
from gradviz.diagnosis.rules.learning.divergence import ends_out_of_range, is_aftermath
from gradviz.diagnosis.rules.learning.learns import a_judged_loss, explanation, failures
from gradviz.tracing.record.entries import CallStack, Optimizer
from gradviz.tracing.record.training import Sizes


@rule(DIVERGENCE, "", rank=135, kinds=["exploding"], needs=[a_loss, needs_steps(1)])
def decay_does_not_overshoot(training: Training) -> Iterator[Cause]:
    """A step multiplies each weight by 1 - rate * decay. The larger of the two is blamed."""
    for line in filter(ends_out_of_range, training.run.lines.values()):
        optimizer = training.stepper_of(line)
        factor = 1 - optimizer.given_rate * optimizer.weight_decay if optimizer else 1
        if optimizer and factor < -1 and optimizer.weight_decay > optimizer.given_rate:
            why = f"With a decay of {optimizer.weight_decay:g}, each step multiplies the weights by {factor:.3g}."
            cause = _too_strong(optimizer, why).replacing(kind="exploding", subject="the loss", symptom="diverges")
            yield cause.replacing(likely=True, yields=True, step=1)


@rule(LEARNS, "", rank=176, kinds=["bad-rate"], needs=[a_judged_loss])
def decay_leaves_the_weights(training: Training) -> Iterator[Cause]:
    """With nothing to learn, a usual decay takes the weights to 0 too."""
    for outcome in failures(training):
        optimizer = training.stepper_of(outcome.line)
        if not (optimizer and optimizer.weight_decay) or _starts_faint(outcome, training):
            continue
        matrices = (one for one in optimizer.tensors if len(training.run.of(one).shape) > 1)
        steps = training.together(matrices)
        sizes = [one.weight for one in steps.values()]
        if len(sizes) < limits.SOME_STEPS or not sizes[-1] < limits.DECAYED * sizes[0] or max(sizes) > 1.1 * sizes[0]:
            continue
        why = f"With a decay of {optimizer.weight_decay:g}, the weights shrank from a norm of {sizes[0]:.3g} "
        cause = _too_strong(optimizer, f"{why}to {sizes[-1]:.2g}.")
        if optimizer.weight_decay >= limits.STRONG_DECAY and _heads_for_zero(steps):
            yield explanation(outcome, cause)
        elif sizes[-1] < limits.WIPED_OUT * sizes[0]:
            text = f"{outcome.seen()} {cause.why} They do that if there is nothing to learn, too. Try a decay of 0. "
            text += "If that is no better, check that each label belongs to its input."
            yield amber("bad-rate", cause.stack, "does not learn, and its weights shrink to 0", text, yields=True)


def _starts_faint(outcome: Outcome, training: Training) -> bool:
    """Any decay outweighs a gradient that vanishes through the layers."""
    firsts = (main_path_of(graphs[0]) for line, graphs in training.passes if line is outcome.line.whole)
    return any(path and path.factor <= limits.SHRUNK_AND_STALLED for path in firsts)


def _heads_for_zero(steps: dict[int, Sizes]) -> bool:
    """Whether the first steps, until half of the weights' size is gone, do little else than shrink them."""
    first = min(steps)
    ends = (at for at, one in steps.items() if at >= first + limits.SOME_STEPS or one.weight < steps[first].weight / 2)
    last = next(ends, max(steps))
    return steps[first].weight - steps[last].weight > limits.TOWARDS_ZERO * way_between(steps, first, last)


def _too_strong(optimizer: Optimizer, why: str) -> Cause:
    fix = "train with `weight_decay=0`. Once that learns, try a decay of 1e-4, or of 0.01 with AdamW."
    stack = optimizer.made or optimizer.stepped or CallStack()
    return Cause("bad-rate", stack, "the weight decay is too strong", why, fix, explains=_follows)


def _follows(cause: Cause) -> bool:
    return is_aftermath(cause) or cause.kind in ("exploding", "vanishing")
