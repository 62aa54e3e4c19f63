"""Record the traced code's own backward passes, and its looks at the gradients."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gradviz.tracing import internals
from gradviz.tracing.backward.graph import Gradients, Watcher, copy_graph
from gradviz.tracing.backward.probe import Probe
from gradviz.tracing.measure import states_of, summary_of, tensors_in
from gradviz.tracing.ops.nodes import nodes_behind
from gradviz.tracing.ops.tensors import Tensors
from gradviz.tracing.record.entries import BackwardPass, CallStack, Node, Op, Raised, Read
from gradviz.tracing.record.record import Record
from gradviz.tracing.state import State
from gradviz.tracing.training.grad_tracker import stamp_of
from gradviz.tracing.training.runs import Runs


@dataclass(eq=False)
class RunningPass:
    backward: BackwardPass
    watcher: Watcher
    #: What stands in the record for a call of `autograd.grad`, and whether its results have a graph.
    call: Op
    creates_graph: bool
    older_nodes: set[Any]
    #: Tensors that may get a `.grad` with no node of their own in the graph, and what they held before.
    unwatched: list[tuple[Tensor, tuple[int, int] | None]]


class PassRecorder:
    def __init__(self, record: Record, tensors: Tensors, runs: Runs, probe: Probe) -> None:
        self._record, self._tensors, self._runs, self._probe = record, tensors, runs, probe

    def prepare(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], stack: CallStack) -> RunningPass:
        """Before `backward` or `autograd.grad`, which pass all but their tensors by keyword."""
        tensors = self._tensors
        outputs = tensors_in(args[0])
        asked = tensors_in(args[1] if name == "grad" else kwargs.get("inputs"))
        keeps, creates_graph = kwargs.get("retain_graph"), bool(kwargs.get("create_graph"))
        output_values = tuple(tensors.value(tensor, stack) for tensor in outputs)
        asked_values = tuple(tensors.value(tensor, stack) for tensor in asked)
        frees = not (creates_graph if keeps is None else keeps)
        backward = BackwardPass(self._record.clock, stack, output_values, asked_values, name != "grad", frees)
        copies = copy_graph(backward, outputs, tensors)
        self._runs.before_pass(backward)
        if backward.fills_grad:
            self._runs.current.catch_up()
        seeds = tensors_in([kwargs.get(key) for key in ("grad_outputs", "gradient", "grad_tensors")])
        call = Op(0, "grad", stack, (*output_values, *(tensors.value(s, stack) for s in seeds if s.requires_grad)))
        marks = creates_graph and not backward.too_deep
        older = {*copies, *nodes_behind(seeds)} if marks else set()

        def mark(node: Node, grads: Gradients) -> None:
            tensors.nodes.mark_derived(grads, older, call, node)

        # Reentrant checkpoints and retained tensors get a `.grad` without a node of their own in the graph.
        leaves = tensors.trainable_leaves() if backward.too_deep else tensors.parameters()
        unwatched = [
            (tensor, stamp_of(tensor.grad))
            for tensor in ((*leaves, *tensors.retained(), *outputs) if backward.fills_grad else ())
            if tensors.keeps_grad(tensor) and (backward.too_deep or tensors.seen(tensor) not in backward.leaves)
        ]
        watcher = Watcher(self._record, backward, copies, mark if marks else None)
        watcher.handles += self._probe.before_pass(copies)
        return RunningPass(backward, watcher, call, creates_graph, older, unwatched)

    def failed(self, running: RunningPass, error: Exception) -> None:
        backward = running.backward
        backward.error, backward.measured = Raised.of(error), False
        running.watcher.read()
        running.unwatched = []  # the error's frames lead here, and IPython keeps those
        self._close(backward)

    def finished(self, running: RunningPass, result: Any, nodes: range) -> None:
        backward = running.backward
        if backward.fills_grad:
            changed = [(tensor, tensor.grad) for tensor, stamp in running.unwatched if stamp_of(tensor.grad) != stamp]
            states = states_of([grad for _, grad in changed], self._record.readings)
            running.watcher.read()
            for seen, node in backward.leaves.items():
                if node.incoming and seen.value and seen.value.requires_grad:
                    backward.delivered[seen] = node.incoming[0]
            for (tensor, _), state in zip(changed, states, strict=True):
                backward.delivered.setdefault(self._tensors.seen(tensor), state)
            self._runs.current.steps.pass_ended(backward)
            self._runs.current.pass_ended(backward)
        else:
            self._returned(running, result, nodes)
        if len(backward.outputs) == 1 and (loss := backward.outputs[0].number) is not None:
            self._runs.current.meter.loss_without_a_step(backward.stack, loss)
        run = self._runs.current.run
        # A derivative's NaN harms no weight until a `backward()` hands it on.
        is_first = run.first_non_finite is None or (backward.fills_grad and not run.first_non_finite.fills_grad)
        if is_first and any(state.non_finite for state in backward.delivered.values()):
            overflowed_on_purpose = self._record.scales_loss and not _was_non_finite_before_scaling(backward)
            run.first_non_finite = run.first_non_finite if overflowed_on_purpose else backward
        elif run.first_non_finite and _recovers(backward, run.first_non_finite):
            run.recovering_lines.add(backward.stack.line)
        self._close(backward)
        self._probe.after_pass(run)

    def grad_read(self, tensor: Tensor, grad: Tensor | None, stack: CallStack) -> None:
        value, last = self._tensors.value(tensor, stack), self._runs.current.run.last_pass
        if grad is not None and last is not None:
            known = self._tensors.seen(grad).value
            if known is None or known.op.index <= last.index:
                op = self._record.add(".grad", last.stack, last.outputs)
                op.cut = None if grad.requires_grad else "first-order"
                self._tensors.made(grad, op)
        if grad is not None and stack.by_user and stack.user and stack.user.method_called_next() == "zero_":
            self._runs.current.steps.cleared[value.tensor] = stack
            return  # a clearing is no look at it
        self._runs.current.grad_read(tensor, value.tensor)
        by_an_optimizer = self._runs.current.meter.inside_step and not torch.is_grad_enabled()
        if stack.by_user and not by_an_optimizer:
            reads = last.reads if last else self._record.early_reads
            summary = None if grad is None else summary_of(grad, self._record.readings)
            cleared_at = self._runs.current.steps.cleared.get(value.tensor)

            def note() -> None:
                earlier = reads.get(value.tensor)
                if earlier is None or earlier.state is not State.GOOD:
                    reads[value.tensor] = Read(value, summary.state if summary else State.NONE, stack, cleared_at)

            self._record.readings.then(note)

    def _returned(self, running: RunningPass, grads: Gradients, nodes: range) -> None:
        """`autograd.grad` gave these for the tensors that it was asked about."""
        backward, op = running.backward, self._record.commit(running.call)
        run = self._runs.current.run
        run.grad_call_count += 1
        op.cut = None if running.creates_graph else "first-order"
        if running.older_nodes:
            self._tensors.nodes.mark_derived(grads, running.older_nodes, op, None)
        else:
            op.nodes = nodes
        depth = max((output.depth for output in backward.outputs), default=0)
        results = [None if grad is None else self._tensors.made(grad, op, hidden=depth) for grad in grads]
        for grad, result in zip(grads, results, strict=True):
            if grad is not None and result:
                self._tensors.measure(grad, result)
        running.watcher.read()
        for value, result in zip(backward.asked, results, strict=False):
            backward.delivered[value.tensor] = state = result.health if result else State.NONE
            run.follow(value.tensor).ever_returned |= state is State.GOOD

    def _close(self, backward: BackwardPass) -> None:
        record = self._record
        if backward.frees and (not record.freeing_stacks or record.freeing_stacks[-1][1].line != backward.stack.line):
            record.freeing_stacks.append((internals.next_node_number(), backward.stack))
        record.add_pass(backward)
        if backward.fills_grad:
            for value in backward.outputs:
                value.backward = backward
            self._runs.current.run.end_step()


def _recovers(backward: BackwardPass, spoiled: BackwardPass) -> bool:
    """Whether the line that overflowed now gives good gradients, and leaves none where the bad ones went."""
    if backward.stack.line != spoiled.stack.line or set(backward.delivered.values()) != {State.GOOD}:
        return False
    return not backward.fills_grad or not any(
        seen.parameter or seen in backward.delivered for seen in spoiled.delivered
    )


def _was_non_finite_before_scaling(backward: BackwardPass) -> bool:
    return any(source.health.non_finite for output in backward.outputs for source in output.op.inputs)
