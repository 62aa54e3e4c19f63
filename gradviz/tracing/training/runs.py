"""Give each backward pass and each step to its run, and begin a new run when other weights start to train."""

import itertools
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence

import torch
from torch import Tensor

from gradviz.tracing.ops.nodes import leaves_behind
from gradviz.tracing.ops.tensors import Tensors
from gradviz.tracing.record.entries import BackwardPass, CallStack, Op, SeenTensor, Value
from gradviz.tracing.record.record import MAX_OPS, Record, Step
from gradviz.tracing.record.run import Run
from gradviz.tracing.record.upstream import upstream
from gradviz.tracing.state import State
from gradviz.tracing.training.run_recorder import RunRecorder

#: This many runs keep their evidence, and can be resumed or asked about. Older ones are judged and closed.
MAX_OPEN = 8
#: Once passes have come back to its weights this often, a run is a loop, which other weights do not join.
_A_LOOP = 2


class Runs:
    def __init__(self, record: Record, tensors: Tensors, *, light: bool) -> None:
        self._record, self._tensors, self._light = record, tensors, light
        self._numbers = itertools.count(1)
        #: Where each `.grad` was cleared since the last pass.
        self._cleared: dict[SeenTensor, CallStack] = {}
        #: By their number, and with the current one last.
        self._open: dict[int, RunRecorder] = {}
        self.current = self._new(0)
        #: Runs before this number are of code that has been edited since, and are not resumed.
        self.first_of_the_code = 0
        #: Told just before the current run changes to this one, and just before a run's evidence is dropped.
        self.on_switch: Callable[[RunRecorder], None] = lambda _: None
        self.on_close: Callable[[Run], None] = lambda _: None

    @property
    def open(self) -> list[Run]:
        """In the order in which they began."""
        return [self._open[number].run for number in sorted(self._open)]

    def passes(self) -> list[BackwardPass]:
        return sorted((one for run in self.open for one in run.passes()), key=lambda one: one.index)

    def before_pass(self, backward: BackwardPass) -> None:
        """The pass is recorded, so all that its loss is computed from is known, also behind a cut."""
        leaves = [tensor for tensor in backward.leaves if tensor.value]
        if not backward.fills_grad:  # a derivative belongs to the `backward()` that follows, if one does
            self._claim([] if self.current.run.pass_count else leaves)
            return
        if self.current.repeats >= _A_LOOP and self._resume(leaves):
            self._claim(leaves)
            return
        ops = upstream(backward.outputs, through_updates=False)
        behind = [v.tensor for op in ops for v in op.inputs if v.leaf and (v.requires_grad or v.tensor.parameter)]
        if not self._resume(leaves or behind) and (leaves or behind):
            if any(self._is_learning(tensor) for tensor in behind) and not self._is_a_later_stage(leaves):
                self.current.takes_new_weights = True
            elif self.current.repeats >= _A_LOOP or self._is_a_later_experiment(backward, leaves or behind):
                self._begin(ops, backward.outputs)
        self._claim(leaves, behind)

    def before_light_pass(self, loss: Tensor) -> None:
        """Only the pass's graph is known. Its first weight settles the usual case."""
        current, known = self.current, self._tensors.known
        for leaf in leaves_behind(loss):
            if (seen := known(leaf)) and seen.run == current.run.number:
                current.repeats += 1
                return
        leaves = [self._tensors.seen(leaf) for leaf in leaves_behind(loss)]
        if leaves and not self._resume(leaves) and current.repeats >= _A_LOOP and not current.takes_new_weights:
            self._switch(self._new(self._record.clock + 1), self._record.step)
        self._claim(leaves)

    def before_step(self, optimizer: torch.optim.Optimizer) -> None:
        """Runs that take turns may each run backward before either takes its step."""
        if len(self._open) > 1 and id(optimizer) not in self.current.run.stepped:
            first = next((tensor for group in optimizer.param_groups for tensor in group["params"]), None)
            seen = None if first is None else self._tensors.known(first)
            other = self._open.get(seen.run) if seen and seen.run >= self.first_of_the_code else None
            if other and other is not self.current and other.run.pass_count > other.run.passes_at_step:
                self._switch(other, Step())

    def begin_afresh(self, began: int, step: Step) -> None:
        """New code takes over, and goes on with `step`. An older run ends as soon as a pass reaches its weights."""
        self._switch(self._new(began), Step())
        self._go_on_with(step)
        self.first_of_the_code = self.current.run.number

    def close_dead(self) -> None:
        """Nobody can ask about a run of earlier code whose weights are gone."""
        for run in self.open:
            if run.number < self.first_of_the_code and all(tensor.ref() is None for tensor in run.weights):
                self._drop(run)

    def _new(self, began: int) -> RunRecorder:
        run = Run(self._record, next(self._numbers), began)
        self._open[run.number] = RunRecorder(run, self._tensors, self._cleared, light=self._light)
        return self._open[run.number]

    def _resume(self, tensors: Collection[SeenTensor]) -> bool:
        """Make the run of these weights the current one, if they have one."""
        numbers = {tensor.run for tensor in tensors}
        own = [one for number, one in self._open.items() if number in numbers and number >= self.first_of_the_code]
        if own and own[-1] is not self.current:
            self._switch(own[-1], Step())
        self.current.repeats += bool(own)
        return bool(own)

    def _is_learning(self, tensor: SeenTensor) -> bool:
        """Whether the current run changes it. What is computed from such a weight is a part of that run."""
        run, write = self.current.run, tensor.memory.last_write
        if tensor.run != run.number:
            return False
        first = next((one.index for one in run.passes()), self._record.clock)
        return run.of(tensor).ever_good or run.of(tensor).ever_returned or bool(write and write.op.index > first)

    def _is_a_later_stage(self, weights: Collection[SeenTensor]) -> bool:
        """A loop has ended, a new optimizer was made, and these parameters are no copies of that loop's."""
        run = self.current.run
        if self.current.repeats < _A_LOOP or not (run.last_pass and any(one.parameter for one in weights)):
            return False
        if not any(one.made_at >= run.last_pass.index for one in self._record.optimizers.values()):
            return False
        sources = (value.tensor for op in upstream(filter(None, (one.value for one in weights))) for value in op.inputs)
        return not any(one.run == run.number for one in sources)

    def _is_a_later_experiment(self, backward: BackwardPass, weights: Collection[SeenTensor]) -> bool:
        """Models that train side by side are made before either's first pass, or take turns at one line."""
        last = next(reversed(self.current.run.passes()), None)
        if last is None or last.stack.line == backward.stack.line:
            return False
        return all(one.born and not one.born.origin and one.born.index > last.index for one in weights)

    def _begin(self, ops: set[Op], outputs: Sequence[Value]) -> None:
        """The step in progress is the new run's from its first op on, and that run has all `ops` that it builds on."""
        step = self._record.step
        began = min(
            (op.index for op in step.ops if op in ops and op.outputs and op.outputs[0].from_trainable),
            default=outputs[0].op.index,
        )
        tail = Step(deque(op for op in step.ops if op.index < began), [one for one in step.passes if one.index < began])
        own = sorted(
            {*(op for op in ops if not op.forgotten), *step.ops} - ({*tail.ops} - ops), key=lambda op: op.index
        )
        self._record.step = Step()
        self._switch(self._new(began), tail)
        self._go_on_with(Step(deque(own), step.passes[len(tail.passes) :]))

    def _go_on_with(self, step: Step) -> None:
        """A new run takes over the step in progress, with its calls of `autograd.grad`."""
        self._record.step = step
        for tensor, state in (pair for call in step.passes for pair in call.delivered.items()):
            self.current.run.follow(tensor).ever_returned |= state is State.GOOD

    def _switch(self, to: RunRecorder, tail: Step) -> None:
        old = self.current
        if tail is self._record.step:
            self._record.step = Step()
        old.catch_up()
        self.on_switch(to)
        self._record.readings.run_callbacks()
        old.run.leave(tail)
        to.run.is_current, to.run.resting = True, old.run.resting
        self.current = self._open[to.run.number] = self._open.pop(to.run.number)
        if not (old.run.gradient_events or old.run.passes() or old.run.step_count):
            self._replace(old.run)
        while len(self._open) > MAX_OPEN or (len(self._open) > 1 and sum(run.size for run in self.open) > MAX_OPS):
            oldest = next(iter(self._open.values())).run
            self.on_close(oldest)
            self._drop(oldest)

    def _claim(self, reached: Iterable[SeenTensor], behind: Iterable[SeenTensor] = ()) -> None:
        """A weight that the pass is only computed from stays with its own run, if it has one."""
        run = self.current.run
        for tensor in reached:
            if tensor.run < self.first_of_the_code and tensor.run in self._open:
                self._replace(self._open[tensor.run].run)
            tensor.run = run.number
            run.follow(tensor)
        for tensor in behind:
            if not tensor.run:
                tensor.run = run.number
                run.follow(tensor)
            elif tensor.run != run.number and tensor.run in self._open:
                self._open[tensor.run].run.follow(tensor).serves_a_later_run |= tensor.run < run.number

    def _replace(self, old: Run) -> None:
        """The current run takes the place of one that is not to be judged."""
        for tensor, weight in old.weights.items():
            tensor.run = 0 if tensor.run == old.number else tensor.run
            if weight.by_pass.gap > 0 if weight.by_pass.good else weight.had_ended:
                self.current.run.follow(tensor).had_ended = True
        self._drop(old)

    def _drop(self, run: Run) -> None:
        """A notebook thins its record between cells, by what its variables need."""
        for op in () if self._record.of_cells else run.ops():
            for value in op.outputs:
                if value.node:
                    self._record.by_node.pop(value.node[0], None)
        del self._open[run.number]
        run.drop_evidence()
