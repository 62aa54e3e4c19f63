"""Check that gradients are applied: each weight is stepped, and no pass is thrown away."""

import dataclasses
import math
from collections.abc import Iterator

from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, explaining_idle, saying
from gradviz.diagnosis.graph.evidence import as_computed_with
from gradviz.diagnosis.graph.routes import is_from_a_gradient
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import needs_passes, rule
from gradviz.diagnosis.wording import passes_of
from gradviz.tracing import catalog
from gradviz.tracing.record.entries import CallStack, Op, Optimizer, SeenTensor
from gradviz.tracing.record.training import BackwardLine, Weight
from gradviz.tracing.state import State

_SYMPTOM = "is never updated"
_ORDER = "keep this order: zero_grad(), backward(), step()."


@rule(
    "steps taken",
    "A step applies each weight's gradient.",
    rank=60,
    kinds=["no-step"],
    needs=[needs_passes(limits.A_LOOP)],
)
def every_weight_is_stepped(training: Training) -> Iterator[Cause]:
    yield from _never_updated(training)
    waiting = _never_applied(training)
    rebinding = _update_that_is_dropped(waiting, training) if waiting else None
    if not waiting or (not rebinding and _gradients_are_the_result(training)):
        return
    holders = {tensor: optimizer for optimizer in training.optimizers for tensor in optimizer.tensors}
    for tensor, weight in waiting.items():
        optimizer = holders.get(tensor)
        if rebinding and tensor in rebinding:
            cause = _rebound(rebinding[tensor])
        elif optimizer and _rests_at_zero(tensor, optimizer, training):
            continue
        elif optimizer and not (optimizer.starved_by or (weight.in_eval_mode and training.run.step_count)):
            cause = _beside_idle_steps(_not_stepped(weight, optimizer), training)
        else:
            continue
        yield dataclasses.replace(cause, symptom=_SYMPTOM, wrt=tensor.value)


@rule(
    "steps taken", "No backward pass is thrown away.", rank=61, kinds=["no-step"], needs=[needs_passes(limits.A_LOOP)]
)
def no_pass_is_wasted(training: Training) -> Iterator[Cause]:
    if training.run.edits_gradients or any(optimizer.starved_by for optimizer in training.optimizers):
        return
    weights = training.weights.values()
    for line in training.run.lines.values():
        if line.wasted >= limits.A_LOOP and line.applied and line.cleared_at:
            passes = passes_of(line.passes, training.run)
            yield saying(
                "aside", f"The gradients of {line.wasted:,} of {passes} were cleared before any step.", line.cleared_at
            )
        # An optimizer that only ever clears is an experiment that learned nothing, however many others did.
        is_an_experiment = any(one.zeroed is line.cleared_at and not one.stepped for one in training.optimizers)
        enough = limits.MANY_PASSES if is_an_experiment else math.inf
        if line.wasted < max(limits.A_LOOP, min(enough, limits.MOSTLY_WASTED * line.passes)) or not line.cleared_at:
            continue
        if _is_followed_by_one_update(line, training):
            yield _updated_once(line, training)
            continue
        for_weights_that_learn = any(line in weight.fed_by and weight.applied for weight in weights)
        # Pruning writes to the weights once, after scores that are made from every pass's gradients.
        scores = line.read > 1 >= line.applied and not line.optimizers
        measures = scores or (not line.applied and (line.read or training.evidence.wanted_leaves))
        if not for_weights_that_learn or measures or _gradients_are_the_result(training):
            continue
        if (unstepped := training.run.pass_count - training.run.passes_at_step) >= line.wasted:
            yield _steps_have_stopped(line.stack, unstepped, training.run.step_count)
            continue
        yield Cause(
            "no-step",
            line.cleared_at,
            "this line clears them before a step",
            f"The gradients of {line.wasted:,} of {passes_of(line.passes, training.run)} were cleared with no "
            "use, so those losses taught the model nothing.",
            "clear the gradients only once for each step: just after step(), and not between backward calls.",
            subject="gradients",
            symptom="are thrown away",
            likely=True,
            graph=None if line.applied else next((graphs[0] for own, graphs in training.passes if own is line), None),
        ).noting("They come from here.", line.stack)


def _never_updated(training: Training) -> Iterator[Cause]:
    """With no optimizer in sight, a loop that never updates may be a benchmark, or may have lost its step."""
    run, weights, evidence = training.run, training.weights.values(), training.evidence
    used = run.step_count or any(one.changed or one.was_read for one in weights)
    if any(one.fed >= limits.MANY_PASSES for one in weights) and not (
        used or evidence.cut_short or evidence.wanted_leaves
    ):
        changed = "was seen to change" if run.resting else "changed"
        yield saying(
            "doubt", f"No weight {changed} in {run.pass_count:,} backward passes. To train, call optimizer.step()."
        )


def _is_followed_by_one_update(line: BackwardLine, training: Training) -> bool:
    """Under `watch()`, an update after the loop may show only as a change of the weights."""
    changed = any(one.changed and one.fed_by == {line} for one in training.weights.values())
    run = training.run
    comes_last = not run.step_count or run.passes_at_step == training.run.pass_count
    return changed and comes_last and max(line.read, run.step_count) <= 1


def _updated_once(line: BackwardLine, training: Training) -> Cause:
    why = f"Backward ran {training.run.pass_count:,} times, and the weights changed only at the end."
    what, fix = "this line clears them, and no step comes first", "move the step into the loop, after backward()."
    cause = Cause("no-step", line.cleared_at or line.stack, what, why, fix, likely=True)
    return dataclasses.replace(cause, subject="gradients", symptom="are thrown away")


def _steps_have_stopped(backward: CallStack, passes: int, steps: int) -> Cause:
    why = f"After step {steps:,}, backward ran {passes:,} more times, and its gradients were cleared with no use."
    fix = "see that `optimizer.step()` is still reached after this line."
    cause = Cause("no-step", backward, "no step follows any more", why, fix, step=steps, likely=True)
    return dataclasses.replace(cause, subject="gradients", symptom="are thrown away")


def _never_applied(training: Training) -> dict[SeenTensor, Weight]:
    run, passes = training.run, training.run.pass_count
    cleared = max((one.discarded for one in training.weights.values()), default=0)
    is_telling = passes - run.passes_at_step >= limits.LONG_ACCUMULATION or (cleared >= 5 and not run.step_count)
    least = limits.LONG_ACCUMULATION if training.evidence.cut_short and not is_telling else limits.A_LOOP
    weights = training.weights.items()
    return {tensor: one for tensor, one in weights if one.fed >= least and not (one.applied or one.changed)}


def _rests_at_zero(tensor: SeenTensor, optimizer: Optimizer, training: Training) -> bool:
    """The loss that trains the rest of its model gives it zeros, as a hinge loss does a critic's last bias."""
    own = (graphs[-1] for line, graphs in training.passes if optimizer in line.optimizers)
    return any(graph.backward.delivered.get(tensor) is State.ZERO for graph in own)


def _not_stepped(weight: Weight, optimizer: Optimizer) -> Cause:
    line = weight.least_applied_line
    why = f"It got a gradient in {weight.fed:,} backward passes, and did not change."
    if optimizer.stepped and (weight.cleared_at or weight.discarded):
        what = "its gradient is cleared before the step"
        return Cause("no-step", weight.cleared_at or line.stack, what, why, _ORDER, likely=True)
    if optimizer.stepped:
        what, fix = "its optimizer steps only before backward", _ORDER
    else:
        what = f"its {optimizer.class_name} never takes a step"
        fix = "call its `step()` after backward(), and see that the call is reached."
        fix += " A scheduler's step() only sets the rate." if optimizer.schedule else ""
    cause = Cause("no-step", line.stack, what, why, fix, likely=True)
    return cause.noting("The optimizer is made here.", optimizer.made) if optimizer.made else cause


def _beside_idle_steps(cause: Cause, training: Training) -> Cause:
    """The loop may step another model's optimizer in place of this one."""
    for optimizer in training.optimizers:
        if optimizer.stepped and not any(
            training.run.of(as_computed_with(tensor)).ever_good for tensor in optimizer.tensors
        ):
            text = "This steps another optimizer, whose weights get no gradient."
            return explaining_idle(cause.noting(text, optimizer.stepped), set(optimizer.tensors))
    return cause


def _update_that_is_dropped(waiting: dict[SeenTensor, Weight], training: Training) -> dict[SeenTensor, Op]:
    """For each weight, an op that adds a multiple of a gradient to it, and whose result no pass goes on to use."""
    ops = training.run.ops()
    used = {value.op for op in ops for value in op.inputs}
    found: dict[SeenTensor, Op] = {}
    for op in ops:
        if op.name in catalog.ADDITIONS and len(op.inputs) == 2 and op not in used:
            weight, step = op.inputs
            while weight.tensor not in waiting and weight.op.name in catalog.COPYING and weight.op.inputs:
                weight = weight.op.inputs[0]
            is_in_place = op.writes and op.inputs[0].tensor.memory is weight.tensor.memory
            if weight.tensor in waiting and not is_in_place and is_from_a_gradient(step):
                found[weight.tensor] = op
    return found


def _rebound(op: Op) -> Cause:
    how = "This line writes to a copy." if op.writes else "`p = p - step` makes a new tensor and gives it the name."
    why = f"{how} The weight that the model uses stays as it was."
    fix = "update it in place, inside `with torch.no_grad():`, as in `p -= lr * p.grad`."
    return Cause("no-step", op.stack, "the update goes into a new tensor", why, fix, likely=True)


def _gradients_are_the_result(training: Training) -> bool:
    """Whether the code keeps whole gradients, or an input's, as for a Fisher matrix or a saliency map."""
    if training.run.edits_gradients or training.evidence.wanted_leaves:
        return True
    ops = training.run.ops()
    used = {value.op for op in ops for value in op.inputs}
    ends = (op for op in ops if op not in used and op.stack.by_user and op.name not in (".grad", ".data", "zero_"))
    return any(value.shape and not op.writes and is_from_a_gradient(value) for op in ends for value in op.outputs)
