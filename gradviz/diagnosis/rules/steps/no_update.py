"""Check that steps move the weights: the rate is not zero, and the change is neither rounded away nor undone."""

import dataclasses
from collections.abc import Callable, Iterator
from statistics import median

from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, saying
from gradviz.diagnosis.graph.training import Training, has_converged
from gradviz.diagnosis.rule import needs_steps, rule
from gradviz.diagnosis.wording import and_more, count
from gradviz.tracing import catalog
from gradviz.tracing.record.entries import CallStack, Optimizer, SeenTensor
from gradviz.tracing.record.training import Sizes

_Steps = dict[int, Sizes]


@rule(
    "weights move", "The steps change the weights.", rank=140, kinds=["no-update"], needs=[needs_steps(limits.A_LOOP)]
)
def steps_move_weights(training: Training) -> Iterator[Cause]:
    tests: tuple[Callable[[Optimizer, _Steps, Training], Cause | None], ...] = (
        _rate_is_zero,
        _warm_up_stands_still,
        _rate_has_died,
        _steps_are_undone,
    )
    yield from _held_but_frozen(training)
    for optimizer in training.optimizers:
        tensors = [tensor for tensor in optimizer.tensors if tensor in training.sizes]
        own = {number for number, step in training.run.measured.points.items() if optimizer in step.rates}
        steps = {number: one for number, one in training.together(tensors).items() if one.grad and number in own}
        if len(steps) < limits.A_LOOP or training.run.first_non_finite:
            continue
        if cause := next(filter(None, (test(optimizer, steps, training) for test in tests)), None):
            yield from _about(tensors, cause)
        elif rounded := list(_rounded_away(tensors, optimizer, training)):
            yield from rounded
        elif cause := _steps_are_tiny(optimizer, steps) or _steps_do_nothing(optimizer, steps, training):
            yield from _about(tensors, cause)
        else:
            resting = [tensor for tensor in tensors if all(one.rate == 0 for one in training.sizes[tensor].values())]
            cause = _no_update(_sets_rate(optimizer), "its group's learning rate is 0", "", "")
            yield from _about(resting, cause.only("note", f"does not change, since {cause.what}. That looks intended."))


def _held_but_frozen(training: Training) -> Iterator[Cause]:
    """One that is frozen only for another model's turn has a gradient at its own step."""
    steps = list(training.run.measured.points.values())[-limits.A_LOOP :]
    learning = {tensor for step in steps for tensor, one in step.sizes.items() if one.grad is not None}
    held = {tensor: tensor.value for step in steps for tensor in step.sizes if tensor not in learning}
    frozen = [value for tensor, value in held.items() if value and not value.requires_grad and tensor.first_use]
    if frozen:
        name, freezer = f"{training.evidence.names.of(frozen[0])}{and_more(len(frozen))}", frozen[0].tensor.frozen_by
        yield saying(
            "aside", f"{name} is in an optimizer, but frozen, so it does not learn.", freezer.stack if freezer else None
        )


def _rate_is_zero(optimizer: Optimizer, steps: _Steps, training: Training) -> Cause | None:
    if any(one.rate != 0 or one.change for one in steps.values()):
        return None
    schedule, why = optimizer.schedule, f"No weight changed in {count(max(steps), 'step')}."
    if schedule is None:
        return _no_update(_sets_rate(optimizer), "the learning rate is 0", why, "give it a rate above 0.", certain=True)
    if _never_stepped(optimizer):
        why += f" {schedule.class_name} sets the rate for its step 0 when it is made, and was never stepped."
        fix = "call `scheduler.step()` after each optimizer.step()."
    else:
        fix = "print `scheduler.get_last_lr()` for a few steps, and correct the schedule."
    return _no_update(schedule.made, "the schedule keeps the learning rate at 0", why, fix)


def _warm_up_stands_still(optimizer: Optimizer, steps: _Steps, training: Training) -> Cause | None:
    schedule, rate = optimizer.schedule, steps[max(steps)].rate
    if not (schedule and rate and _never_stepped(optimizer)) or training.evidence.cut_short:
        return None
    if max(steps) < limits.A_WARM_UP or rate >= 0.01 * schedule.full_rate:
        return None
    why = (
        f"The rate stayed at {rate:.2g} for {count(max(steps), 'step')}, and is meant to reach {schedule.full_rate:g}."
    )
    fix = "call `scheduler.step()` after each optimizer.step()."
    return _no_update(schedule.made, "the warm-up is never stepped", why, fix, symptom="hardly changes")


def _rate_has_died(optimizer: Optimizer, steps: _Steps, training: Training) -> Cause | None:
    rates = {number: one.rate for number, one in steps.items() if one.rate is not None}
    top = max(rates.values(), default=0.0)
    alive = max((number for number, rate in rates.items() if rate > limits.DEAD_RATE * top), default=None)
    first, last = min(steps), max(steps)
    if alive is None or last - alive < max(limits.A_LOOP, limits.MUCH_OF_THE_RUN * (last - first + 1)):
        return None
    if any(has_converged(line) for line in training.run.lines.values() if optimizer in line.optimizers):
        return None
    began = min(number for number in rates if number > alive)
    why = f"The rate fell from {top:.2g} to {rates[began]:.2g} by step {began:,} of {training.run.step_count:,}, "
    why += f"and ended at {rates[last]:.2g}."
    fix = "fit the schedule to the run: one that counts epochs is stepped once an epoch, and not after every batch."
    if optimizer.schedule and 0 < (optimizer.schedule.position or 0) < last / 2:
        fix = "let the schedule lower the rate less often, or by less."
    fix += " One that waits for a plateau needs a `min_lr`, or an earlier stop."
    cause = _no_update(_sets_rate(optimizer), "the learning rate falls to nothing", why, fix, symptom="stops changing")
    shares = [one.share for one in training.outcomes if optimizer in one.line.optimizers]
    if shares and all(share < limits.NEARLY_DONE for share in shares):
        doubt = cause.only("doubt", f"stops changing. {why} To gain more, {fix}")
        return doubt.replacing(headline="The model learns, but its rate falls to nothing before the end")
    return dataclasses.replace(cause, step=began)


def _steps_are_undone(optimizer: Optimizer, steps: _Steps, training: Training) -> Cause | None:
    """Only small tensors are compared whole, so they speak for the rest."""
    weights = [weight for tensor in optimizer.tensors if (weight := training.weights.get(tensor))]
    undone = [weight for weight in weights if weight.undone >= max(limits.A_LOOP, weight.applied - 1)]
    written_at = {weight.written_at for weight in weights if weight.applied}
    if len(undone) < len(weights) / 2 or not undone or len(written_at) > 1 or undone[0].written_at is None:
        return None
    writes = (tensor.memory.last_write for tensor in optimizer.tensors)
    if any(write and write.op.name.rstrip("_") in catalog.CLAMPS for write in writes):
        return None  # it is held at a bound
    why = f"After {count(undone[0].undone, 'step')} in a row, the next pass found the weights just as they had been."
    fix = "load or initialise the weights once, before the loop."
    return _no_update(undone[0].written_at, "this line undoes every step", why, fix)


def _rounded_away(tensors: list[SeenTensor], optimizer: Optimizer, training: Training) -> Iterator[Cause]:
    shares = {
        tensor: [one.stuck for one in training.sizes[tensor].values() if one.grad and one.rate] for tensor in tensors
    }
    stuck = {
        tensor: median(own) for tensor, own in shares.items() if len(own) >= limits.A_LOOP and min(own) >= limits.STUCK
    }
    if not stuck or len(stuck) < limits.MANY_STUCK * len(tensors):
        return
    weights = training.weights
    dtype = next((weights[tensor].dtype for tensor in stuck if tensor in weights), "16 bits")
    why = (
        f"In a typical step, {median(stuck.values()):.0%} of the numbers with a gradient stayed as they were, in "
        f"{len(stuck):,} of {count(len(tensors), 'tensor')}. The change is too small for {dtype} to add to them."
    )
    fix = "keep the weights in float32, and use torch.autocast for speed."
    stack = optimizer.stepped or CallStack()
    yield from _about(list(stuck), _no_update(stack, f"{dtype} rounds its updates away", why, fix, symptom="is stuck"))


def _steps_are_tiny(optimizer: Optimizer, steps: _Steps) -> Cause | None:
    """A rising rate is a warm-up, and a tiny gradient at a usual rate is no fault of the optimizer's."""
    ratios, rates = [one.update_ratio for one in steps.values()], [one.rate or 0.0 for one in steps.values()]
    if (
        any(ratio is None or ratio > limits.TINY_STEP for ratio in ratios)
        or rates[-1] > rates[0]
        or not 0 < rates[0] <= limits.TINY_RATE
    ):
        return None
    largest = max(filter(None, ratios), default=0.0)
    why = f"At a rate of {rates[0]:.2g}, no step changed the weights by more than {largest:.1g} of their size."
    fix = "raise the learning rate until a step changes the weights by about a thousandth."
    return _no_update(_sets_rate(optimizer), "the learning rate is too small", why, fix, symptom="hardly changes")


def _steps_do_nothing(optimizer: Optimizer, steps: _Steps, training: Training) -> Cause | None:
    """A wrapper may let a few steps pass, to gather their gradients. A line search stays put at a minimum."""
    if optimizer.takes_a_closure:
        return None
    if any(one.change for one in steps.values()) or len(steps) < limits.A_WARM_UP or training.evidence.cut_short:
        return None
    if not all((one.rate or 0.0) * (one.grad or 0.0) > 10 * limits.TINY_STEP * one.weight for one in steps.values()):
        return None
    why = f"{count(len(steps), 'measured step')} found gradients and a learning rate, and left every weight as it was."
    fix = "see that the step gets as far as its update, and that it writes to the weight itself and not to a copy."
    return _no_update(optimizer.stepped or CallStack(), f"{optimizer.class_name}.step() does nothing", why, fix)


def _never_stepped(optimizer: Optimizer) -> bool:
    """A scheduler may have had its first step after the optimizer's last."""
    schedule = optimizer.schedule
    return schedule is not None and getattr(schedule.ref(), "last_epoch", schedule.position) == 0


def _sets_rate(optimizer: Optimizer) -> CallStack:
    return (optimizer.schedule.made if optimizer.schedule else optimizer.stepped) or CallStack()


def _no_update(
    stack: CallStack, what: str, why: str, fix: str, *, symptom: str = "does not change", certain: bool = False
) -> Cause:
    return Cause("no-update", stack, what, why, fix, symptom=symptom, likely=not certain)


def _about(tensors: list[SeenTensor], cause: Cause) -> Iterator[Cause]:
    return (dataclasses.replace(cause, wrt=tensor.value) for tensor in tensors if tensor.value)
