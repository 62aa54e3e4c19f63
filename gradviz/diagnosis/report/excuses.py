"""A missing gradient is no fault in a tensor that is no weight, nor in a weight that only goes without for a time."""

import ast
import dataclasses

from gradviz.diagnosis import roles
from gradviz.diagnosis.cause import IDLE, Cause
from gradviz.diagnosis.graph import dataflow
from gradviz.diagnosis.graph.evidence import Evidence
from gradviz.diagnosis.graph.gradient import Gradient
from gradviz.diagnosis.roles import Role
from gradviz.diagnosis.rules.gradients.zeros import has_a_factor_that_learns
from gradviz.tracing import catalog
from gradviz.tracing.record.entries import BackwardPass, SeenTensor, Value
from gradviz.tracing.record.terms import sum_behind
from gradviz.tracing.state import State

_UNNAMED = ("trainable", "loop")
_IN_A_MODEL = (*_UNNAMED, "module")
_NOTES = {
    Role.FIXED: "is not trained ({kind}), which looks intended.",
    Role.COPY: "is set from other weights, and not by a gradient.",
    Role.SPARE: "only feeds a result of its model that is not used.",
}


def in_view_of_intent(cause: Cause, evidence: Evidence) -> Cause:
    """The cause as it is, or as a doubt, a note or nothing. A tensor that the user named has the fewest excuses."""
    if cause.asked is None or cause.wrt is None:
        return cause
    tensor, unnamed = cause.wrt.tensor, cause.asked in _UNNAMED
    if cause.kind == "non-finite":
        return _of_an_overflow(cause, tensor, evidence)
    if cause.asked == "read" and _is_a_harmless_look(cause, tensor, evidence):
        return cause.only("silent")
    if cause.some_steps and (excused := _in_some_steps(cause, tensor, evidence)):
        return excused
    if cause.asked in _IN_A_MODEL and cause.pattern in ("factor-learns", "bias-cancels", "constant-derivative"):
        return cause.only("note", f"gets no gradient in this pass, as is normal for some: {cause.what}.")
    role = roles.of_a_starved_tensor(cause, tensor, evidence) if unnamed else Role.WEIGHT
    if role is Role.FIXED and not tensor.parameter and roles.leads_to_a_wanted_leaf(cause, evidence):
        return cause.only("silent")  # an update made the next such tensor from it
    if role is not Role.WEIGHT:
        return cause.only("note", _NOTES[role].format(kind=cause.kind)) if role in _NOTES else cause.only("silent")
    if doubt := _why_it_is_too_early_to_tell(cause, tensor, evidence):
        return cause.only("doubt", doubt)
    return (
        dataclasses.replace(cause, likely=True) if unnamed and _has_a_sound_reading(cause, tensor, evidence) else cause
    )


def _of_an_overflow(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> Cause:
    if evidence.cut_short and evidence.record.scales_loss and not evidence.run.first_non_finite:
        return cause.only("doubt", "overflowed under a GradScaler, as is normal in the first steps. Run more steps.")
    if cause.graph and cause.graph.backward.stack.line in evidence.run.recovering_lines:
        return cause.only(
            "note", f"{cause.symptom} in some calls, which the code gets over, as a sampler does: {cause.what}."
        )
    if cause.asked in _UNNAMED and dataflow.skips_bad_steps(evidence.run.of(tensor)):
        return cause.only("note", f"{cause.symptom} in a pass whose step was skipped: {cause.what}.")
    return cause


def _is_a_harmless_look(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> bool:
    """The `.grad` was read before the backward call whose turn it is, or only to see whether there is one."""
    if not cause.some_steps and cause.graph in evidence.filling and cause.graph:
        line = cause.graph.backward.stack.line
        first = next(at for at, graph in enumerate(evidence.filling) if graph.backward.stack.line == line)
        if any(graph.backward.delivered.get(tensor) is State.GOOD for graph in evidence.filling[first + 1 :]):
            return True
    if (tensor.value and tensor.value.requires_grad) or evidence.failures or not evidence.trained:
        return False
    reads = [graph.backward.reads[tensor] for graph in evidence.filling if tensor in graph.backward.reads]
    read_at = reads[-1].stack.user if reads else None
    around = read_at.around_expression() if read_at else []
    tests = [outer.test for outer in around if isinstance(outer, ast.If | ast.IfExp) and outer.test in around]
    if tensor.parameter or tensor.frozen_by:  # a test for its absence is a complaint
        return any(isinstance(node, ast.IsNot) for test in tests for node in ast.walk(test))
    return bool(tests) or dataflow.is_running_statistic(tensor)


def _in_some_steps(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> Cause | None:
    """The tensor has had good gradients. A branch may be taken only at times, and a loss may reach zero."""
    assert cause.some_steps is not None
    op, graph = cause.op, cause.graph
    is_idle = cause.kind in (*IDLE, "frozen")
    if cause.kind == "first-order" and op:  # a gradient that serves many passes is a constant, such as Fisher's
        is_idle = sum(not one.routes.cost.keys().isdisjoint(op.outputs) for one in evidence.filling) > 1
    if is_idle and cause.asked == "module":
        return cause.only("doubt", f"{cause.symptom}, in which it takes no part. Check that this is meant.")
    is_an_input = not tensor.parameter and tensor not in evidence.holders and cause.some_steps.good == 1
    if is_an_input and cause.asked != "name" and roles.leads_to_a_wanted_leaf(cause, evidence):
        return cause.only("silent")  # each step makes the next such tensor, as an attack's does
    if is_idle and cause.asked != "name":
        return cause.only("silent" if is_an_input else "note", f"{cause.symptom}, in which it takes no part.")
    if cause.kind != "zero-gradient" or graph is None:
        return None
    fed = set(graph.downstream(op)) if op else set()
    terms = (term for output in graph.backward.outputs for term, _ in sum_behind(output).terms)
    if dataflow.loss_term_is_zero(cause.path) and not any(term.number and term.op in fed for term in terms):
        return cause.only("note", f"{cause.symptom}, in which its loss is exactly zero.")
    # A temperature at its bound, or a term whose weight a schedule has brought down to zero.
    on_one_number = op is not None and [value.shape for value in op.inputs if value.from_trainable] == [()]
    if on_one_number and cause.asked in _IN_A_MODEL and State.GOOD in graph.backward.delivered.values():
        return cause.only("note", f"{cause.symptom}, in which one number is held at a bound or weighted with 0.")
    return None


def _why_it_is_too_early_to_tell(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> str:
    is_zero = cause.kind == "zero-gradient"
    if is_zero and evidence.run.of(tensor).had_ended and dataflow.loss_term_is_zero(cause.path):
        return "has nothing left to learn: an earlier cell took its loss to zero."
    if cause.asked not in _IN_A_MODEL or cause.level != "fault":
        return ""
    is_unseen = _has_not_run_for_training(tensor) and not evidence.model_learns(tensor)
    if cause.asked == "module" and cause.kind in IDLE and is_unseen and evidence.record.may_train_unseen:
        return "was not seen in training. It may have trained in compiled code, or in another thread or process."
    if is_zero and cause.asked in _UNNAMED and _is_zero_in_one_batch(cause, tensor, evidence):
        return f"{cause.symptom} from this one batch. Run more steps to check it."
    if is_zero and evidence.interrupted and _may_leave_zero(cause, evidence):
        return f"{cause.symptom} so far, behind a factor of 0 that may yet change. Run more steps to check it."
    if is_zero and cause.graph and _is_internal_to(cause.graph.backward, tensor):
        return f"{cause.symptom} inside the library call that makes it, perhaps only for this input: {cause.what}."
    if cause.asked == "trainable" and cause.kind == "unused" and evidence.only_inspects:
        return "does not feed this output, and no optimizer says whether it should. If so, name it as wrt."
    if cause.asked == "trainable" and cause.pattern == "straight-through" and evidence.trained and not evidence.holders:
        return f"gets no gradient, since {cause.what}. If it is to learn, give it a loss term. If not, freeze it."
    if _was_not_picked(cause, tensor, evidence):
        return "was given no input, while modules like it were given their share. Run more batches to check it."
    if _its_turn_has_not_come(cause, tensor, evidence):
        return (
            "had no gradient yet when the code stopped, in the middle of a training step. Run whole steps to check it."
        )
    return ""


def _is_zero_in_one_batch(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> bool:
    """The rest of its layer learns, and the zero may be due to the one batch, as in a recurrence of one step."""
    op, layer = cause.op, tensor.owner
    if not (cause.graph and layer and op) or evidence.run.pass_count > 1:
        return False
    inside_layer = op.stack.module is layer and not (op.stack.by_user or op.fact)
    return inside_layer and any(
        cause.graph.backward.delivered.get(one) is State.GOOD for one in layer.parameters.values()
    )


def _may_leave_zero(cause: Cause, evidence: Evidence) -> bool:
    """The factor is one number, as a term's weight on a schedule is, or it learns and has had no step yet."""
    op = cause.op
    if op is None or op.name in catalog.STEP_FUNCTIONS or not (cause.graph and cause.wrt):
        return False
    if op.name in catalog.PRODUCTS and op.outputs and op.outputs[0].health is State.ZERO:
        factors = [value for value in op.inputs if not value.requires_grad]
        if len(op.inputs) - len(factors) == 1 and not any(value.shape for value in factors):
            return True
    return not evidence.run.step_count and has_a_factor_that_learns(Gradient(cause.graph, cause.wrt))


def _is_internal_to(backward: BackwardPass, tensor: SeenTensor) -> bool:
    """Whether one call of a library both made the tensor and ran this pass, as an explainer does with its masks."""
    made = tensor.born.stack if tensor.born and not tensor.born.origin else None
    return made is not None and made.library is not None and made.user is backward.stack.user


def _was_not_picked(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> bool:
    """It is an expert, to which the router sent nothing."""
    if cause.pattern == "empty-batch":
        return bool(dataflow.counterparts(tensor, evidence))
    return cause.kind in IDLE and tensor.first_use is None and dataflow.is_expert(tensor, evidence)


def _its_turn_has_not_come(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> bool:
    """The run stopped inside a training step, and a backward that may be meant for the tensor was still to come."""
    holders = evidence.holders.get(tensor, [])
    if not evidence.cut_short or cause.some_steps:
        return False
    if not evidence.trained:
        leaves = [leaf.value for graph in evidence.filling for leaf in graph.backward.leaves]
        are_awaited = all(leaf and _may_be_used_next(leaf, evidence) for leaf in leaves)
        return bool(leaves) and are_awaited and evidence.interrupted and _in_first_step(evidence)
    if holders and evidence.served.isdisjoint(holders):
        return True
    if not holders and tensor in evidence.trained_earlier and not evidence.model_learns(tensor):
        return _in_first_step(evidence)  # its optimizer is from an earlier cell
    if cause.kind in IDLE and _has_not_run_for_training(tensor) and dataflow.counterparts(tensor, evidence):
        return True  # one of several heads or branches
    if not _in_first_step(evidence) or any(holder.stepped for holder in holders):
        return False
    if cause.kind in IDLE:
        return tensor.last_use is not None or not tensor.inside_a_call
    # The gradient of a new leaf, or of a copy of the weights, may be about to be handed back.
    return any(edge.result.leaf and edge.result.requires_grad for edge in cause.path)


def _may_be_used_next(leaf: Value, evidence: Evidence) -> bool:
    """The gradient of a restart may be handed back. With no optimizer, a plain tensor may be updated by hand."""
    is_a_restart = any(value.from_trainable for value in leaf.op.inputs)
    return bool(leaf.shape) if is_a_restart else not (evidence.holders or leaf.op.foreign)


def _has_not_run_for_training(tensor: SeenTensor) -> bool:
    uses = (tensor.first_use, tensor.last_use)
    return tensor.last_use is None or all(use is None or use.grad_off for use in uses)


def _has_a_sound_reading(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> bool:
    """Without an optimizer it may be a fixed backbone, or a restart for the sake of an input's gradient."""
    if not evidence.trained:
        return False
    if evidence.interrupted and _in_first_step(evidence):
        return True
    if cause.kind == "unused" and tensor.last_use is None and dataflow.counterparts(tensor, evidence):
        return True  # other data may take its branch
    if cause.kind == "no-grad" and cause.stack.module:  # a model may run one of its own parts as a fixed one
        return True
    backbone = cause.kind == "no-grad" and not evidence.model_learns(tensor)
    restart = any(edge.op.name == "requires_grad_" for edge in cause.path)
    return tensor not in evidence.holders and (backbone or restart)


def _in_first_step(evidence: Evidence) -> bool:
    """Whether no call of `backward()` has yet come round a second time."""
    return len({graph.backward.stack.line for graph in evidence.filling}) >= evidence.run.pass_count
