"""The tensor is in the graph, but what arrives is zero."""

import dataclasses
from collections.abc import Iterator

from gradviz.diagnosis.cause import Cause, Pattern, on_purpose
from gradviz.diagnosis.graph.gradient import Gradient
from gradviz.diagnosis.graph.pass_graph import PassGraph
from gradviz.diagnosis.rules.gradients import hooks
from gradviz.diagnosis.rules.gradients.cuts import discrete
from gradviz.diagnosis.rules.gradients.non_finite import first_overflow, labels_ignored
from gradviz.diagnosis.rules.gradients.off_path import untraced
from gradviz.diagnosis.rules.gradients.origins import origins
from gradviz.diagnosis.wording import function_name, op_name
from gradviz.tracing import catalog, internals
from gradviz.tracing.record.entries import Hook, Node, Op, Value
from gradviz.tracing.state import State

_ZERO = "gets an all-zero gradient"
#: Nodes that multiply two tensors, with the position of the edge that is only added, if there is one.
_PRODUCTS = {"Mul": None, "Mm": None, "Bmm": None, "Mv": None, "Dot": None, "Addmm": 0, "Addmv": 0, "Convolution": 2}
_PRODUCTS |= {"Baddbmm": 0, "NativeLayerNorm": 2, "NativeBatchNorm": 2, "NativeGroupNorm": 2}
#: Nodes that add up the gradients of a tensor that was broadcast, or looked up several times.
_SUMS = catalog.names("Add Sub Expand Repeat Index IndexSelect Gather Embedding")
_RECURRENT = catalog.names("lstm gru rnn_tanh rnn_relu")
_STEP = (
    "It is a step function: flat everywhere except at its jumps.",
    "give a loss the values from before this step. Inside a model, use a straight-through estimator, "
    "`y = x + (f(x) - x).detach()`, or a smooth function such as tanh.",
)
_ADVICE = (
    ("Round Floor Ceil Trunc Sign Sgn Div", *_STEP),
    (
        "Relu Threshold Hardtanh Clamp ClampMin ClampMax Hardsigmoid Maximum Minimum",
        "Every value that matters lies where this function is flat.",
        "use a function that is nowhere flat (softplus, leaky_relu), or shift its inputs into the sloped range.",
    ),
    (
        "Sigmoid Tanh Exp",
        "Its output does not move: it is saturated.",
        "scale large inputs down. Give losses the raw logits.",
    ),
    (
        "Softmax LogSoftmax SafeSoftmax",
        "Its output does not move: it is saturated, or it normalises over a single element.",
        "check that dim names an axis longer than 1, and scale large inputs down. Give losses the raw logits.",
    ),
    (
        "MaskedFill Where MaskedSelect MaskedScatter",
        "Its mask hides every element that comes from this tensor.",
        "check the mask: it may be inverted.",
    ),
    (
        " ".join(_PRODUCTS),
        "The other factor is zero, or the terms of the gradient add up to zero.",
        "make the other factor non-zero. If that is a weight which starts at zero, start it at random values.",
    ),
)
_UNKNOWN = (
    "For these inputs its result does not change when this argument does.",
    "check the values that reach this line: its result may not use this argument, or may be at its minimum.",
)


def zero_gradient(gradient: Gradient) -> Cause | None:
    state = gradient.state
    if gradient.node is None and state is not State.ZERO:
        return None
    if state is State.NONE and any(edge.cut for edge in gradient.path):  # a checkpoint's node spans the cut
        return None
    if empty := next((_first_empty(edge.op) for edge in gradient.path if 0 in edge.result.shape), None):
        what, fix = f"{op_name(empty)} gives a tensor with no elements", "check the index or slice that left nothing."
        why = "No element of the output is computed from it."
        return Cause("zero-gradient", empty.stack, what, why, fix, empty, _ZERO, pattern="empty-batch")
    causes = []
    for one in _on_each_path(gradient):
        causes.append(one)
        if not one.pattern:
            break
    cause = _inferred(gradient) if not causes else causes[0] if causes[-1].pattern else causes[-1]
    return dataclasses.replace(cause, symptom=_ZERO if state is State.ZERO else "gets no gradient")


def has_a_factor_that_learns(gradient: Gradient) -> bool:
    """Whether one of its paths is shut only by a zero that the next step will change."""
    return any(cause.pattern == "factor-learns" for cause in _on_each_path(gradient))


def constant_derivative(gradient: Gradient) -> Cause | None:
    """The route passes through `autograd.grad(create_graph=True)`, whose result does not depend on the tensor."""
    op = next((edge.op for edge in gradient.path if edge.op.name == "grad"), None)
    if op is None:
        return None
    functions = gradient.graph.record.functions
    before = (edge.op for edge in gradient.path if edge.op.index < op.index)
    if custom := next((one for one in before if f"{one.name}Backward" in functions), None):
        why = "Its backward computes from values that have no graph, so the gradient that it returns is a constant."
        fix = "keep inputs and outputs with ctx.save_for_backward, and write backward with torch ops on those alone."
        cause = Cause("no-derivative", custom.stack, f"{custom.name} has no second derivative", why, fix, custom)
        return dataclasses.replace(cause, likely=True).noting("Its first derivative is taken here.", op.stack)
    return Cause(
        "zero-gradient",
        op.stack,
        "the derivative taken here does not depend on it",
        "Differentiating drops added constants, such as a last bias, and the slope of a linear or ReLU network is "
        "constant in its input.",
        "use a curved activation such as tanh. If a zero is what you expect, pass materialize_grads=True.",
        op,
        pattern="constant-derivative",
    )


def _on_each_path(gradient: Gradient) -> Iterator[Cause]:
    for node, position in origins(gradient, lambda state: state in (State.ZERO, State.NONE)):
        yield _on_arrival(gradient.graph, node) if position is None else _in(gradient.graph, node, position)


def _on_arrival(graph: PassGraph, node: Node) -> Cause:
    """Good gradients were sent to the node, and zero arrived."""
    if hook := hooks.on_gradient_of(node, graph):
        return _by_hook(hook)
    users = sorted((op for parent, _ in graph.parents[node] if (op := graph.op_of(parent))), key=lambda op: op.index)
    if len(graph.parents[node]) < 2 or not users:
        stack, fix = users[0].stack if users else graph.backward.stack, "check the hooks on this line's inputs."
        why = "It was good on its way to this line's input. A hook from before the trace is the likely reason."
        return Cause("zero-gradient", stack, "it is replaced on the way", why, fix, likely=True)
    # A last bias drops out of a loss on differences, as a critic's does, while its layer learns.
    layer = node.leaf.owner if node.leaf else None
    learns = layer and any(graph.backward.delivered.get(other) is State.GOOD for other in layer.parameters.values())
    cause = Cause(
        "zero-gradient",
        users[-1].stack,
        "its paths to the output cancel exactly",
        "The same value enters more than once, with opposite effects, so the output does not depend on it.",
        "detach the use that is meant to be a constant. Before log_prob, draw with sample(), not rsample().",
        users[-1],
        pattern="bias-cancels" if learns else "",
        cancels=True,
    )
    same_line = users[0].stack.user is users[-1].stack.user
    return cause if same_line else cause.noting("The other path starts here.", users[0].stack)


def _first_empty(op: Op) -> Op:
    while earlier := next((value.op for value in op.inputs if 0 in value.shape and value.op.inputs), None):
        op = earlier
    return op


def _by_hook(hook: Hook) -> Cause:
    why = "The gradient was good before the hook that is registered here."
    fix = "remove the hook, or have it return None if it only looks."
    return Cause("zero-gradient", hook.stack, "a hook replaces it with zeros", why, fix)


def _in(graph: PassGraph, node: Node, position: int) -> Cause:
    """The node got a good gradient, and passed on none at this position."""
    op, family = graph.op_of(node), catalog.node_family(node.key[1])
    if node.key[1] == internals.MODULE_HOOK_NODE and (hook := hooks.on_gradient_of(node, graph)):
        return _by_hook(hook)
    if op and (known := _by_mechanism(op, node)):
        return known
    stack = graph.stack_of(node)
    fits = family != "Div" or node.key[1][-1] in "23"  # only the overloads of division that round are step functions
    why, fix = next(((why, fix) for families, why, fix in _ADVICE if family in families.split() and fits), _UNKNOWN)
    outgoing = node.outgoing or []
    if node.custom and node.key[1] != internals.CHECKPOINT_NODE:
        why = f"Its backward returned {'None' if outgoing[position] is State.NONE else 'zeros'} for this argument."
        fix = "return the real gradient from backward, one for each argument of forward and in the same order."
    what = f"{function_name(node) if node.custom or not op else op_name(op)} lets no gradient through"
    cause = Cause("zero-gradient", stack, what, why, fix, op, likely=stack.user is None)
    # A zero factor that gets a gradient itself will not stay zero; nor need a bias matter behind a norm or softmax.
    others = [at for at, edge in enumerate(node.edges) if edge and at != position and outgoing[at] is State.GOOD]
    pattern: Pattern = ""
    if family in _PRODUCTS:
        pattern = "factor-learns" if any(at != _PRODUCTS[family] for at in others) else ""
        cause = _with_factor(cause, op) if op else cause
        cause = _at_initialisation(cause, op) if op and not pattern else cause
    elif family == "Add" and others:
        pattern = "bias-cancels"
    has_a_zero = op is None or any(value.health is State.ZERO for value in op.inputs if value.shape)
    return cause.replacing(pattern=pattern, cancels=family in _SUMS or (family in _PRODUCTS and not has_a_zero))


def _by_mechanism(op: Op, node: Node) -> Cause | None:
    if node.key[1] == internals.COMPILED_NODE:
        why = "Compiled code gives it none, and gradviz cannot see inside that."
        return untraced(op, why, "trace again without torch.compile, or with TORCH_COMPILE_DISABLE=1.")
    if op.name in catalog.SAMPLERS:
        return discrete(op)
    if overflow := next((root for value in op.inputs if (root := first_overflow(value))), None):
        why = f"{op_name(op)} then takes that infinity to a constant, whose slope is zero."
        fix = "keep it finite: scale its input down, or compute it in float32."
        return Cause("zero-gradient", overflow.stack, f"{op_name(overflow)} overflows to infinity", why, fix, overflow)
    if op.name in _RECURRENT and len(op.outputs) > 1 and op.outputs[1].shape[0] > 1:
        fix = f"of its last states, `h[0]` is the first layer's and `h[-1]` the last one's. Else {_UNKNOWN[1]}"
        return Cause("zero-gradient", op.stack, f"{op_name(op)} lets no gradient through", _UNKNOWN[0], fix, op)
    if op.name == "scaled_dot_product_attention" and op.inputs[1:] and op.inputs[1].shape[-2:-1] == (1,):
        why = "With one key there is nothing to choose, so queries and keys do not matter. The values still learn."
        fix = "check which axis is the sequence: the keys need the shape (batch, heads, length, size)."
        return on_purpose(Cause("zero-gradient", op.stack, "attention has a single key", why, fix, op, likely=True))
    if op.fact == "all-labels-ignored":
        return labels_ignored("zero-gradient", op)
    if op.fact == "only-padding":
        why = "Every id that this line looks up is the table's padding_idx, and that row never gets a gradient."
        fix = "drop padding_idx, or keep that id for padding alone and number the real entries from 1."
        return Cause("zero-gradient", op.stack, "only the padding_idx row is looked up", why, fix, op)
    return None


def _with_factor(cause: Cause, op: Op) -> Cause:
    """Say what the zero factor is, where the record knows."""
    if "dropout" in op.name:
        return dataclasses.replace(cause, why="It dropped every element.", fix="lower p, the chance to drop.")
    factors = [value for value in op.inputs if not value.floating or (value.health is State.ZERO and value.op.inputs)]
    factor = next((value for value in factors if not value.requires_grad), None)
    if factor is None:
        return cause
    if _is_mask(factor):
        cause = dataclasses.replace(cause, fix="check the mask that it is multiplied by: it may be inverted.")
    same_line = factor.op.stack.line == op.stack.line or factor.op.origin
    return cause if same_line else cause.noting("That factor is made here.", factor.op.stack)


def _at_initialisation(cause: Cause, op: Op) -> Cause:
    """A weight that the user set to zero, and that gets no gradient either, stays so."""
    zeros = (one.op for one in op.inputs if one.tensor.parameter and len(one.shape) > 1 and one.health is State.ZERO)
    setter = next((one for one in zeros if one.writes and one.stack.user and not one.stack.library), None)
    if setter is None:
        return cause
    why = "A zero weight passes no gradient back, and this one gets none that would change it."
    fix = "leave the layers' default weights, or use nn.init.kaiming_normal_. Only biases can all start at zero."
    cause = cause.replacing(stack=setter.stack, what="the weights start at zero", why=why, fix=fix)
    return cause.noting("The gradient stops here.", op.stack)


def _is_mask(value: Value) -> bool:
    return not value.floating or (value.op.name in catalog.CASTS and not value.op.inputs[0].floating)


def _inferred(gradient: Gradient) -> Cause:
    """The node was not watched, so the values of the forward pass are all there is to go by."""
    delivered = gradient.graph.backward.delivered
    for edge in reversed(gradient.path):
        op = edge.op
        what = f"{op_name(op)} lets no gradient through"
        if op.name in catalog.STEP_FUNCTIONS:
            return Cause("zero-gradient", op.stack, what, *_STEP, op, likely=True)
        if edge.result.health is State.ZERO and edge.source.health is not State.ZERO:
            learns = op.name in catalog.PRODUCTS and any(delivered.get(v.tensor) is State.GOOD for v in op.inputs)
            why = "Its result is all zero."
            pattern: Pattern = "factor-learns" if learns else ""
            return Cause("zero-gradient", op.stack, what, why, _UNKNOWN[1], op, likely=True, pattern=pattern)
    return Cause(
        "zero-gradient",
        gradient.graph.backward.stack,
        "gradviz could not see which op stops it",
        "It was lost where backward cannot be watched: in a hook, a reentrant checkpoint or a very deep graph.",
        "trace again with checkpointing off, or on a shorter sequence.",
        likely=True,
    )
