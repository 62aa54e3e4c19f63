"""The ways into a diagnosis: `trace()` and `assert_gradients()`."""

import contextlib
import functools
import sys
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FrameType, TracebackType
from typing import Any

import torch
from torch import Tensor, nn

from gradviz.diagnosis.asking import Asked, Judge
from gradviz.diagnosis.graph.names import Names, names_in_frame, variable_names
from gradviz.diagnosis.history import History
from gradviz.diagnosis.live import LivePicture
from gradviz.diagnosis.report.ignoring import checked_kinds
from gradviz.diagnosis.report.numbers import numbers_of_run
from gradviz.diagnosis.result import Diagnosis
from gradviz.errors import GradvizError
from gradviz.probes.custom_functions import CustomFunctions
from gradviz.probes.leaks import check_for_leaks
from gradviz.tracing import internals
from gradviz.tracing.measure import states_of
from gradviz.tracing.patches import recording
from gradviz.tracing.readings import Readings
from gradviz.tracing.record.entries import SeenTensor
from gradviz.tracing.recorder import Recorder
from gradviz.tracing.source.lines import Owner, owner_of
from gradviz.tracing.state import State
from gradviz.tracing.training.grad_tracker import stamp_of

Wrt = Tensor | nn.Module | Iterable[Tensor | nn.Module] | Mapping[str, Tensor]
_FRAMES_NAMED = 8


class _SureExit:
    """Wraps `Trace.__exit__`, so that the trace stops even if Ctrl-C arrives just as Python enters that method.

    Python looks for signals before any `try` in a function, and a block often ends by freeing a graph, which is time
    enough for one to arrive. `with` holds what it looked up as `__exit__` until the block is over, so the end of that
    object's life is a second chance.
    """

    def __init__(self, method: Callable[..., None]) -> None:
        self._method = method

    def __get__(self, run: "Trace | None", owner: type | None = None) -> Callable[..., None]:
        if run is None:
            return self._method
        bound = functools.partial(self._method, run)
        if not run._recorder:  # `with` looks it up first; any later look is somebody else's
            run._second_chance = weakref.ref(bound, lambda _: run._stop() if run._recorder else None)
        return bound


class Trace:
    """Records the PyTorch code in its `with` block, to be asked about afterwards."""

    def __init__(
        self,
        *,
        namespace: Mapping[str, Any] | None = None,
        after_backward: Callable[[int], None] | None = None,
        light: bool = False,
        live: bool = False,
        ignore: Iterable[str] = (),
    ) -> None:
        self._light, self._live, self._ignored = light, live, checked_kinds(ignore)
        self._picture: LivePicture | None = None
        self._namespace = namespace
        self._after_backward = after_backward
        self._recorder: Recorder | None = None
        self._ending: BaseException | None = None
        self._variables: dict[SeenTensor, str] = {}
        self._second_chance: object = None

    @property
    def recorder(self) -> Recorder:
        if self._recorder is None:
            raise GradvizError("This trace has recorded nothing. Use it as `with gradviz.trace() as run:` first.")
        return self._recorder

    def __enter__(self) -> "Trace":
        if self._recorder is not None:
            raise GradvizError("A trace records once. Call gradviz.trace() again for another block.")
        with internals.unobserved():
            recorder = self._use(
                Recorder(
                    sys._getframe(1),
                    self._namespace,
                    self._after_backward,
                    CustomFunctions,
                    check_for_leaks,
                    light=self._light,
                )
            )
        if self._live:
            self._picture = LivePicture(lambda: numbers_of_run(Names(recorder.run, {})))
            recorder.on_progress = self._picture.tick
        try:
            recording.start(recorder)
        except BaseException:
            recording.stop(recorder)
            raise
        return self

    def _use(self, recorder: Recorder) -> Recorder:
        self._recorder, self._judge = recorder, Judge(recorder, self._ignored)
        return recorder

    @_SureExit
    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._ending = error
        try:
            self._stop()
        except BaseException:  # an interrupt
            self._stop()
            raise
        if self._picture:
            frame = sys._getframe(1)
            self._picture.finish(lambda: self._diagnose(None, None, frame)._numbers)
            self._picture = self.recorder.on_progress = None

    def _stop(self) -> None:
        recorder = self.recorder
        if self._ending is not None:
            internals.finish_mode_calls(self._ending)
        elif not (recorder.closed or recorder.switch.resting) and recorder not in internals.modes():
            recorder.record.fault = recorder.record.fault or "an interrupt that the code caught ended the recording"
        recording.stop(recorder)
        self._second_chance = None
        if isinstance(self._ending, KeyboardInterrupt):
            recorder.grad_modes.after_interrupt()

    def diagnose(self, output: Tensor | None = None, wrt: Wrt | None = None) -> Diagnosis:
        """Ask whether `output.backward()` succeeds, or would, and leaves a finite, non-zero `wrt.grad`.

        `wrt` is a tensor, a module or several of them. With no arguments this explains the error that the block
        raised, the tensors whose `.grad` it read, and every trainable parameter.
        """
        return self._diagnose(output, wrt, sys._getframe(1))

    def history(self) -> History:
        """Each weight's gradient and update, the loss and the learning rate, step by step, with the findings marked."""
        return self._diagnose(None, None, sys._getframe(1)).history()

    def _diagnose(
        self, output: Tensor | None, wrt: Wrt | None, frame: FrameType | None, asserting: bool = False
    ) -> Diagnosis:
        recorder = self.recorder
        if wrt is None and _is_a_weight(output, recorder):
            output, wrt = None, output
        if isinstance(output, nn.Module):
            raise GradvizError("output must be a tensor, such as the loss. To ask about a model, write wrt=model.")
        if output is not None and not isinstance(output, Tensor):
            raise GradvizError(
                f"output must be a tensor, such as the loss, but it is {type(output).__name__}. "
                "If it came from .item() or float(), pass the tensor before that call."
            )
        with analysing():
            if not recorder.closed:
                recorder.catch_up()
            wanted, modules_named = (None, False) if wrt is None else _tensors_of(wrt)
            variables: dict[SeenTensor, str] = {}
            for known in (*self._frames_of_ending(), recorder.stacks.caller(frame)):
                variables |= names_in_frame(recorder, known) if known else {}
            try:
                return self._judge.ask(
                    Asked(self._ending, variables | self._variables, output, wanted, modules_named, asserting)
                )
            finally:
                if recorder.closed:
                    recorder.let_go()

    def _frames_of_ending(self) -> list[FrameType]:
        """The user's functions that were running when the block stopped, innermost first."""
        frames = [frame for frame, _ in traceback.walk_tb(self._ending.__traceback__)] if self._ending else []
        return [frame for frame in frames if owner_of(frame.f_code.co_filename) is Owner.USER][:_FRAMES_NAMED][::-1]

    def name_variables(self, namespace: Mapping[str, Any], latest_code: str = "") -> None:
        """Call tensors and modules what `namespace` calls them; of several names, what `latest_code` does."""
        self._variables = variable_names(self.recorder, namespace, latest_code)

    def forget_error(self) -> None:
        """Let go of the error that ended the block, and with it of the variables of its frames."""
        self._ending = None


def trace(*, ignore: Iterable[str] = ()) -> Trace:
    """Record any PyTorch code, without changing what it does: `with gradviz.trace() as run: ...`.

    `ignore` lists kinds of finding to leave out, for lines that cannot take a `# gradviz: ignore[kind]` comment.
    """
    return Trace(ignore=ignore)


def watch(*, live: bool = False, ignore: Iterable[str] = ()) -> Trace:
    """`trace()` for a long training run: the same findings and history, at a small part of the cost.

    With `live=True`, a notebook shows the history while the loop runs.
    """
    return Trace(light=True, live=live, ignore=ignore)


@contextlib.contextmanager
def analysing() -> Iterator[None]:
    """Our own tensor work is hidden from open traces, and free of the caller's grad mode."""
    modes = internals.modes()
    try:
        internals.set_modes([mode for mode in modes if not isinstance(mode, Recorder)])
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        internals.set_modes(modes)


@contextlib.contextmanager
def assert_gradients(wrt: Wrt | None = None) -> Iterator[None]:
    """Fail, with the diagnosis as the message, unless the block's backward pass gives `wrt` a good gradient."""
    __tracebackhide__ = True
    wrt = list(wrt) if isinstance(wrt, Iterator) else wrt
    before = {} if wrt is None else {id(one): (one.grad, stamp_of(one.grad)) for one in _leaves_of(wrt)}
    run = Trace()
    try:
        with run:
            yield
    except Exception as error:
        diagnosis = run._diagnose(None, wrt, sys._getframe(1), asserting=True)
        if all(finding.kind == "untraced" for finding in diagnosis.findings):
            raise
        raise AssertionError(str(diagnosis)) from error
    diagnosis = run._diagnose(None, wrt, sys._getframe(1), asserting=True)
    saw_no_pass = not any(one.gradient_events or one.passes() for one in run.recorder.runs.open)
    if any(not (saw_no_pass and before and finding.kind == "untraced") for finding in diagnosis.findings):
        raise AssertionError(str(diagnosis))
    if saw_no_pass and (diagnosis.verdict.partial or not diagnosis.ok):
        # Backward may have run out of sight, as in compiled code, so `.grad` itself has to tell.
        wanted = [] if wrt is None else _leaves_of(wrt)
        new = [one.grad if stamp_of(one.grad) != before.get(id(one), (None, None))[1] else None for one in wanted]
        states = set(states_of(new, Readings()))
        if states - {State.ZERO} != {State.GOOD}:
            lacks = "a .grad is still None, old, all zero or not finite" if wanted else "no tensor was named"
            raise AssertionError(f"No backward pass was seen, and {lacks}.\n\n{diagnosis}")


def _leaves_of(wrt: Wrt) -> list[Tensor]:
    return [tensor for tensor in _tensors_of(wrt)[0] if tensor.is_leaf or tensor.retains_grad]


def _tensors_of(wrt: Wrt) -> tuple[list[Tensor], bool]:
    """The tensors meant, and whether they stand for whole modules, whose frozen parts are no fault."""
    if isinstance(wrt, Mapping):
        wrt = wrt.values()
    single = isinstance(wrt, Tensor | nn.Module | str) or not isinstance(wrt, Iterable)
    things: list[Any] = [wrt] if single else list(wrt)  # type: ignore[arg-type]
    tensors: list[Tensor] = []
    for thing in things:
        if isinstance(thing, nn.Module):
            tensors += [parameter for parameter in thing.parameters() if parameter.requires_grad] or thing.parameters()
        elif isinstance(thing, Tensor):
            tensors.append(thing)
        else:
            raise GradvizError(
                f"wrt must be a tensor, a module or several of them, but it holds {type(thing).__name__}. "
                "Pass the tensor itself, not its name or its .grad."
            )
    if not tensors:
        raise GradvizError("wrt holds no tensors. Pass a tensor, or a module that has parameters.")
    return tensors, any(isinstance(thing, nn.Module) for thing in things)


def _is_a_weight(thing: object, recorder: Recorder) -> bool:
    """Whether something that was given in the output's place can only be meant as `wrt`."""
    if isinstance(thing, nn.Module | nn.Parameter):
        return True
    with internals.unobserved():
        if not (isinstance(thing, Tensor) and thing.requires_grad and thing.is_leaf):
            return False
        seen = recorder.tensors.known(thing)
        if seen is None or seen.value is None:
            return thing.numel() > 1
    made = seen.value.op
    is_a_result = not made.writes and (made.foreign or any(source.from_trainable for source in made.inputs))
    return seen.value.backward is None and seen.first_use is not None and not is_a_result
