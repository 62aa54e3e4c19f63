"""What each tensor is for. Only a weight is meant to learn, so only a weight's missing gradient or step is a fault.

An optimizer, or an update by hand, says which tensors are weights. Where there is none, the dataflow has to tell.
"""

import enum
import math

from gradviz.diagnosis.cause import IDLE, Cause
from gradviz.diagnosis.graph import dataflow
from gradviz.diagnosis.graph.evidence import Evidence
from gradviz.diagnosis.graph.lineage import computed_from
from gradviz.diagnosis.graph.routes import edges_into, only_reported
from gradviz.diagnosis.graph.training import Training
from gradviz.tracing import catalog, internals
from gradviz.tracing.record.entries import SeenTensor


class Role(enum.Enum):
    WEIGHT = enum.auto()
    #: It gets its gradient from another output, or from `autograd.grad`.
    FED_ELSEWHERE = enum.auto()
    #: An input, or of a model that is only built, or that other weights are copied from.
    BYSTANDER = enum.auto()
    #: It takes part, and is to stay as it is: a backbone, a teacher, a model that is evaluated or that guides an input.
    FIXED = enum.auto()
    #: It is set from other weights, as an average is.
    COPY = enum.auto()
    #: It only feeds a result of a library's model that the code does not take, as BERT's pooler does.
    SPARE = enum.auto()
    #: Its model only scores the results of the one that learns, and may be meant to stay fixed or not.
    JUDGE = enum.auto()


def of_a_starved_tensor(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> Role:
    """The role of a tensor that the user did not name, and that has no gradient for the reason in `cause`."""
    held = tensor in evidence.holders
    stands_alone = tensor.owner is not None and not held and not evidence.model_learns(tensor)
    if _is_fed_elsewhere(cause, tensor, evidence, stands_alone):
        return Role.FED_ELSEWHERE
    if cause.asked == "trainable" and _takes_no_part(cause, tensor, evidence):
        return Role.BYSTANDER
    if not held and (evidence.holders or (stands_alone and _others_are_updated_by_hand(tensor, evidence))):
        return Role.BYSTANDER if tensor.owner is None and _is_only_copied(cause, tensor, evidence) else Role.FIXED
    if not held and _is_only_copied(cause, tensor, evidence):
        return Role.BYSTANDER
    if _is_spare(cause, tensor, evidence):
        return Role.SPARE
    if stands_alone and tensor.value and dataflow.is_updated(tensor) and dataflow.is_copy(tensor.value):
        return Role.COPY
    is_fixed = _is_a_teacher(cause, stands_alone, evidence) or (
        stands_alone and _is_only_evaluated(cause, tensor, evidence)
    )
    return (
        Role.FIXED
        if is_fixed or (not held and _serves_an_inputs_gradient(cause, stands_alone, evidence))
        else Role.WEIGHT
    )


def of_a_model_with_gradients(tensors: list[SeenTensor], training: Training) -> Role:
    """The role of a model of which nothing is updated. `tensors` are all that has a gradient in it."""
    weights = [training.weights[tensor] for tensor in tensors]
    if all(weight.in_eval_mode for weight in weights):
        return Role.FIXED
    if any(not line.applied and line.passes != 1 for weight in weights for line in weight.fed_by):
        return Role.WEIGHT  # it has a loss of its own
    only_inputs_learn = not any(tensor.owner for tensor in training.learners)
    copied = all(tensor.value and dataflow.is_copy(tensor.value) for tensor in tensors)
    if only_inputs_learn or copied or _makes_a_target(set(tensors), training):
        return Role.FIXED
    if not _is_the_loss(set(tensors), training):
        return Role.WEIGHT
    return Role.FIXED if training.evidence.trained_earlier.issuperset(tensors) else Role.JUDGE


def is_a_weight(tensor: SeenTensor, training: Training) -> bool:
    """Whether a tensor that gets gradients is a weight. A plain one that requires grad is most often an input."""
    weight = training.weights[tensor]
    if tensor.value is None or not tensor.value.requires_grad:
        return False
    # A sum of losses may start from a zero that requires grad.
    use = tensor.first_use
    starts_a_sum = use is not None and use.name in catalog.ADDITIONS and not any(value.shape for value in use.inputs)
    in_a_library = use is not None and not use.stack.by_user
    is_an_input = weight.was_read or weight.ever_returned or starts_a_sum or in_a_library
    if tensor.parameter or weight.attribute:
        return True
    return not is_an_input and (math.prod(weight.shape) == 1 or not dataflow.is_data(tensor))


def leads_to_a_wanted_leaf(cause: Cause, evidence: Evidence) -> bool:
    return any(edge.result.leaf and edge.op.stack.line in evidence.wanted_leaves for edge in cause.path)


def _is_fed_elsewhere(cause: Cause, tensor: SeenTensor, evidence: Evidence, stands_alone: bool) -> bool:
    weight = evidence.run.of(tensor)
    if evidence.output_named and weight.ever_good:
        return not tensor.parameter or (not evidence.model_learns(tensor) and bool(evidence.trained or not cause.path))
    if not weight.ever_returned or tensor in evidence.holders or cause.some_steps:
        return False
    return not tensor.parameter or dataflow.is_updated(tensor) or (bool(evidence.trained) and stands_alone)


def _takes_no_part(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> bool:
    if holders := evidence.holders.get(tensor):  # its optimizer is stepped only to draw a schedule
        last = evidence.run.last_pass
        if last and tensor.born and tensor.born.index > last.index and not any(one.stepped for one in holders):
            return not tensor.born.origin  # it is made for the next run
        never_runs = all(one.schedule and not any(held.first_use for held in one.tensors) for one in holders)
        return never_runs and any(other in evidence.holders for other in evidence.trained)
    use = tensor.last_use
    used = use is not None and use.grad_off is None and use.cut is None
    return cause.kind in IDLE and not (used and (tensor.parameter or not evidence.trained))


def _others_are_updated_by_hand(tensor: SeenTensor, evidence: Evidence) -> bool:
    """An update of this tensor would look at its `.grad`."""
    return evidence.updates_by_hand and not any(tensor in graph.backward.reads for graph in evidence.filling)


def _is_only_copied(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> bool:
    """Its model never runs and lends its values, or a library made the real weights from it, as `weight_norm` does."""
    copied = any(edge.result.tensor.parameter for edge in cause.path)
    if tensor.owner is None and copied:
        return not cause.stack.by_user
    saved = cause.stack.direct is not None and cause.stack.direct.code.co_name == internals.STATE_DICT_FRAME
    never_ran = tensor.first_use is None and not evidence.model_learns(tensor)
    return (
        (copied or (saved and not tensor.inside_a_call))
        and never_ran
        and bool(evidence.trained or evidence.updates_by_hand)
    )


def _is_spare(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> bool:
    use, graph = tensor.last_use, cause.graph
    if cause.kind != "unused" or not (use and graph and use.stack.library):
        return False
    end = graph.dead_ends.get(use, use).stack
    return end.library is not None and end.user is use.stack.user and end.user in evidence.lines_that_train


def _is_only_evaluated(cause: Cause, tensor: SeenTensor, evidence: Evidence) -> bool:
    """It runs only after the last backward, or only for a number that is reported."""
    use, graph = tensor.last_use, cause.graph
    if cause.kind != "unused" or not (use and graph and evidence.trained):
        return False
    end = graph.dead_ends.get(use, use)
    return (end.cut == "escape" and only_reported(end)) or (tensor.first_use or use).index > graph.backward.index


def _is_a_teacher(cause: Cause, stands_alone: bool, evidence: Evidence) -> bool:
    """The cut only stops the gradient into what another model is compared with."""
    is_cut = cause.kind in ("detach", "no-grad", "discrete", "escape") and bool(evidence.trained)
    join = dataflow.join_with_loss(cause.path) if is_cut and cause.wrt and cause.wrt.tensor.owner else None
    if join is None or cause.wrt is None:
        return False
    return dataflow.is_copy(cause.wrt) or (stands_alone and dataflow.is_comparison(cause.path[join:]))


def _serves_an_inputs_gradient(cause: Cause, stands_alone: bool, evidence: Evidence) -> bool:
    """The cut makes a leaf whose gradient the code wants, or is the derivative by an input, as for a saliency map."""
    if leads_to_a_wanted_leaf(cause, evidence):
        return True
    calls = [graph.backward for graph in evidence.graphs if graph.backward.stack is cause.stack]
    by_an_input = any(call.asked and not any(value.tensor.parameter for value in call.asked) for call in calls)
    return cause.kind == "first-order" and stands_alone and bool(evidence.trained) and by_an_input


def _is_the_loss(tensors: set[SeenTensor], training: Training) -> bool:
    """It scores a result of the weights that learn, as a reward model does. A head's output would meet labels."""
    for _, (*_, graph) in training.passes:
        uses = [edge for value in graph.routes.cost for edge in edges_into(value) if edge.source.tensor in tensors]
        if uses:
            last = max(uses, key=lambda edge: edge.op.index).result
            joins = (edge.op.inputs for edge in graph.routes.path(last) if len(edge.op.inputs) > 1)
            if last not in computed_from(graph, training.learners) or any(v.shape for inputs in joins for v in inputs):
                return False
    return True


def _makes_a_target(tensors: set[SeenTensor], training: Training) -> bool:
    """What it makes of the data alone is compared with a result of the weights that learn, as a teacher's is."""
    for _, (*_, graph) in training.passes:
        if tensors.isdisjoint(graph.backward.leaves):
            continue
        learned = computed_from(graph, training.learners)
        targets = computed_from(graph, tensors) - learned
        joins = (edge for value in learned for edge in edges_into(value) if edge.source in targets)
        for path in ([edge, *graph.routes.path(edge.result)] for edge in joins if not edge.source.tensor.parameter):
            layers = (value for edge in path for value in edge.op.inputs if value.tensor.parameter and value.shape)
            if not any(layers) and dataflow.is_comparison(path):
                return True
    return False
