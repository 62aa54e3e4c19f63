"""A notebook's cells under one trace: where a run begins, what is said unasked, and what an answer is about."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import FrameType
from typing import Any

from torch import Tensor

from gradviz.cells.edits import Cell, in_view_of_edits
from gradviz.cells.recorder import CellRecorder
from gradviz.data.finding import DIVERGENCE, LEARNS, OF_LEARNING
from gradviz.diagnosis import limits
from gradviz.diagnosis.result import Diagnosis
from gradviz.diagnosis.rules.errors import table as errors
from gradviz.diagnosis.trace import Trace, Wrt
from gradviz.tracing import carry_over, internals
from gradviz.tracing.patches import recording
from gradviz.tracing.record.entries import BackwardPass, CallStack, Optimizer, SeenTensor, Value
from gradviz.tracing.record.upstream import graph_behind, upstream

_CELLS_KEPT = 256
#: The record is thinned after a cell once this many ops have come in.
THIN_AFTER = 1_000


class _Unfinished(BaseException):
    """Stands for the end of a cell in the middle of a training step, or for the interrupt that ended one."""


class CellTrace(Trace):
    """A trace that is open in one cell after another.

    Its answers are about the runs since the code last changed. Whether a cell changes it is
    decided at its first backward, so that cells which only look at the results leave the answer as it is.
    """

    def __init__(
        self, namespace: dict[str, Any], after_backward: Callable[[int], None] | None = None, ignore: Iterable[str] = ()
    ) -> None:
        super().__init__(namespace=namespace, ignore=ignore)
        self._user_ns = namespace
        with internals.unobserved():
            self.cell_recorder = CellRecorder(sys._getframe(), namespace, after_backward, self._before_first_pass)
        self._use(self.cell_recorder)
        self._cells: deque[Cell] = deque(maxlen=_CELLS_KEPT)
        self._cell = Cell("", None, 0)
        #: The record's clock at the latest cells' passes, and when it was last thinned.
        self._pass_clocks: deque[int] = deque(maxlen=_CELLS_KEPT)
        self._thinned = 0
        #: Of the present code: its cells' sources, what its passes computed, and its optimizers.
        self._sources: set[str] = set()
        self._computations: set[object] = set()
        self._optimizers: list[object] = []
        #: Whether that is a whole experiment, which new code does not go on with: it had a loop, or a finding.
        self._concluded = False
        self._interrupted = False
        #: Whether a cell raised while it trained, and so may have left its step half done.
        self._died = False
        #: The counts of steps, and of gradients made, when the running cell began.
        self._before_cell = (0, 0)
        #: The answer for the latest error. The error itself would keep the variables of its frames alive.
        self._of_error: Diagnosis | None = None
        recording.start(self.cell_recorder)
        self.cell_recorder.end_cell()
        self.cell_recorder.summaries.add_models(list(namespace.values()))

    @property
    def is_empty(self) -> bool:
        """Whether no cell has computed anything yet."""
        self._note_work()
        return not any(cell.computed or cell.ran_backward or cell.raised for cell in self._cells)

    def weights(self) -> set[SeenTensor]:
        """Those of the runs that the present code has trained."""
        runs = self.recorder.runs
        return {tensor for run in runs.open if run.number >= runs.first_of_the_code for tensor in run.weights}

    def cell_with(self, line: str) -> str | None:
        """The front end's identity of the latest cell that has this line."""
        return next((cell.identity for cell in reversed(self._cells) if cell.has(line)), None)

    def close(self) -> None:
        recording.stop(self.cell_recorder)

    def begin_cell(self, source: str, identity: str | None) -> None:
        self.cell_recorder.begin_cell()
        record = self.recorder.record
        self._cell = Cell(source, identity, record.clock)
        self._before_cell = (self.recorder.run.step_count, self.recorder.run.gradient_events)
        self._cells.append(self._cell)

    def end_cell(self, error: BaseException | None) -> Diagnosis | None:
        """The diagnosis, if the cell trained or raised an error that concerns gradients."""
        cell = self._cell
        self._pause(error)
        trained = cell.ran_backward or self._stepped_since(cell.began) or self._steps_in_cell() > 0
        self._died |= trained and error is not None
        evaluated = self.recorder.glimpses.uses.last_cell == cell.began
        if not (cell.computed or trained or error or evaluated):
            return None
        diagnosis = self._after_error(error) if isinstance(error, Exception) else None
        if trained and not isinstance(error, Exception):
            self._interrupted = error is not None and not isinstance(error, SystemExit)
            diagnosis = self._after_training()
        elif self.cell_recorder.grad_calls > limits.A_LOOP and self.recorder.run.unstepped and error is None:
            diagnosis = self._after_derivatives()
        elif evaluated and error is None:
            diagnosis = self._after_evaluation()
        self._concluded |= (diagnosis is not None and not diagnosis.ok) or self.cell_recorder.passes > 2
        self._tidy()
        return diagnosis if diagnosis is None or diagnosis.ok else in_view_of_edits(diagnosis, self._cells)

    def ask(self, output: Tensor | None, wrt: Wrt | None, frame: FrameType | None) -> Diagnosis:
        self.recorder.catch_up()
        self._note_work()
        if self._of_error and output is None and wrt is None:
            diagnosis = self._of_error
        else:
            diagnosis = self._answer(_Unfinished() if self._interrupted else None, output, wrt, frame)
        self._concluded |= not diagnosis.ok
        return diagnosis if output is not None else in_view_of_edits(diagnosis, self._cells)

    def verdict_so_far(self) -> Diagnosis:
        """The diagnosis of the present code. Unlike a question, this leaves open how its run goes on."""
        return self._answer(_Unfinished() if self._interrupted else None)

    def end_cell_and_ask(self, error: BaseException | None, output: Tensor | None, wrt: Wrt | None) -> Diagnosis:
        """What `%%gradviz` shows: the answer for this cell, with all that it was computed from."""
        self._pause(error)
        if not (self._cell.ran_backward or self.cell_recorder.read_a_grad):
            self._restart([])
        diagnosis = self._answer(error, output, wrt)
        self._cell.raised, self._concluded = isinstance(error, Exception), True
        self._interrupted = not (error is None or isinstance(error, Exception | SystemExit))
        self._of_error = diagnosis if self._cell.raised else None
        self._tidy()
        return diagnosis

    def _pause(self, error: BaseException | None) -> None:
        if error is not None:
            internals.finish_mode_calls(error)
        self.cell_recorder.end_cell()
        if isinstance(error, KeyboardInterrupt):
            self.recorder.grad_modes.after_interrupt()
        if isinstance(error, Exception) and any(
            one.index >= self._cell.began and one.error for one in self.recorder.run.passes()
        ):
            self._of_error = None  # with no restart, which would forget this error's pass too
        self._note_work()

    def _answer(
        self,
        ending: BaseException | None,
        output: Tensor | None = None,
        wrt: Wrt | None = None,
        frame: FrameType | None = None,
    ) -> Diagnosis:
        self.name_variables(self._user_ns, self._latest_code())
        self._ending = ending
        try:
            return self._diagnose(output, wrt, frame)
        finally:
            self._ending, self._variables = None, {}

    def _after_error(self, error: Exception) -> Diagnosis | None:
        cell = self._cell
        missing_grad = self.cell_recorder.read_a_grad and errors.may_follow_from_a_missing_grad(error)
        concerns_us = errors.concerns_gradients(error)
        if not (concerns_us or missing_grad or cell.computed or self.recorder.record.hooks):
            return None
        diagnosis = self._answer(error)
        kinds = {finding.kind for finding in diagnosis.findings} - {"untraced"}
        concerns_us |= "hook" in kinds or (bool(kinds) and (missing_grad or cell.ran_backward))
        if concerns_us or cell.computed:
            self._of_error, cell.raised = diagnosis, True
        return diagnosis if concerns_us else None

    def _after_training(self) -> Diagnosis | None:
        """The next cell may finish a step that this one began, so only what that cannot mend counts."""
        record = self.recorder.record
        if self._steps_in_cell() >= limits.A_LOOP and self.recorder.run.gradient_events == self._before_cell[1]:
            return self._after_steps_alone()
        if self._unfed_in_cell():
            return self._answer(None)
        last = next((one for one in reversed(self.recorder.run.passes()) if one.fills_grad), None)
        if last is None or last.error:  # the cell has caught that error itself
            return None
        is_whole = self._stepped_since(last.index) or self.recorder.run.passes_at_step == self.recorder.run.pass_count
        if self._interrupted or is_whole or self.cell_recorder.passes > 2:
            return self._answer(_Unfinished() if self._interrupted else None)
        held = {tensor for optimizer in record.optimizers.values() for tensor in optimizer.tensors}
        if not any(tensor.parameter or tensor in held for tensor in last.leaves):
            return None  # a derivative by plain tensors is no training
        return None if self._answer(_Unfinished()).ok else self._answer(None)

    def _after_evaluation(self) -> Diagnosis | None:
        """A step may be half done, so only what the use of the model shows is said."""
        diagnosis = self._answer(_Unfinished() if self._interrupted else None)
        is_of_the_use = any(finding.kind in OF_LEARNING for finding in diagnosis.findings)
        return diagnosis if is_of_the_use or diagnosis.verdict.alarming else None

    def _after_derivatives(self) -> Diagnosis | None:
        """A loop of `autograd.grad` seldom trains, so it is only spoken of if its loss blows up or creeps."""
        diagnosis = self._answer(None)
        faulty = diagnosis.verdict.faulty_checks
        return diagnosis if DIVERGENCE in faulty or LEARNS in faulty or not faulty else None

    def _after_steps_alone(self) -> Diagnosis | None:
        """A loop has lost its backward. If it runs no model either, it only draws a schedule."""
        began = self._cell.began
        stepped = [one for one in self.recorder.run.stepped.values() if one.step_began >= began]
        uses = (tensor.last_use for optimizer in stepped for tensor in optimizer.tensors)
        if not any(use and use.index > began for use in uses):
            return None
        self._restart([], stepped)
        return self._answer(None)

    def _unfed_in_cell(self) -> list[Optimizer]:
        optimizers = self.recorder.run.stepped.values()
        return [one for one in optimizers if one.unfed_steps >= limits.A_LOOP and one.step_began >= self._cell.began]

    def _steps_in_cell(self) -> int:
        """Of a cell that ran no backward. One that did may have begun a new run."""
        return 0 if self._cell.ran_backward else self.recorder.run.step_count - self._before_cell[0]

    def _note_work(self) -> None:
        """An error is old once a later cell has computed something to keep."""
        cell, record = self._cell, self.recorder.record
        cell.computed, cell.ran_backward = record.clock > cell.began, self.cell_recorder.ran_backward
        cell.wrote = self.cell_recorder.wrote
        if self._of_error and not cell.raised and cell.computed and cell.binds:
            self._of_error = None
            if any(one.error for one in self.recorder.run.passes()):
                self._restart([])

    def _before_first_pass(self, outputs: list[Tensor]) -> None:
        record, cell = self.recorder.record, self._cell
        values = [self.recorder.tensors.value(output, CallStack()) for output in outputs if self._is_known(output)]
        computation = _computation_of(
            values, max((one.index for one in self.recorder.run.passes()[-1:]), default=0), cell.began
        )
        since = list(self._cells_since_last_pass())
        if self.cell_recorder.in_full or not self._goes_on(values, computation, since):
            # A loop in this cell may have taken its steps before its first backward, and that is its fault.
            self._restart(values, self._unfed_in_cell())
        carry_over.forget_empty_reads(self.recorder)
        self._sources |= {one.source for one in since}
        self._computations.add(computation)
        self._optimizers = [one.ref for one in record.optimizers.values()]
        self._of_error, self._interrupted = None, False
        self._pass_clocks.append(record.clock)

    def _is_known(self, tensor: Tensor) -> bool:
        seen = self.recorder.tensors.known(tensor)
        return seen is not None and seen.value is not None

    def _goes_on(self, outputs: list[Value], computation: object, since: list[Cell]) -> bool:
        """Whether a backward from `outputs` goes on with the present code. `since` ran after its last one."""
        passes = [one for one in self.recorder.run.passes() if one.fills_grad]
        if not passes:
            return False
        older = [op for op in graph_behind(outputs) if op.index <= passes[-1].index]
        nodes = {number for op in older for number in op.nodes}
        sharing = [one for one in passes if not one.error and any(key[0] in nodes for key in one.nodes)]
        if any(one.frees for one in sharing):
            return True  # if it fails, that earlier pass is the reason
        if passes[-1].error or self._interrupted or self._died:
            return False
        if older and (any(value.op in older for value in outputs) or not (sharing or self._concluded)):
            return True  # a second loss of one forward pass
        may_go_on = self._step_is_open(passes[-1]) or self._is_another_models_turn(outputs, passes[-1])
        if may_go_on and not any(new.replaces(old) for new in since for old in self._present_cells()):
            return True  # gradients add up, or another model has its turn
        if computation not in self._computations or self._has_a_new_optimizer():
            return False
        new = [
            cell
            for cell in since
            if cell.source not in self._sources and (cell.binds or cell.wrote or cell is self._cell)
        ]
        edited = {cell.identity for cell in self._present_cells()} - {None}
        return not (new and self._concluded) and not any(cell.identity in edited for cell in new)

    def _has_a_new_optimizer(self) -> bool:
        known = set(map(id, self._optimizers))
        return any(id(one.ref) not in known for one in self.recorder.record.optimizers.values())

    def _step_is_open(self, last: BackwardPass) -> bool:
        """Whether that pass was sound, and an optimizer has its gradients still to use or to clear."""
        optimizers = self.recorder.record.optimizers.values()
        waiting = (one for one in optimizers if not last.leaves.keys().isdisjoint(one.tensors))
        return not self._concluded and any(one.last_touch < last.index for one in waiting)

    def _is_another_models_turn(self, outputs: list[Value], last: BackwardPass) -> bool:
        """Whether they take a result of that sound pass across a cut, and train nothing that has had its step."""
        given = (value for op in upstream(outputs, last.index) if op.cut for value in op.inputs)
        if self._concluded or not any(not value.leaf and value.node in last.nodes for value in given):
            return False
        stepped = {tensor for optimizer in self.recorder.run.stepped.values() for tensor in optimizer.tensors}
        return stepped.isdisjoint(value.tensor for op in graph_behind(outputs) for value in op.inputs)

    def _present_cells(self) -> list[Cell]:
        """The cells of the present code, each once."""
        earlier = (cell for cell in self._cells if cell is not self._cell and cell.source in self._sources)
        return list({cell.source: cell for cell in earlier}.values())

    def _restart(self, outputs: list[Value], stepped: Sequence[Optimizer] = ()) -> None:
        carry_over.begin_run(self.recorder, outputs, self._cell.began, stepped)
        self._sources, self._computations = set(), set()
        self._concluded = self._interrupted = self._died = False

    def _cells_since_last_pass(self) -> Iterator[Cell]:
        for cell in reversed(self._cells):
            if cell.ran_backward and cell is not self._cell:
                return
            yield cell

    def _stepped_since(self, clock: int) -> bool:
        return any(one.step_began >= clock for one in self.recorder.run.stepped.values())

    def _latest_code(self) -> str:
        return next((cell.source for cell in reversed(self._cells) if cell.computed), "")

    def _tidy(self) -> None:
        recorder, record = self.recorder, self.recorder.record
        is_due = record.clock > self._thinned + THIN_AFTER
        ran_unrecorded = self._cell.ran_backward and self.recorder.run.light_steps > 0
        tensors = _tensors_of(self._user_ns) if is_due or ran_unrecorded or recorder.tensors.earlier else []
        if ran_unrecorded:
            recorder.tensors.earlier |= {id(tensor) for tensor in tensors if not self._is_known(tensor)}
        recorder.tensors.earlier &= set(map(id, tensors))  # a new tensor may get the address of one that is gone
        if is_due:
            self._thinned = record.clock
            with internals.unobserved():
                carry_over.thin(recorder, filter(None, map(recorder.tensors.known, tensors)), self._pass_clocks)


def _tensors_of(namespace: Mapping[str, Any]) -> list[Tensor]:
    return [thing for name, thing in list(namespace.items()) if issubclass(type(thing), Tensor) and name[:1] != "_"]


def _computation_of(outputs: list[Value], last_pass: int, cell_began: int) -> object:
    """What two training steps have in common if they run the same code on the same weights, whatever their data."""
    ops = upstream(outputs, last_pass)
    weights = {value.tensor for op in ops for value in op.inputs if value.leaf and value.requires_grad}
    made_here = {
        value.tensor
        for op in ops
        for value in op.outputs
        if op.index > cell_began and not (op.origin or op.writes or value.tensor.parameter)
    }
    learning = (op for op in ops if not op.writes and any(value.from_trainable for value in op.inputs))
    kinds = {(op.name, op.grad_off is None) for op in learning if op.name != ".grad"}
    return frozenset(weights - made_here), frozenset(kinds)
