"""Explain a run that fails by the size of its steps. Dead units, overflows and faint gradients then only follow."""

import math
from collections.abc import Iterator
from statistics import fmean, median

import numpy

from gradviz.data.finding import DIVERGENCE, LEARNS
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, amber
from gradviz.diagnosis.graph.batches import dead_layer
from gradviz.diagnosis.graph.outcome import Outcome
from gradviz.diagnosis.graph.training import Training, has_faded, has_stalled, is_a_sweep, way_between
from gradviz.diagnosis.rule import a_loss, needs_steps, rule
from gradviz.diagnosis.rules.learning.divergence import is_aftermath
from gradviz.diagnosis.rules.learning.learns import a_judged_loss, explanation, failures
from gradviz.diagnosis.wording import percent
from gradviz.probes.supervision import on_host
from gradviz.tracing.record.entries import CallStack
from gradviz.tracing.record.training import Sizes


@rule(LEARNS, "", rank=177, kinds=["bad-rate"], needs=[a_judged_loss])
def rate_is_not_too_high(training: Training) -> Iterator[Cause]:
    for outcome in failures(training):
        steps = training.layer_steps(outcome.line)
        if steps and not is_a_sweep(steps) and (sign := _too_high(outcome, steps, training)):
            cause = _lower_it(outcome, steps, training, sign)
            began = outcome.best[0] if outcome.failure == "climbed back" else _largest(steps)[0]
            dead = dead_layer(outcome.batches[-1]) if outcome.batches else None
            about = dead.weight.value if dead else None
            yield explanation(outcome, cause.replacing(step=began, wrt=about))


@rule(DIVERGENCE, "", rank=179, kinds=["bad-rate"], needs=[a_loss, needs_steps(limits.LONG_ENOUGH)])
def no_step_wrecks_the_model(training: Training) -> Iterator[Cause]:
    """A loss with no fair constant to beat can still be held to its own start."""
    for outcome in training.outcomes if len(training.outcomes) == 1 else ():
        steps, losses = training.layer_steps(outcome.line), list(outcome.losses.values())
        if outcome.failure or not steps or not has_stalled(outcome.line, outcome.start) or min(losses) <= 0:
            continue
        if outcome.perfect is not None and outcome.share < limits.HARDLY_BEATS:
            continue  # with soft targets it had not far to fall
        at, largest = _largest(steps)
        if largest < limits.WIPING or not _are_layers(training) or is_a_sweep(steps):
            continue
        why = f"The loss starts at {outcome.start:.3g}, and ends at {median(losses[-len(losses) // 3 :]):.3g}. "
        cause = _lower_it(outcome, steps, training, why + _size_of_step(at, largest))
        if _is_harmed(outcome, training):
            yield cause.replacing(subject="the model", symptom="does not learn", likely=True, yields=True, step=at)
        else:
            text = f"{cause.why} See whether a tenth of the rate ends lower."
            yield amber(
                "bad-rate", cause.stack, "takes very large steps, and its loss does not fall", text, yields=True
            )


def _is_harmed(outcome: Outcome, training: Training) -> bool:
    """RMSprop's first steps are that large in sound runs too, and an agent's loss need not fall."""
    has_stopped = any(one.by_step.gap > one.by_step.good > 0 for one in training.weights.values())
    return has_stopped or _dead_share(outcome) >= limits.MOSTLY_DEAD


def _lower_it(outcome: Outcome, steps: dict[int, Sizes], training: Training, why: str) -> Cause:
    rate, stack = max(one.rate or 0.0 for one in steps.values()), training.rate_set_at(outcome.line)
    fix = f"lower the learning rate{f' from {rate:.3g} to {rate / 10:.3g}' if rate else ' tenfold'}"
    fix += ", and again if that is not enough. Then build the model afresh, since these steps have harmed it."
    return Cause("bad-rate", stack, "the learning rate is too high", why, fix, explains=_follows_from_large_steps)


def _size_of_step(at: int, share: float) -> str:
    return f"Step {at:,} changes a layer's weights by {percent(share)} of their size, where up to 1% is usual."


@rule(LEARNS, "", rank=180, kinds=["bad-rate"], needs=[a_judged_loss])
def rate_is_not_too_low(training: Training) -> Iterator[Cause]:
    for outcome in failures(training):
        steps = training.layer_steps(outcome.line)
        if steps and outcome.failure in ("no better", "one answer") and (sign := _too_low(outcome, steps, training)):
            rate, optimizer = median(one.rate or 0.0 for one in steps.values()), training.stepper_of(outcome.line)
            highest = max(one.rate or 0.0 for one in steps.values())
            factor = 10 ** max(1, math.ceil(math.log10(1e-3 / max(_typical(steps), 1e-12))))
            change = f"from {highest:.3g} to {highest * factor:.3g}" if rate else f"{factor:,}-fold"
            fix = f"raise the learning rate {change}"
            cause = Cause("bad-rate", training.rate_set_at(outcome.line), "the learning rate is too low", sign, "")
            if optimizer and optimizer.schedule and rate < optimizer.schedule.full_rate / 10:
                cause = _held_down(cause, optimizer.schedule.made, optimizer.schedule.full_rate, rate)
            yield explanation(outcome, cause.replacing(fix=cause.fix or f"{fix}, and again if that is not enough."))


@rule(LEARNS, "", rank=183, kinds=["bad-rate"], needs=[a_judged_loss])
def steps_do_not_hold_it_back(training: Training) -> Iterator[Cause]:
    """A little better than a constant may be all that the data allows, so this is only a doubt."""
    for outcome in (one for one in training.outcomes if one.baseline and not (one.failure or one.skipped)):
        steps = training.layer_steps(outcome.line)
        if steps and outcome.share > limits.HARDLY_BEATS and _are_large(steps, training):
            text = f"{outcome.seen()} Its first steps change a layer's weights by {percent(_early(steps))} of their "
            text += "size, where up to 1% is usual. See whether a tenth of the rate ends lower."
            stack = training.rate_set_at(outcome.line)
            yield amber("bad-rate", stack, "learns little, with very large steps", text, yields=True)


def _typical(steps: dict[int, Sizes]) -> float:
    return median(one.update_ratio or 0.0 for one in steps.values())


def _early(steps: dict[int, Sizes]) -> float:
    """With the steps between the measured ones filled in, since the very first are the largest."""
    first = range(min(steps), min(steps) + 2 * limits.SOME_STEPS)
    return float(numpy.median(numpy.interp(first, list(steps), [one.update_ratio or 0.0 for one in steps.values()])))


def _are_large(steps: dict[int, Sizes], training: Training) -> bool:
    return _are_layers(training) and max(_typical(steps), _early(steps)) >= limits.LARGE_STEPS


def _are_layers(training: Training) -> bool:
    return any(math.prod(weight.shape) >= limits.A_LAYER for weight in training.weights.values())


def _largest(steps: dict[int, Sizes]) -> tuple[int, float]:
    return max(((at, one.update_ratio or 0.0) for at, one in steps.items()), key=lambda step: step[1])


def _too_high(outcome: Outcome, steps: dict[int, Sizes], training: Training) -> str:
    typical, (at, largest) = _typical(steps), _largest(steps)
    sizes = _size_of_step(at, largest)
    if largest < limits.SWINGING_STEPS or (outcome.penalty > limits.OUTWEIGHS and largest < limits.WILD):
        return ""
    if outcome.failure == "not finite":
        has_peaked = outcome.peak[1] >= limits.PEAK * abs(outcome.start)
        return sizes if has_peaked and largest >= limits.LARGE_STEPS else ""
    first, last = (dead_layer(outcome.batches[at]) if outcome.batches else None for at in (0, -1))
    # With nothing to learn, as from random labels, units die and outputs collapse at a sound rate too.
    is_violent = largest >= limits.WILD or outcome.peak[1] >= limits.WELL_ABOVE * outcome.start
    if last and not first and is_violent:
        return f"{sizes} Since then {last.described(training.evidence.names)}."
    if _rests_at_the_constant(outcome, training):
        return ""
    if largest >= limits.LARGE_STEPS and _has_collapsed(outcome):
        return f"{sizes} At first its output differed from example to example, and now it does not."
    swings = typical >= limits.SWINGING_STEPS and outcome.share >= limits.WELL_ABOVE
    if _may_have_got_harder(outcome, steps):
        return ""
    is_wild = outcome.failure in ("blown up", "climbed back") or _are_large(steps, training)
    is_wild |= largest >= limits.WILD and _are_layers(training) and not outcome.still_falls
    return sizes if is_wild or (swings and not outcome.still_falls and not _only_sets_out(outcome, training)) else ""


def _may_have_got_harder(outcome: Outcome, steps: dict[int, Sizes]) -> bool:
    """It climbs only part of the way, and with smaller steps than it learned with, as under a curriculum."""
    if not outcome.climbs_part_way:
        return False
    later = [one.update_ratio or 0.0 for at, one in steps.items() if at > outcome.best[0]]
    return max(later, default=0.0) < min(_early(steps), limits.LARGE_STEPS)


def _rests_at_the_constant(outcome: Outcome, training: Training) -> bool:
    """It has found a minimum with its units alive, so the model can do no better at any rate."""
    is_there = outcome.failure != "climbed back" and outcome.share < limits.WELL_ABOVE
    return is_there and has_faded(training.together(training.weights)) and _dead_share(outcome) < limits.MOSTLY_DEAD


def _dead_share(outcome: Outcome) -> float:
    layers = (one for batch in outcome.batches[-1:] for one in batch.activations.values())
    return max((one.dead_share or 0.0 for one in layers), default=0.0)


def _has_collapsed(outcome: Outcome) -> bool:
    """A sound model often learns the classes' frequencies first. Its outputs then differ little, but they do."""
    kept = (one.predicted for batch in outcome.batches for one in batch.comparisons[:1])
    rows = [on_host(each).astype(float) for each in kept if each is not None and len(each) > 1]
    variety = [float(numpy.linalg.norm(each - each.mean(0)) / (numpy.linalg.norm(each) or 1)) for each in rows]
    return len(variety) > 2 and max(variety[-2:]) < limits.ALIKE < variety[0] / 100


def _only_sets_out(outcome: Outcome, training: Training) -> bool:
    """Beside weights that start near 0, even slow steps are large. Those add up, where large ones undo each other."""
    steps = training.together(training.learners)
    sizes = list(steps.values())
    if len(sizes) < limits.SOME_STEPS or len(training.outcomes) > 1 or sizes[-1].weight < 2 * sizes[0].weight:
        return False
    first = outcome.between(0, 0.2).values()
    if not first or outcome.end > limits.WELL_ABOVE * fmean(first):
        return False
    return sizes[-1].weight - sizes[0].weight > limits.STRAIGHT * way_between(steps, min(steps), max(steps)) > 0


def _too_low(outcome: Outcome, steps: dict[int, Sizes], training: Training) -> str:
    typical = _typical(steps)
    sizes = f"A step changes a layer's weights by {percent(typical)} of their size"
    if fmean(one.update_ratio or 0.0 for one in steps.values()) * max(steps) < limits.SHORT_WAY:
        return f"{sizes}, so they are almost where they began."
    if typical < limits.SLOW_STEPS and outcome.share > limits.WELL_ABOVE:
        return f"{sizes}, which has not even been enough to reach the constant."
    if outcome.share > limits.WELL_ABOVE and _only_sets_out(outcome, training):
        return "The weights grow steadily from near 0, and have not come far enough to reach the constant."
    is_slow = typical < limits.SWINGING_STEPS and outcome.share * limits.BEATS_A_CONSTANT > 1 and outcome.still_falls
    has_settled = typical < limits.SETTLING * _early(steps)
    is_slow |= typical < limits.SLOW_STEPS and not has_settled and (outcome.still_falls or outcome.falls_after(0.25))
    return f"{sizes}, and the loss is still falling steadily." if is_slow else ""


def _held_down(cause: Cause, schedule: CallStack, full_rate: float, rate: float) -> Cause:
    why = f"{cause.why} The schedule holds the rate at about {rate:.2g}, far below its {full_rate:.3g}."
    return cause.replacing(stack=schedule, why=why, fix="fit the schedule's warm-up and length to the number of steps.")


def _follows_from_large_steps(cause: Cause) -> bool:
    return is_aftermath(cause) or cause.kind == "vanishing"
