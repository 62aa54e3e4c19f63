"""Check that the steps do not drive the loss, or the weights themselves, out of range."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator
from statistics import median

from gradviz.data.finding import DIVERGENCE
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause
from gradviz.diagnosis.graph.training import Training, is_a_sweep
from gradviz.diagnosis.rule import needs_passes, needs_steps, rule
from gradviz.diagnosis.rules.gradients.unrecorded import spoiled_meanwhile
from gradviz.diagnosis.rules.steps.by_hand import climb_on_purpose
from gradviz.tracing.record.entries import CallStack
from gradviz.tracing.record.training import BackwardLine, Sizes


@rule(
    DIVERGENCE,
    "The loss does not blow up.",
    rank=130,
    kinds=["exploding"],
    needs=[needs_passes(2), needs_steps(1)],
)
def loss_stays_in_range(training: Training) -> Iterator[Cause]:
    for line in training.run.lines.values():
        weights = {tensor: one for tensor, one in training.weights.items() if line in one.applied_from}
        steps = training.together(weights)
        points = line.losses.points
        losses = dict(itertools.takewhile(lambda point: math.isfinite(point[1]), points.items()))
        peak = max(losses, key=losses.__getitem__, default=0)
        if not losses or not steps or is_a_sweep({at: one for at, one in steps.items() if at <= peak}):
            continue
        spoiled = [number for number, one in steps.items() if not math.isfinite(one.grad or 0.0)]
        overflow = min([*(number for number in points if number not in losses), *spoiled], default=None)
        steps = {number: one for number, one in steps.items() if overflow is None or number < overflow}
        if not steps or not _diverges(list(losses.values()), list(steps.values()), overflows=overflow is not None):
            continue
        optimizer = training.stepper_of(line)
        if overflow is None and (any(one.maximizes for one in line.optimizers) or climb_on_purpose(weights, training)):
            continue
        cause = _divergence(training.rate_set_at(line), losses, steps, overflow, by_hand=optimizer is None)
        yield cause.replacing(explains=lambda other: is_aftermath(other) or other.kind == "vanishing")


@rule(DIVERGENCE, "No step makes a weight NaN or infinite.", rank=131, kinds=["non-finite"], needs=[needs_steps(1)])
def steps_stay_finite(training: Training) -> Iterator[Cause]:
    """A step can make a weight NaN or infinite from a finite gradient."""
    for number, step in training.run.measured.points.items():
        if not all(math.isfinite(one.grad or 0.0) and math.isfinite(one.weight) for one in step.sizes.values()):
            return
        spoiled = [tensor for tensor, one in step.sizes.items() if not math.isfinite(one.change)]
        if not spoiled:
            continue
        weight = training.weights.get(spoiled[0])
        optimizer = next((one for one in step.rates if spoiled[0] in one.tensors), None)
        stack = optimizer.stepped if optimizer else weight and weight.written_at
        why = f"Before step {number:,} the weights and their gradients were finite."
        fix = "check that the learning rate is finite, and that the update divides by nothing that can be 0."
        if optimizer and number == 1:
            fix = f"if an earlier run overflowed, make the optimizer again, since its state keeps the NaN. Else {fix}"
        if weight and weight.dtype == "float16":
            why += " In float16, small numbers such as Adam's eps of 1e-8 are 0, and the update divides by them."
            fix = "keep the weights in float32, and use torch.autocast for speed. Or train in bfloat16."
        cause = Cause("non-finite", stack or CallStack(), "the step makes it so", why, fix, step=number)
        cause = dataclasses.replace(cause, symptom="becomes NaN or infinite", explains=is_aftermath)
        yield from (dataclasses.replace(cause, wrt=tensor.value) for tensor in spoiled)
        return


@rule(DIVERGENCE, "The loss ends finite.", rank=132, kinds=["non-finite"], needs=[needs_steps(1)])
def loss_ends_finite(training: Training) -> Iterator[Cause]:
    """Under `watch()`, a run can go bad after its last recording."""
    for line, graphs in training.passes if training.run.resting else ():
        if line.is_lost and not training.run.first_non_finite and (cause := spoiled_meanwhile(graphs[-1])):
            yield dataclasses.replace(cause, subject="the loss", symptom="becomes NaN or infinite")


def is_aftermath(cause: Cause) -> bool:
    """Weights that are far out of range overflow, or leave every unit saturated."""
    return cause.kind == "non-finite" or (cause.kind == "zero-gradient" and cause.some_steps is not None)


def ends_out_of_range(line: BackwardLine) -> bool:
    losses = list(line.losses.points.values())
    return bool(losses) and not abs(losses[-1]) <= limits.RISEN * abs(losses[0])


def _diverges(losses: list[float], steps: list[Sizes], *, overflows: bool) -> bool:
    """A loss that starts near zero, or is signed, grows by any factor in sound runs, so the gradient has a say."""
    first, peak = _start_of(losses), max(losses)
    grads = [one.grad or 0.0 for one in steps]
    wildest = max((one.update_ratio or 0.0 for one in steps if math.isfinite(one.change)), default=0.0)
    steeper = max(grads) / grads[0] if grads[0] else 0.0
    if overflows:
        # Under watch() it can all happen between two measured steps, with only the losses to show for it.
        rising = len(losses) > 3 and all(0 < 2 * a < b for a, b in itertools.pairwise(losses[-4:]))
        if rising and peak >= limits.BLOWN_UP * first:
            return True
        return (
            peak >= limits.BEFORE_OVERFLOW * first and (steeper >= limits.STEEPER or wildest >= limits.WILD)
        ) or wildest >= limits.WRECKING
    tail = losses[-max(len(losses) // 3, 1) :]
    # The losses of small batches differ by any factor once a model has learned, even while it stands still.
    ends_at = median(tail) if wildest >= limits.WILD else min(tail) if wildest >= limits.NOTICEABLE else 0.0
    if peak >= limits.BLOWN_UP * first and steeper >= limits.STEEPER**2 and ends_at >= limits.RISEN * first:
        return True
    if min(losses) < 0 or len(losses) <= limits.STEADY_STEPS:
        return False
    rates, since_peak = [one.rate or 0.0 for one in steps], losses[losses.index(peak) :]
    stays_up = len(since_peak) > limits.STEADY_STEPS and median(since_peak) >= first
    leaves_harm = peak >= limits.BLOWN_UP * first and losses[-1] >= 2 * min(losses)
    if ((peak >= limits.BEFORE_OVERFLOW * first and stays_up) or leaves_harm) and max(rates) >= limits.STEEPER * rates[
        0
    ] > 0:
        return True  # it began late, with a higher rate
    if wildest >= limits.WILD and (
        median(tail) >= limits.RISEN * first or (peak >= limits.BLOWN_UP * first and min(tail) >= first / 4)
    ):
        return True
    latest = losses[-limits.STEADY_STEPS - 1 :]
    steady = all(after > limits.STEADY_GROWTH * before for before, after in itertools.pairwise(latest))
    return steady and losses[-1] >= 2 * limits.RISEN * first and steeper >= 2


def _start_of(losses: Iterable[float]) -> float:
    return abs(next(filter(None, losses), 0.0))


def _divergence(
    stack: CallStack, losses: dict[int, float], steps: dict[int, Sizes], overflow: int | None, *, by_hand: bool
) -> Cause:
    peak = max(losses, key=losses.__getitem__)
    low = min(abs(loss) for number, loss in losses.items() if number <= peak)
    began = max(number for number, loss in losses.items() if number <= peak and abs(loss) <= 2 * low)
    began = max((number for number in steps if number <= began), default=began) if began == peak else began
    why = f"The loss was {losses[began]:.3g} at step {began:,}"
    why += f", and {losses[peak]:.3g} at step {peak:,}." if peak > began else "."
    why += f" From step {overflow:,} on, the numbers overflow." if overflow else ""
    step = steps.get(began)
    if step and step.update_ratio and step.update_ratio >= 0.1:
        share = f"{step.update_ratio:.0%} of" if step.update_ratio < 2 else f"{step.update_ratio:.2g} times"
        why += f" Step {began:,} changed the weights by {share} their size."
    until = min((number for number in steps if number >= peak), default=peak)
    highest = max((one.rate or 0.0 for number, one in steps.items() if began <= number <= until), default=0.0)
    if (first := next(iter(steps.values())).rate) and highest > 2 * first:
        why += f" By then the rate was raised from {first:g} to {highest:g}."
    rate = f" from {highest:g}" if highest else ""
    fix = f"lower the learning rate{rate}, tenfold at a time, and bring inputs and targets to a size near 1."
    fix += " Check too that the update subtracts the gradient." if by_hand else ""
    return Cause(
        "exploding",
        stack,
        "the steps overshoot",
        why,
        fix,
        subject="the loss",
        symptom=f"diverges from step {began:,}",
        likely=overflow is None
        and not [*losses.values()][-1] >= limits.BLOWN_UP * max(_start_of(losses.values()), 1e-3),
        step=began,
    )
