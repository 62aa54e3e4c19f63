"""Check the order of a training step: backward runs, and its gradients are still there when they are used."""

import dataclasses
from collections.abc import Callable, Iterator

from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause
from gradviz.diagnosis.graph.evidence import Evidence
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import rule, whole_run
from gradviz.diagnosis.rules.gradients.arrive import is_reached
from gradviz.tracing.record.entries import CallStack, Op, Optimizer
from gradviz.tracing.state import State


def _a_use(training: Training) -> str | None:
    evidence = training.evidence
    if (evidence.output_named or evidence.wrt is not None) and (reason := whole_run(training)):
        return reason
    return None if training.run.stepped or evidence.failures else "No step was taken."


@rule("steps taken", "No gradient is cleared before it is used.", rank=59, kinds=["no-step"], needs=[_a_use])
def survive_until_used(training: Training) -> Iterator[Cause]:
    evidence, questions = training.evidence, training.questions
    for optimizer in evidence.optimizers:
        if optimizer.starved_by:
            yield dataclasses.replace(_cleared(optimizer.starved_by, "every step"), subject="the optimizer")
    tripped_over_none = any("NoneType" in failure.raised.message for failure in evidence.failures)
    for question in questions if tripped_over_none else ():
        read = question.read
        if read and read.state is State.NONE and read.cleared_at and is_reached(evidence, question):
            yield dataclasses.replace(_cleared(read.cleared_at, "it was read"), wrt=read.value)


@rule(
    "gradients arrive", "No step, and no look at a .grad, lacks its backward().", rank=41, kinds=["unused", "untraced"]
)
def backward_runs(training: Training) -> Iterator[Cause]:
    evidence, questions = training.evidence, training.questions
    if evidence.output_named or evidence.filling or evidence.run.gradient_events:
        return
    for optimizer in evidence.optimizers:
        if optimizer.dropped_loss:
            yield _loss_dropped(optimizer.dropped_loss)
        elif any(evidence.run.of(tensor).ever_good for tensor in optimizer.tensors):
            continue  # its steps find new gradients, so backward runs out of sight
        elif optimizer.stepped and evidence.wrt is None:
            cause = _no_backward(optimizer.stepped)
            yield dataclasses.replace(cause, subject="the optimizer", symptom="finds no gradient", fallback=True)
    for question in questions:
        if question.read and question.read.state is not State.GOOD and is_reached(evidence, question):
            yield dataclasses.replace(_no_backward(question.read.stack), wrt=question.value)


@rule(
    "gradients arrive",
    "Each optimizer's loss gets its backward().",
    rank=20,
    kinds=["unused"],
    needs=[whole_run, _a_use],
)
def each_loss_gets_its_backward(training: Training) -> Iterator[Cause]:
    """Another backward call, of a second optimizer or after the loop, hides that this one is missing."""
    evidence = training.evidence
    for optimizer in evidence.optimizers if evidence.run.gradient_events else ():
        loss = optimizer.unfed_loss
        if loss and optimizer.unfed_steps >= limits.A_LOOP and optimizer.stepped and not _is_only_late(loss, evidence):
            why = "The optimizer's steps follow it with no backward() between, and find no gradient."
            fix = "call `backward()` on it, with the parentheses, after zero_grad() and before this step."
            explains = _about_weights_of(optimizer)
            cause = dataclasses.replace(_loss_dropped(loss), why=why, fix=fix, likely=True, explains=explains)
            yield cause.noting("The step is taken here.", optimizer.stepped)


def _is_only_late(loss: Op, evidence: Evidence) -> bool:
    """Whether backward does run on it in most rounds, after the step. The order is then the fault."""
    run = evidence.run
    outputs = (output for graph in evidence.filling for output in graph.backward.outputs)
    is_regular = run.pass_count >= max(limits.A_LOOP, run.step_count / 2)
    return is_regular and any(output.op.stack is loss.stack for output in outputs)


def _about_weights_of(optimizer: Optimizer) -> Callable[[Cause], bool]:
    held = set(optimizer.tensors)
    return lambda cause: (
        cause.wrt.tensor in held if cause.wrt else cause.stack is optimizer.starved_by or cause.kind == "no-step"
    )


def _cleared(stack: CallStack, before: str) -> Cause:
    why = "Backward did fill in the gradients, and this line threw them away."
    fix = "keep this order: zero_grad(), backward(), then read .grad or step()."
    return Cause("no-step", stack, f"it was cleared before {before}", why, fix, symptom="finds no gradient")


def _no_backward(stack: CallStack) -> Cause:
    what = "no backward() ran in the traced code before this line"
    why = "Only backward() fills in .grad; torch.autograd.grad does not."
    return Cause("untraced", stack, what, why, "call backward() on the output first.", symptom="has no .grad")


def _loss_dropped(loss: Op) -> Cause:
    """The closure of an optimizer's step computed a loss, and no backward followed."""
    assert loss.stack.user is not None
    return Cause(
        "unused",
        loss.stack,
        "this result is computed, and backward never runs on it",
        "The optimizer's step ran this code, and then found no gradient. A trainer such as Lightning calls backward "
        "only on what the training step returns, and skips a step that returns None.",
        "return the loss from the training step. In a closure of your own, call loss.backward() before you return.",
        loss,
        subject="the optimizer",
        symptom="finds no gradient",
    )
