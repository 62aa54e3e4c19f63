"""Gather the evidence. This is the only step of a diagnosis that looks at real tensors, or runs a pass."""

import dataclasses
import traceback
from collections.abc import Mapping, Sequence

from torch import Tensor

from gradviz.data.finding import Remark
from gradviz.diagnosis.graph.arrivals import Arrival, arrivals_of, inputs_of
from gradviz.diagnosis.graph.assignments import in_function, in_history
from gradviz.diagnosis.graph.evidence import Evidence
from gradviz.diagnosis.graph.failure import failures_of
from gradviz.diagnosis.graph.names import Names
from gradviz.diagnosis.graph.pass_graph import PassGraph
from gradviz.diagnosis.rules.errors import table as errors
from gradviz.diagnosis.wording import remark
from gradviz.probes import side_pass
from gradviz.tracing import catalog, internals
from gradviz.tracing.record.entries import BackwardPass, CallStack, SeenTensor, Value
from gradviz.tracing.record.run import Run
from gradviz.tracing.record.upstream import upstream
from gradviz.tracing.recorder import Recorder
from gradviz.tracing.source.lines import CodeLine, Owner, owner_of, variables_of
from gradviz.tracing.source.sources import running_shell
from gradviz.tracing.state import State
from gradviz.tracing.tape import is_weight

_HOOKS_UNCALLED = "Backward has not run, so the gradient hooks were not called; they can still change the result."
_SHAPE_ONLY = "Only the graph was checked, not the gradient's values. Run backward as well for those."
_GUESSED = "No backward ran in this code, so no .grad was filled. This result was taken as the output:"
_PART_OF_A_PASS = "Backward has already run through this output, from a later result. That whole pass was judged:"
_FROM_GRADS = "Backward cannot run from this output again, so its graph and the present .grad values were judged."
_STALE = "The code stopped before it made the output that you named. That tensor is an older one, and was not judged."


def gather(
    recorder: Recorder,
    run: Run,
    ending: BaseException | None,
    variables: Mapping[SeenTensor, str],
    output: Tensor | None,
    wrt: Sequence[Tensor] | None,
    *,
    modules_named: bool,
    asserting: bool,
) -> Evidence:
    """The evidence of one run. `ending` is what the block raised while that run was under way."""
    record, tensors = recorder.record, recorder.tensors
    error = ending if isinstance(ending, Exception) else None
    interrupted = ending is not None and not isinstance(ending, Exception | SystemExit)
    graphs = tuple(PassGraph(run, backward) for backward in run.passes())
    names = Names(run, {**_names_from_reads(run), **variables})
    notes: list[Remark] = []
    doubts: list[Remark] = []
    with internals.unobserved():  # a subclass, such as a lazy parameter, may refuse to be looked at
        values = None if wrt is None else tuple(tensors.value(tensor, CallStack()) for tensor in wrt)
        failures = failures_of(error, recorder, graphs, names, values or ())
        if output is not None and (error or interrupted):
            value = tensors.value(output, CallStack())
            if value.op.origin and value.backward is None:
                output = None
                notes.append(Remark(_STALE))
        idle = tuple(seen for tensor, seen in tensors.live() if run.is_current and _is_idle(tensor, seen, run))
    named = output is not None
    if output is None and not interrupted and _needs_a_guess(run, error, wrt):
        output = _likely_output(recorder, any_at_all=wrt is not None or bool(record.early_reads))
        if output is not None:
            notes.append(remark(_GUESSED, tensors.value(output, CallStack()).op.stack))
    single = None if output is None else _pass_from(recorder, run, output, graphs, notes, doubts)
    latest = [single] if single else list({graph.backward.stack.line: graph for graph in graphs}.values())[-2:]
    refused = (failure.op for failure in failures if failure.op and not failure.graph)
    latest += [PassGraph(run, BackwardPass(record.clock, op.stack, op.inputs[:1])) for op in refused]
    return Evidence(
        run,
        dataclasses.replace(names, arrivals=_arrivals(recorder, latest, error)),
        graphs,
        single,
        named,
        values,
        modules_named,
        failures,
        interrupted,
        asserting,
        idle,
        (*notes,),
        (*doubts,),
    )


def _arrivals(recorder: Recorder, graphs: Sequence[PassGraph], error: Exception | None) -> tuple[Arrival, ...]:
    """The function in which an error was raised still has its variables, so its assignments count too."""
    shell = running_shell()
    if shell is None or not any(map(inputs_of, graphs)):
        return ()
    variables, history = dict(shell.user_ns), in_history(shell)
    for frame, line in traceback.walk_tb(error.__traceback__) if error else ():
        if owner_of(frame.f_code.co_filename) is Owner.USER and frame.f_locals is not shell.user_ns:
            variables |= variables_of(frame)
            history += in_function(CodeLine(frame.f_code, line))
    with internals.unobserved():
        return tuple(one for graph in graphs for one in arrivals_of(graph, recorder.tensors, variables, history))


def _names_from_reads(run: Run) -> dict[SeenTensor, str]:
    reads = [*run.record.early_reads.values(), *(read for one in run.passes() for read in one.reads.values())]
    return {read.value.tensor: read.stack.user.owner_of_attribute() for read in reads if read.stack.user}


def _is_idle(tensor: Tensor, seen: SeenTensor, run: Run) -> bool:
    """While the record rests, a plain tensor with no history may be the result of the last update."""
    is_unused = seen.value is None and not seen.inside_a_call and (seen.parameter or not run.resting)
    return is_unused and tensor.requires_grad and is_weight(tensor) and tensor.grad is None


def _needs_a_guess(run: Run, error: Exception | None, wrt: Sequence[Tensor] | None) -> bool:
    """In code that stopped halfway, the latest result is no output, unless what stopped it is a missing `.grad`."""
    record, passes, has_wrt = run.record, run.passes(), wrt is not None
    if (
        not run.is_current
        or run.gradient_events
        or any(one.fills_grad for one in passes)
        or (passes and passes[-1].error)
    ):
        return False
    if record.may_train_unseen and (wrt is None or any(is_weight(one) and one.grad is not None for one in wrt)):
        return False
    if run.light_steps or any(optimizer.dropped_loss for optimizer in run.optimizers()):
        return False
    if not has_wrt and any(read.state is not State.GOOD for read in record.early_reads.values()):
        return error is None or errors.may_follow_from_a_missing_grad(error)
    return error is None and (has_wrt or not (passes or record.differentiated_unseen))


def _likely_output(recorder: Recorder, *, any_at_all: bool) -> Tensor | None:
    """The latest scalar that is still alive, or else the latest tensor. Unasked, plain data is no output."""
    ranked = [
        ((value.from_trainable, tensor.numel() == 1, value.requires_grad, value.op.index), tensor)
        for tensor, seen in recorder.tensors.live()
        if (value := seen.value) and value.floating and not seen.parameter and not value.op.origin
        if value.op.name not in (".grad", "grad") and (value.op.inputs or value.op.foreign)
        if any_at_all or not _is_a_saved_weight(value)
    ]
    if not ranked:
        return None
    (from_trainable, *_), output = max(ranked, key=lambda pair: pair[0])
    ops = upstream([recorder.tensors.value(output, CallStack())])
    has_weights = any(value.tensor.parameter or value.tensor.frozen_by for op in ops for value in op.inputs)
    return output if any_at_all or from_trainable or has_weights or recorder.record.escapes else None


def _is_a_saved_weight(value: Value) -> bool:
    while value.op.name in catalog.COPYING and value.op.inputs and not value.tensor.parameter:
        value = value.op.inputs[0]
    return value.tensor.parameter


def _pass_from(
    recorder: Recorder, run: Run, output: Tensor, graphs: Sequence[PassGraph], notes: list[Remark], doubts: list[Remark]
) -> PassGraph:
    """The pass that ran from `output`, or else one that is run now, on the side."""
    own = recorder.tensors.value(output, CallStack()).backward
    for graph in graphs:
        if graph.backward is own and not (own.error and errors.is_about_the_seed(own.error)):
            return graph
    backward = side_pass.run(recorder, output)
    if backward.error and (walked := _pass_through(recorder, output, graphs)):
        notes.append(remark(_PART_OF_A_PASS, walked.backward.stack))
        return walked
    if side_pass.has_gradient_hooks(recorder):
        if any(state is not State.GOOD for state in backward.delivered.values()):
            backward = side_pass.run(recorder, output, hooks=True)  # a hook may mend what was found
        else:
            doubts.append(Remark(_HOOKS_UNCALLED))
    if backward.error and _only_the_side_pass_fails(run, backward):
        backward, _ = side_pass.shape_only(recorder, output)
        backward.delivered = side_pass.present_grads(recorder, backward)
        notes.append(Remark(_FROM_GRADS))
    if not backward.measured and not backward.error and not (backward.leaves.keys() <= backward.delivered.keys()):
        doubts.append(Remark(_SHAPE_ONLY))
    return PassGraph(run, backward)


def _pass_through(recorder: Recorder, output: Tensor, graphs: Sequence[PassGraph]) -> PassGraph | None:
    """The pass that has already gone through `output`, on its way from a later result."""
    value = recorder.tensors.value(output, CallStack())
    whole = (one for one in reversed(graphs) if one.backward.fills_grad and not one.backward.error)
    return next((one for one in whole if one.node_of(value)), None)


def _only_the_side_pass_fails(run: Run, backward: BackwardPass) -> bool:
    """A graph that no recorded pass freed was freed by the user's own backward, before or after the trace.

    It is a fault only where a new output is built on it.
    """
    assert backward.error is not None
    failed = backward.failed
    all_older = all(output.op.origin == "earlier" for output in backward.outputs)
    if errors.is_freed_graph(backward.error) and failed and (all_older or failed.key[0] >= run.record.first_node):
        freed_in_trace = any(one.frees and failed.key in one.nodes for one in run.passes())
        return not freed_in_trace
    return errors.forbids_retaining(backward.error)
