"""Check that an optimizer, or an update by hand, has each weight that gets gradients."""

import dataclasses
import itertools
from collections.abc import Iterator

from gradviz.diagnosis import limits, roles
from gradviz.diagnosis.cause import Cause, explaining_idle, saying
from gradviz.diagnosis.graph import dataflow
from gradviz.diagnosis.graph.evidence import as_computed_with
from gradviz.diagnosis.graph.routes import Edge, is_from_a_gradient
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import needs_passes, needs_steps, rule
from gradviz.diagnosis.wording import count, op_name, passes_of
from gradviz.tracing import catalog
from gradviz.tracing.record.entries import CallStack, ModuleInfo, Op, Optimizer, SeenTensor
from gradviz.tracing.record.run import Run

_MOVING = catalog.CASTS | {"cuda", "cpu"}
_SYMPTOM = "is never updated"
_IF_MEANT = "If it is meant to stay as it is, freeze it with requires_grad_(False)."


def _an_optimizer(training: Training) -> str | None:
    return None if training.run.stepped else "No optimizer took a step."


def _an_update_by_hand(training: Training) -> str | None:
    return None if not training.optimizers and _latest_update_by_hand(training) else "Nothing is updated by hand."


@rule(
    "steps taken",
    "An optimizer holds each weight that gets gradients.",
    rank=50,
    kinds=["not-optimized", "no-step"],
    needs=[needs_passes(2), _an_optimizer],
)
def every_weight_is_held(training: Training) -> Iterator[Cause]:
    models = {tensor.owner.model for tensor in training.learners if tensor.owner}
    left_out: dict[object, list[SeenTensor]] = {}
    for tensor in training.weights:
        if tensor not in training.learners and roles.is_a_weight(tensor, training):
            left_out.setdefault(tensor.owner.model if tensor.owner else tensor, []).append(tensor)
    for model, tensors in left_out.items():
        stands_alone = model not in models and not _unregistered(tensors[0], training)
        fed = max(training.weights[tensor].fed for tensor in tensors)
        enough = limits.LONGEST_TURN if training.evidence.cut_short and stands_alone else 2
        if fed < enough or (stands_alone and training.run.step_count < 2):
            continue
        optimizer = _meant_for(tensors[0], training)
        cause = _left_out(tensors, optimizer, training, stands_alone=stands_alone)
        why = f"It got a gradient in {passes_of(fed, training.run)}, and did not change. {cause.why}"
        cause = _and_its_originals(dataclasses.replace(cause, why=why, symptom=_SYMPTOM), {*tensors})
        cause = _by_role(cause, tensors, training) if cause.likely and stands_alone and tensors[0].owner else cause
        yield from (dataclasses.replace(cause, wrt=tensor.value) for tensor in tensors)


@rule(
    "steps taken",
    "The update by hand leaves no weight out.",
    rank=51,
    kinds=["not-optimized"],
    needs=[needs_passes(limits.A_LOOP), _an_update_by_hand],
)
def every_weight_is_updated_by_hand(training: Training) -> Iterator[Cause]:
    update = _latest_update_by_hand(training) or CallStack()
    enough = limits.LONGEST_TURN if training.evidence.cut_short else limits.A_LOOP
    weights = training.weights.items()
    tensors = [one for one, weight in weights if weight.fed >= enough and not (weight.changed or weight.was_read)]
    models = {tensor.owner.model for tensor in training.learners if tensor.owner}
    read = (tensor for graph in training.evidence.filling for tensor in graph.backward.reads)
    outdated = {tensor for tensor in read if not training.run.of(tensor).ever_good}
    for tensor in (tensor for tensor in tensors if roles.is_a_weight(tensor, training)):
        why = f"It got a gradient in {passes_of(training.weights[tensor].fed, training.run)}, and did not change."
        fix = f"update it here too. If you have made it anew, make the list of weights again. {_IF_MEANT}"
        cause = Cause("not-optimized", update, "this update leaves it out", why, fix, symptom=_SYMPTOM, likely=True)
        cause = explaining_idle(cause, outdated)
        stands_alone = tensor.owner is not None and tensor.owner.model not in models
        yield dataclasses.replace(_by_role(cause, [tensor], training) if stands_alone else cause, wrt=tensor.value)


def _latest_update_by_hand(training: Training) -> CallStack | None:
    """The line of the latest manual update, even if that writes to a stale copy of the parameters."""
    for op in reversed(training.run.ops()):
        if (
            op.index > training.first_pass
            and op.writes
            and op.stack.by_user
            and len(op.inputs) > 1
            and is_from_a_gradient(op.inputs[-1])
        ):
            targets = (op.inputs[0], *(op.inputs[0].op.inputs if op.inputs[0].op.cut == "detach" else ()))
            if any(target.leaf and target.requires_grad for target in targets):
                return op.stack
    return None


@rule(
    "steps taken",
    "No layer is made anew in every pass.",
    rank=52,
    kinds=["not-optimized"],
    needs=[needs_passes(2), needs_steps(1)],
)
def no_layer_is_made_anew(training: Training) -> Iterator[Cause]:
    """A layer that is built inside the loop gets one gradient, and is gone."""
    yield from _models_made_anew(training)
    by_maker: dict[CallStack, list[SeenTensor]] = {}
    for tensor, weight in training.weights.items():
        born = tensor.born
        is_new = born is not None and not born.origin and born.index > training.first_pass and born.name == "Parameter"
        if born and is_new and weight.fed == 1 and tensor not in training.learners and not weight.was_read:
            by_maker.setdefault(born.stack, []).append(tensor)
    for stack, tensors in by_maker.items():
        latest, made = tensors[-1].value, sorted(tensor.born.index for tensor in tensors if tensor.born)
        again = any(made[0] <= graph.backward.index < made[-1] for graph in training.evidence.filling)
        if not again or latest is None or latest.op.forgotten or dataflow.is_copy(latest):
            continue
        yield Cause(
            "not-optimized",
            stack,
            "it is made anew in every pass",
            f"Each pass gives a gradient to new, random weights, which no optimizer holds. None of them lasted or "
            f"changed in {_duration(training)}.",
            "make the layer once, in the model's `__init__` and before the optimizer, and only call it here.",
            symptom=_SYMPTOM,
            subject="the layer",
            wrt=latest,
        )


def _models_made_anew(training: Training) -> Iterator[Cause]:
    """A model that is built inside the loop looks like a search that gives each candidate one step."""
    if max((one.applied for one in training.weights.values()), default=0) == 1:
        models = {one.owner.model: one.born for one, weight in training.weights.items() if weight.applied and one.owner}
        born = list(models.values())[-1] if len(models) >= limits.MANY_PASSES else None
        if born and not born.origin:
            text = f"{len(models):,} models took one step each. If they are meant to be one, build it before the loop:"
            yield saying("doubt", text, born.stack)


def _by_role(cause: Cause, tensors: list[SeenTensor], training: Training) -> Cause:
    role = roles.of_a_model_with_gradients(tensors, training)
    if role is roles.Role.FIXED:
        return cause.only(
            "note",
            "gets gradients that no optimizer applies, as for a fixed model. Freeze it, or give it to an optimizer.",
        )
    if role is roles.Role.JUDGE:
        return cause.only(
            "doubt",
            "is in no optimizer. If its model only scores the results of another, freeze it. If not, add it to one.",
        )
    return cause


def _meant_for(tensor: SeenTensor, training: Training) -> Optimizer:
    stepped = [optimizer for optimizer in training.optimizers if optimizer.stepped]
    lines, model = training.weights[tensor].fed_by, tensor.owner.model if tensor.owner else None

    def fit(optimizer: Optimizer) -> tuple[bool, ...]:
        return (
            _starves(optimizer, training.run),
            any(other.owner and other.owner.model is model for other in optimizer.tensors),
            any(optimizer in line.optimizers for line in lines),
        )

    return max(reversed(stepped), key=fit)


def _starves(optimizer: Optimizer, run: Run) -> bool:
    """Whether its latest step found no gradient at all."""
    return all(_is_starving(tensor, run) for tensor in optimizer.tensors)


def _is_starving(tensor: SeenTensor, run: Run) -> bool:
    return not any(run.of(one).by_step.streak for one in (tensor, as_computed_with(tensor)))


def _holds_another_model(optimizer: Optimizer, tensors: list[SeenTensor], training: Training) -> bool:
    """A tensor of its own that is tuned through a fixed model, or one behind a cut, starves for another reason."""
    held = set(optimizer.tensors)
    routes = [graph.routes for graph in training.evidence.filling[-1:]]
    paths = (one.path(value) for one in routes for value in one.starts() if value.tensor in held)
    if not (_has_had_its_run(held, training) or all(_is_copied_into(set(tensors), path) for path in paths)):
        return False
    shapes = {tensor.value.shape for tensor in held if tensor.value}
    return len(held) > 1 or shapes == {training.weights[tensor].shape for tensor in tensors}


def _has_had_its_run(held: set[SeenTensor], training: Training) -> bool:
    """As a teacher or a backbone has, which is then cut off on purpose."""
    return all(0 < tensor.run < training.run.number for tensor in held)


def _left_out(tensors: list[SeenTensor], optimizer: Optimizer, training: Training, *, stands_alone: bool) -> Cause:
    tensor, born = tensors[0], tensors[0].born
    given = optimizer.made or optimizer.stepped or CallStack()
    came_later = born is not None and not born.origin and born.index > optimizer.made_at
    idle = {other for other in optimizer.tensors if not training.run.of(as_computed_with(other)).ever_good}
    if stands_alone and _starves(optimizer, training.run) and _holds_another_model(optimizer, tensors, training):
        why = f"The {optimizer.class_name} that takes the steps holds other tensors, which get no gradient."
        fix = "make the optimizer from this model's parameters, and again whenever you build or copy the model anew."
        stack = born.stack if born and not (born.origin or optimizer.made) else given
        cause = Cause("not-optimized", stack, "the optimizer holds another model's weights", why, fix)
        made_alike = (
            one for one in training.optimizers if one is optimizer or (one.made and one.made is optimizer.made)
        )
        others = {held for one in made_alike for held in one.tensors}
        if _has_had_its_run(others, training):
            return cause.replacing(explains=lambda other: other.wrt is not None and other.wrt.tensor in others)
        return explaining_idle(cause, others)
    if cast := _converted_at_birth(tensor):
        why = "That returns a plain tensor, which a module does not register, so parameters() does not find it."
        fix = "convert first and wrap last: `nn.Parameter(tensor.to(...))`. Or call .to() on the whole model."
        return Cause("not-optimized", cast.stack, f"only the result of {op_name(cast)} is kept", why, fix, likely=True)
    if stands_alone and training.evidence.trained_earlier.issuperset(tensors):
        why = "An optimizer holds it, and took steps in an earlier run."
        fix = f"call that optimizer's `step()` after this line. {_IF_MEANT}"
        line = training.weights[tensor].least_applied_line
        return Cause("no-step", line.stack, "its optimizer takes no step in this code", why, fix, likely=True)
    if container := _unregistered(tensor, training):
        return _not_registered(tensor, container, given)
    # A layer in a variable of its own has no place in a model, so only its shape shows what it has replaced.
    displaced = (one for one in optimizer.tensors if stands_alone and _is_starving(one, training.run))
    takes_over = any(other.value and other.value.shape == training.weights[tensor].shape for other in displaced)
    if born and came_later and (takes_over or not stands_alone):
        replaced = any(other.successor in tensors for other in optimizer.tensors) or any(map(_is_detached, idle))
        replaced |= takes_over
        why = f"An optimizer keeps the tensors that it was given{', here the old ones' if replaced else ''}."
        fix = "make the optimizer after this line, or give it the new weights with add_param_group()."
        cause = Cause("not-optimized", born.stack, "it was made after the optimizer", why, fix, likely=not replaced)
        cause = cause.noting("The optimizer is made here.", optimizer.made) if optimizer.made else cause
        return explaining_idle(cause, idle) if replaced else cause.extended(fix=_IF_MEANT)
    why = f"{optimizer.class_name} was given {count(len(optimizer.tensors), 'tensor')}, and this is not among them."
    fix = "add it to the parameters that the optimizer is made with."
    if tensor.frozen_by:
        why += " It was frozen for a time, and an optimizer does not take it in when it is unfrozen."
    cause = Cause("not-optimized", given, "no optimizer holds it", why, f"{fix} {_IF_MEANT}", likely=True)
    return explaining_idle(cause, {other for other in idle if other.successor in tensors})


def _converted_at_birth(tensor: SeenTensor) -> Op | None:
    """As in `nn.Parameter(...).to(device)`."""
    born, use = tensor.born, tensor.first_use
    if born is None or use is None or born.name != "Parameter" or tensor.owner:
        return None
    return use if use.name in _MOVING and use.stack.line == born.stack.line else None


def _is_detached(tensor: SeenTensor) -> bool:
    """Whether it is no longer in its model, because it or its module was replaced."""
    module = tensor.owner
    return tensor.successor is not None or module is None or module.last_call < 0


def _unregistered(tensor: SeenTensor, training: Training) -> tuple[str, str] | None:
    """The plain attribute that hides it from `parameters()`, and the kind of container that is."""
    if attribute := training.weights[tensor].attribute:
        return attribute, "tensor" if "[" not in attribute else "tensors"
    module: ModuleInfo | None = tensor.owner
    while module and not module.kept_in:
        module = module.parent
    return module.kept_in if module else None


def _not_registered(tensor: SeenTensor, container: tuple[str, str], given: CallStack) -> Cause:
    attribute, kind = container
    where = f"`self.{attribute.removeprefix('self.')}`"
    if kind == "tensor":
        what, fix = f"{where} is a plain tensor", "wrap it in nn.Parameter(), and call .to() on the model, not on it."
    elif kind == "tensors":
        what, fix = f"{where} is in a plain container", "use nn.ParameterList or nn.ParameterDict of nn.Parameter()."
    else:
        holder = "nn.ModuleDict" if "dict" in kind.lower() else "nn.ModuleList"
        what, fix = f"{where} is in a plain {kind}", f"keep the layers in an {holder}."
    why = "parameters() does not find it there, so the optimizer was never given it."
    cause = Cause("not-optimized", given, what, why, f"{fix} {_IF_MEANT}", likely=True)
    born = tensor.born
    return cause.noting("It is made here.", born.stack) if born and not born.origin else cause


def _and_its_originals(cause: Cause, left_out: set[SeenTensor]) -> Cause:
    """Also explain what these were copied from. The copy is a cut, but the fault is the optimizer's list."""

    def explains(other: Cause) -> bool:
        return bool(cause.explains and cause.explains(other)) or any(
            edge.result.tensor in left_out for edge in other.path
        )

    return dataclasses.replace(cause, explains=explains)


def _is_copied_into(tensors: set[SeenTensor], path: list[Edge]) -> bool:
    copying = itertools.takewhile(lambda edge: edge.op.name in catalog.COPYING, path)
    return any(edge.result.tensor in tensors for edge in copying)


def _duration(training: Training) -> str:
    return count(training.run.step_count, "step")
