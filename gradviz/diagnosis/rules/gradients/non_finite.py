"""The tensor is in the graph, but what arrives is NaN or infinite."""

import dataclasses

from gradviz.data.finding import Kind
from gradviz.diagnosis.cause import Cause
from gradviz.diagnosis.graph.gradient import Gradient
from gradviz.diagnosis.graph.pass_graph import PassGraph
from gradviz.diagnosis.graph.routes import is_from_a_gradient
from gradviz.diagnosis.rules.gradients import hooks
from gradviz.diagnosis.rules.gradients.origins import origins
from gradviz.diagnosis.rules.gradients.unrecorded import spoiled_meanwhile
from gradviz.diagnosis.wording import function_name, op_name
from gradviz.tracing import catalog, internals
from gradviz.tracing.record.entries import Node, Op, Value
from gradviz.tracing.state import State

_ARITHMETIC = ("exp", "log", "log2", "log10", "log1p", "div", "__rdiv__", "pow", "__rpow__", "reciprocal", "rsqrt")
_TORCHS_OWN = (internals.CHECKPOINT_NODE, internals.COMPILED_NODE)
_KEEP_AWAY = "keep its input away from the singular point, with x.clamp(min=eps) or `x + eps`, and big values in range."


def non_finite(gradient: Gradient) -> Cause | None:
    if not gradient.state.non_finite:
        return None
    origin = next(origins(gradient, lambda state: state.non_finite), None)
    cause = (_at_node(gradient.graph, *origin) if origin else None) or _inferred(gradient)
    if gradient.graph.record.scales_loss and gradient.graph.run.first_non_finite is None:
        why = "A GradScaler is in use: an overflow in its first few steps is normal, and that step is skipped."
        cause = dataclasses.replace(cause.extended(why=why), likely=True)
    kind = "a NaN" if gradient.state is State.NAN else "an infinite"
    return dataclasses.replace(cause, symptom=f"gets {kind} gradient")


def labels_ignored(kind: Kind, op: Op) -> Cause:
    why = "Every label of the batch equals ignore_index, so there is nothing to learn from, and their mean is NaN."
    fix = "leave some labels in each batch: check that truncation or padding does not take them all, or skip the batch."
    return Cause(kind, op.stack, f"{op_name(op)} ignores every label", why, fix, op)


def non_finite_at(op: Op, graph: PassGraph) -> Cause:
    """`op`'s backward made NaN or infinity. If it was handed such values, blame what made those."""
    source = first_bad_value(op)
    if source is None and op.fact == "repeated-values":
        return _repeated_values(op)
    if source and source.op.name == "grad" and (inner := _inside_a_derivative(source.op, graph)):
        return inner.noting("That derivative is taken here, and the loss is computed from it.", source.op.stack)
    if source and source.op.fact == "all-labels-ignored":
        return labels_ignored("non-finite", source.op)
    if source and source.op.fact == "nan-weight":
        return spoiled_meanwhile(graph) or _spoiled_weight(source.op)
    is_an_update = source is not None and source.op.index <= graph.step_start and is_from_a_gradient(source)
    if (is_an_update or (source and source.op.grad_off)) and (unseen := spoiled_meanwhile(graph)):
        return unseen
    if source and source.health is State.NAN and source.op.forgotten and source.leaf and source.requires_grad:
        return _spoiled_weight(op).replacing(yields=True)  # made anew by an earlier step
    if source and source.health is State.NAN and not source.from_trainable and source.op.name not in _ARITHMETIC:
        return _bad_data(op, source, graph)
    if source and (source.health is State.NAN or source.op is op or _is_computed(source)):
        what = f"{op_name(source.op)} gives {'NaN' if source.health is State.NAN else 'infinity'} in the forward pass"
        return Cause("non-finite", source.op.stack, what, _multiplies(source.op, graph), _fix_for(source), source.op)
    what = f"the derivative of {op_name(op)} is not finite here"
    if source is None:
        why = (
            "Its result can be finite while its slope is not, as for sqrt at 0. Even a zero gradient times that is NaN."
        )
        return Cause("non-finite", op.stack, what, why, _KEEP_AWAY, op)
    why = "One of its inputs holds infinity, and backward multiplies by it: 0 * inf is NaN."
    fix = "keep that input finite, with x.clamp() or torch.nan_to_num."
    if _is_mask(source):
        fix = "apply the infinite mask after this step, or fill with a large finite number."
    return Cause("non-finite", op.stack, what, why, fix, op).noting("The infinity comes from here.", source.op.stack)


def first_overflow(value: Value) -> Op | None:
    """The op whose result first became infinite, if the value holds an infinity that is no mask and no input."""
    first = _first_of(value, State.INFINITE)
    computed = first.health is State.INFINITE and first.from_trainable and not _is_mask(first)
    return first.op if computed else None


def _at_node(graph: PassGraph, node: Node, position: int | None) -> Cause | None:
    if position is None and (hook := hooks.on_gradient_of(node, graph)):
        why = "The gradient was finite before the hook that is registered here."
        return Cause("non-finite", hook.stack, "a hook makes it so", why, "make the hook return finite values.")
    op = graph.op_of(node)
    if op is None:
        return None
    cause = non_finite_at(op, graph)
    if node.custom and cause.op is op and not node.key[1].startswith(_TORCHS_OWN):
        what = f"{function_name(node)}.backward returns it"
        fix = "guard the divisions, roots and logarithms in that backward, with x.clamp(min=eps) or `x + eps`."
        return Cause("non-finite", graph.stack_of(node), what, "The gradient that it was given was finite.", fix, op)
    if node.derived and cause.op is op and node.derived.call is not op:
        cause = dataclasses.replace(cause, what=cause.what.replace("the derivative", "the second derivative"))
        return cause.noting("Its first derivative is taken here.", node.derived.call.stack)
    return cause


def _inside_a_derivative(call: Op, graph: PassGraph) -> Cause | None:
    """A result of `autograd.grad` went bad in that call's own pass."""
    earlier = (one for one in reversed(graph.run.passes()) if one.stack is call.stack and one.index < call.index)
    backward = next(earlier, None)
    if backward is None or backward is graph.backward:
        return None
    inner = PassGraph(graph.run, backward)
    return next(filter(None, (non_finite(Gradient(inner, value, wants_grad=False)) for value in backward.asked)), None)


def _inferred(gradient: Gradient) -> Cause:
    """The node was not watched, so the values of the forward pass are all there is to go by."""
    graph, path = gradient.graph, gradient.path
    suspects = [edge.op for edge in path if edge.result.health.non_finite] or [
        edge.op for edge in path if edge.op.name in catalog.SINGULAR and not _was_watched(edge.result, graph)
    ]
    at_zero = [op for op in suspects if any(value.health is State.ZERO for value in op.inputs)]
    if suspects:
        return dataclasses.replace(non_finite_at((at_zero or suspects)[0], graph), likely=True)
    return Cause(
        "non-finite",
        graph.backward.stack,
        "gradviz could not see which op makes it",
        "It went bad where backward cannot be watched: in a hook, a reentrant checkpoint or a very deep graph.",
        "trace again with checkpointing off, or on a shorter sequence.",
        likely=True,
    )


def _was_watched(value: Value, graph: PassGraph) -> bool:
    node = graph.node_of(value)
    return node is not None and node.outgoing is not None and bool(node.edges)


def _repeated_values(op: Op) -> Cause:
    values = "singular values" if "svd" in op.name else "eigenvalues"
    values_only = "torch.linalg.svdvals" if "svd" in op.name else "torch.linalg.eigvalsh or eigvals"
    why = f"The derivative of the vectors divides by the differences between the {values}, and two of them are equal."
    fix = f"use {values_only} if you need no vectors. Else add a small diagonal of unequal numbers to the matrix."
    return Cause("non-finite", op.stack, f"{op_name(op)} has repeated {values}", why, fix, op)


def _spoiled_weight(op: Op) -> Cause:
    why = "One step with a NaN gradient spoils a weight for good, also after the code that caused it is mended."
    fix = "build the model again, or load weights from before. Make the optimizer again too, as its state holds NaN."
    return Cause("non-finite", op.stack, f"a weight of {op_name(op)} already holds NaN", why, fix, op)


def _multiplies(op: Op, graph: PassGraph) -> str:
    why = "Backward multiplies by these values."
    later = graph.downstream(op)[1:]
    by_mask = any(one.name == "mul" and any(not value.floating for value in one.inputs) for one in later)
    if by_mask or any(one.name in catalog.MASKING or one.name.startswith("nan") for one in later):
        why += " Masking or replacing the result later does not help, because 0 * NaN is NaN."
    return why


def _fix_for(source: Value) -> str:
    overflows = (one for one in (source, *source.op.inputs) if one.health is State.INFINITE and not _is_mask(one))
    if any(one.summary and one.summary.is_float16 for one in overflows) and source.op.name not in catalog.SINGULAR:
        return "float16 ends at 65,504. Use bfloat16, which has the range of float32, or compute this step in float32."
    return _fix_at(source.op)


def _fix_at(op: Op) -> str:
    if "softmax" not in op.name and "attention" not in op.name:
        return _KEEP_AWAY
    infinite = [_first_of(value, State.INFINITE) for value in op.inputs if value.health is State.INFINITE]
    if any(map(_is_mask, infinite)) or any(not value.floating for value in op.inputs):
        return "leave at least one position of each row unmasked, or mask with a large finite number."
    return "keep its input finite: scale it down, or compute it in float32."


def _is_computed(infinite: Value) -> bool:
    return infinite.op.name in _ARITHMETIC or first_overflow(infinite) is not None


def _is_mask(infinite: Value) -> bool:
    """Whether the infinity was filled in on purpose, and not computed."""
    return infinite.op.name in (*catalog.MASKING, "full", "full_like", "fill_", "fill_diagonal_", "new_full")


def _bad_data(op: Op, data: Value, graph: PassGraph) -> Cause:
    """The NaN was given, not computed. The event is where it first meets a tensor that requires grad."""
    while earlier := next((v for v in op.inputs if v.health is State.NAN and v.requires_grad and v.op.inputs), None):
        op = earlier.op
    fix = "drop the missing values before this line, or replace them with torch.nan_to_num."
    cause = Cause("non-finite", op.stack, f"{op_name(op)} is given NaN", _multiplies(op, graph), fix, op)
    return cause if data.op.stack.user is op.stack.user else cause.noting("The NaN first appears here.", data.op.stack)


def _first_of(value: Value, state: State) -> Value:
    while earlier := next((source for source in value.op.inputs if source.health is state), None):
        value = earlier
    return value


def first_bad_value(op: Op) -> Value | None:
    """Follow NaN, or else infinity, back to the op that made it from better inputs."""
    for state in (State.NAN, State.INFINITE):
        value = next((_first_of(value, state) for value in (*op.inputs, *op.outputs) if value.health is state), None)
        if value and state is State.NAN:
            # NaN out of an overflow, as in inf / inf, is the overflow's fault.
            overflow = next((source for source in value.op.inputs if source.health is State.INFINITE), None)
            root = first_bad_value(overflow.op) if overflow else None
            return root if root and _is_computed(root) else value
        if value:
            return value
    return None
