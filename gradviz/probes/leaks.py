"""In a model's first steps, change an input in a replay, and see whether an output moves that must not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy
import torch
from torch import Tensor

from gradviz.data.dependence import Dependence
from gradviz.probes import leak_trials
from gradviz.probes.leak_trials import Array, Trial
from gradviz.probes.mixing import Mixing, first_mixing, moved
from gradviz.probes.replay import ReplayError, gradient_from, replayed
from gradviz.probes.supervision import Supervision, inputs_of, on_host, supervision_in
from gradviz.tracing.record.calls import Call
from gradviz.tracing.record.entries import BackwardPass, SeenTensor
from gradviz.tracing.record.leak import Leak
from gradviz.tracing.record.run import Run
from gradviz.tracing.state import State
from gradviz.tracing.tape import Tape

#: A picture costs a pass for each column.
_DRAWN, _AT_ONCE = 12, 4
_OUT_OF_SIGHT = "A part of the forward pass was compiled, or ran out of sight."


@numpy.errstate(all="ignore")
def check_for_leaks(run: Run, tape: Tape, loss: SeenTensor) -> None:
    try:
        if loss not in tape.shapes:
            raise ReplayError(tape.refusal or _OUT_OF_SIGHT)
        if not run.leaks:
            tape.hold_weights()
            step = _Step(tape, loss)
            trials, backward = step.trials(), run.last_pass
            tried = {(backward and backward.stack.line, trial.source) for trial in trials}
            run.leaks += [] if tried <= run.leaks_ruled_out else step.leaks(trials)
            run.checked_for_leaks = True
            if backward and not _may_hide_a_path(backward):
                run.leaks_ruled_out |= tried
    except ReplayError as reason:
        run.no_leak_check = run.no_leak_check or str(reason)


def _may_hide_a_path(backward: BackwardPass) -> bool:
    return backward.too_deep or any(State.ZERO in (node.outgoing or ()) for node in backward.nodes.values())


class _Step:
    def __init__(self, tape: Tape, loss: SeenTensor) -> None:
        self._tape, self._loss, self._all = tape, loss, tape.leading_to([loss])
        taught = supervision_in(tape, self._all)
        if taught is None:
            raise ReplayError(
                _OUT_OF_SIGHT
                if tape.gaps
                else "No call was recognised that compares its last layer with given targets."
            )
        self._taught: Supervision = taught
        at = next(at for at, call in enumerate(tape.calls) if call is taught.call)
        self._calls, self._after = tape.leading_to([taught.prediction], at), tape.calls[at:]

    def trials(self) -> list[Trial]:
        tape, taught, inputs = self._tape, self._taught, inputs_of(self._tape, self._calls)
        target = on_host(taught.target)
        if not inputs or (target == target.flat[0]).all():  # as a GAN's, whose critic may look at the batch
            raise ReplayError(_OUT_OF_SIGHT if tape.gaps else "No input was seen that leads to targets which differ.")
        scored = self._scored()
        trials = [
            *leak_trials.target_trials(inputs[:3], target, scored),
            *leak_trials.example_trials(inputs[0], target.shape),
            *leak_trials.padding_trials(tape, self._calls, inputs, scored),
        ]
        if not trials:
            raise ReplayError("The batch has one example, or the targets do not line up with the inputs.")
        return trials

    def leaks(self, trials: list[Trial]) -> list[Leak]:
        results = list(zip(trials, self._moves(trials), strict=True))
        found = [*self._of_targets(results), *self._of_examples(results), *self._of_padding(results)]
        if self._tape.gaps and not found:
            raise ReplayError(_OUT_OF_SIGHT)
        return found[:1]

    def _scored(self) -> Array:
        """The entries that count for the loss, however the others are left out."""
        taught, like = self._taught, self._taught.target
        some = torch.full(self._tape.shapes[taught.prediction], 0.37, device=like.device)
        slope = gradient_from(self._tape, self._after, self._loss, taught.prediction, some)
        return on_host(taught.by_target(slope.abs()) != 0)

    def _moves(self, trials: Sequence[Trial]) -> list[Array]:
        """For each trial, how far each position or example moves."""
        changes = {(trial.input.tensor, trial.noise): {trial.input.tensor: trial.noise} for trial in trials}
        usual, *changed = replayed(self._tape, self._calls, self._taught.prediction, list(changes.values()))
        moves = on_host(torch.stack([self._taught.by_target(moved(usual, each)) for each in changed]))
        by_change = dict(zip(changes, moves, strict=True))
        return [trial.read(by_change[trial.input.tensor, trial.noise]) for trial in trials]

    def _of_targets(self, results: Sequence[tuple[Trial, Array]]) -> Iterator[Leak]:
        own = [(trial, moves) for trial, moves in results if trial.source in ("target", "own token")]
        # Beside a decoder that predicts as it should, an encoder that reads the same tokens is the task: to copy.
        if any(trial.source == "target" and not moves[trial.output] for trial, moves in own):
            return
        for trial, moves in own:
            if trial.source == "target":
                yield self._leak(trial, trial.output, self._mixing(trial))
            elif moves[trial.output] and not moves[: trial.output].any():  # only a causal model is meant to look ahead
                yield replace(self._leak(trial, trial.output, None), op=self._taught.call.op)

    def _of_examples(self, results: Sequence[tuple[Trial, Array]]) -> Iterator[Leak]:
        own = [(trial, moves, trial.noise.indices[0]) for trial, moves in results if trial.source == "example"]
        if any(numpy.count_nonzero(moves) == 1 and moves[at] for _, moves, at in own):
            return  # on that axis the examples stay apart, so it is the batch
        exact = {trial.noise.axis: (trial, moves, at) for trial, moves, at in reversed(own) if not trial.is_guess}
        found = [(self._mixing(exact[axis][0]), *exact[axis]) for axis in sorted(exact) if exact[axis][1].any()]
        # Time is mixed on purpose. So the first axis is the batch, unless another stays apart until it is scrambled.
        scrambled = [each for each in found if each[0] and each[0].manner == "rearranges"]
        for mixing, trial, moves, at in (scrambled or found)[:1]:
            is_lined_up = scrambled or moves.argmax() == at
            if mixing and is_lined_up and not self._is_meant(mixing, trial.spared.size, trial.input.tensor):
                yield self._leak(trial, next(int(other) for other in moves.argsort()[::-1] if other != at), mixing)

    def _of_padding(self, results: Sequence[tuple[Trial, Array]]) -> Iterator[Leak]:
        for trial, moves in results:
            if trial.source == "padding" and moves.any() and (mixing := self._mixing(trial)) and not mixing.reads_zeros:
                yield self._leak(trial, None, mixing)

    def _mixing(self, trial: Trial) -> Mixing | None:
        change = {trial.input.tensor: trial.noise}
        return first_mixing(self._tape, self._calls, self._taught.prediction, change, trial.spared)

    def _is_meant(self, mixing: Mixing, size: int, changed: SeenTensor) -> bool:
        """Whether data says which examples meet, as edges or a router do, or the op is a batch norm by hand."""
        tape, call = self._tape, mixing.call
        given = [tape.constants[one] for each in (*mixing.scored_by, call) for one in each.inputs if self._is_data(one)]
        if None in call.outputs or any(_relates(data, size) for data in given):
            return True
        for table in (one for one in call.inputs if tape.shapes.get(one, ()).count(size) > 1):  # edges that learn
            if not any(changed in (*each.inputs, *each.outputs) for each in tape.leading_to([table])):
                return True
        if call.outputs[0] and tape.shapes[call.outputs[0]][:1] == (size,):
            return False
        # A statistic of the batch that is also kept for later.
        needed = set(map(id, self._all))
        later: list[Call] = [each for each in tape.calls if each.writes or id(each) not in needed]
        return any(call.outputs[0] in each.inputs and tape.tracked.isdisjoint(each.outputs) for each in later)

    def _is_data(self, tensor: SeenTensor) -> bool:
        return tensor in self._tape.constants and tensor not in self._tape.weights

    def _leak(self, trial: Trial, output: int | None, mixing: Mixing | None) -> Leak:
        leak = Leak(trial.source, output, trial.noise.indices[0], None, picture=self._picture(trial))
        if mixing is None:
            return replace(
                leak,
                op=next((call.op for call in self._calls if trial.input.tensor in (*call.inputs, *call.outputs)), None),
            )
        return replace(
            leak, op=mixing.call.op, manner=mixing.manner, scored_by=tuple(call.op for call in mixing.scored_by)
        )

    def _picture(self, trial: Trial) -> Dependence:
        """The neighbourhood of the trial's place."""
        size, place = trial.spared.size, trial.noise.indices[0]
        start = max(0, min(place - _DRAWN // 2, size - _DRAWN))
        columns = range(start, min(size, start + _DRAWN))
        each = [trial._replace(noise=replace(trial.noise, indices=(at,))) for at in columns]
        moves = numpy.stack(
            [one for at in range(0, len(each), _AT_ONCE) for one in self._moves(each[at : at + _AT_ONCE])], 1
        )
        rows = range(1) if trial.source == "padding" else range(start, min(len(moves), columns.stop))
        shift = place - (trial.output or 0)

        def is_forbidden(row: int, column: int) -> bool:
            if trial.source == "padding":
                return column in trial.noise.indices
            return row != column if trial.source == "example" else column >= row + shift

        return Dependence(
            "example" if trial.source == "example" else "position",
            ("output",) if trial.source == "padding" else tuple(map(str, rows)),
            tuple(map(str, columns)),
            tuple(tuple(map(float, moves[row])) for row in rows),
            tuple(
                (y, x)
                for y, row in enumerate(rows)
                for x, at in enumerate(columns)
                if moves[row, x] and is_forbidden(row, at)
            ),
        )


def _relates(data: Tensor, size: int) -> bool:
    """Indices, or a table with an entry for each pair of examples."""
    return data.dtype in (torch.int64, torch.int32) or data.layout is not torch.strided or data.shape.count(size) > 1
