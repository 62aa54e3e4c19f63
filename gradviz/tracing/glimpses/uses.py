"""Tell whose model a module is that is called outside training, and whether it has the trained weights."""

import itertools
import traceback
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

import torch
from torch import Tensor, nn

from gradviz.tracing import internals
from gradviz.tracing.measure import is_plain, sample_of
from gradviz.tracing.ops.stacks import StackReader
from gradviz.tracing.ops.tensors import Tensors
from gradviz.tracing.record.entries import CallStack, ModuleInfo, SeenTensor
from gradviz.tracing.record.glimpses import IdleFlag, Load, Use
from gradviz.tracing.record.run import Run
from gradviz.tracing.source.lines import Owner
from gradviz.tracing.training.runs import Runs
from gradviz.tracing.weak import Marks, OwnRef

_NUMBERS, _MAX_WEIGHTS, _MAX_FROZEN, _CALLERS = 64, 24, 8, 3
_INNER = ("__init__", "<listcomp>", "<genexpr>")


class Uses:
    def __init__(self, runs: Runs, tensors: Tensors, stacks: StackReader) -> None:
        self._runs, self._tensors, self._stacks = runs, tensors, stacks
        self._loads: Marks[Load] = Marks()
        #: The record's clock when the latest cell began that evaluated the model, or failed to restore it.
        self.last_cell = -1
        #: On a tensor that `state_dict()` returned: where that was called, the weight's version, and the run and its
        #: count of passes then.
        self._states: Marks[tuple[CallStack, int, tuple[int, int]]] = Marks()

    def new(self, module: nn.Module, frame: FrameType) -> tuple[Run, Use] | None:
        """None if it is no trained model, nor a twin of the current one."""
        named = {name: self._tensors.seen(weight) for name, weight in _named_weights(module).items()}
        current = self._runs.current.run
        own = ((run, seen) for run in reversed(self._runs.open) for seen in named.values() if run.of(seen).ever_good)
        run, first = next(own, (current, None))
        twins = {} if first or {seen.run for seen in named.values()} - {0, run.number} else _twins(named, run)
        if not (first := first or next(iter(twins), None)):
            return None
        training = (module.training, any(part.training for part in module.modules()))
        use = Use(self._stacks.at(frame), first, OwnRef(module), torch.is_grad_enabled(), *training, twins)
        return run, use

    def look_at_weights(self, use: Use, run: Run, module: nn.Module) -> None:
        own = (seen for seen, twin in use.twins.items() if twin in run.glimpsed.latest_weights)
        use.weights = {use.twins[seen]: sample for seen, sample in _samples(own).items()}
        use.load = self._loads.get(module)

    def made(self, weight: Tensor, frame: FrameType) -> None:
        """The lines that make its model, and not the one in a constructor that the trained model ran too."""
        seen = self._tensors.seen(weight)
        while frame.f_back and (self._stacks.owner(frame.f_code) is not Owner.USER or frame.f_code.co_name in _INNER):
            seen.is_constructed, frame = frame.f_code.co_name == "__init__", frame.f_back
        callers = (one for one, _ in itertools.islice(traceback.walk_stack(frame), _CALLERS))
        seen.model_made_at = tuple(map(self._stacks.at, callers))

    def loaded(self, module: nn.Module, state: Mapping[str, Any], keys: Any, frame: FrameType) -> None:
        """`keys` are the missing and the unexpected ones."""
        run, stack = self._runs.current.run, self._stacks.at(frame)
        for part in nn.Module.modules(module):  # a wrapper's `generate()` calls the model inside it
            self._loads.mark(part, Load(stack, bool(keys[0]), bool(keys[1])))
        if first := _first_trained(module, run, self._tensors):
            name, weight = first
            run.glimpsed.loaded_at = run.step_count
            saved, run.glimpsed.never_copied = self._states.get(state.get(name)), None
            # Loading is one write. With no pass between, the others went through the dictionary, to restore it.
            now = (run.number, run.pass_count)
            was_trained = saved and internals.version(weight) > saved[1] + 1 and now != saved[2]
            if saved and was_trained and state[name].data_ptr() == weight.data_ptr():
                run.glimpsed.never_copied = (saved[0], stack)
                self.last_cell = run.record.cell_began

    def saved(self, module: nn.Module, state: Mapping[str, Any], frame: FrameType) -> None:
        run = self._runs.current.run
        if first := _first_trained(module, run, self._tensors):
            name, weight = first
            run.glimpsed.saved = (self._stacks.at(frame), run.pass_count)
            if is_plain(state.get(name)) and is_plain(weight):
                self._states.mark(
                    state[name], (run.glimpsed.saved[0], internals.version(weight), (run.number, run.pass_count))
                )


def _first_trained(module: nn.Module, run: Run, tensors: Tensors) -> tuple[str, Tensor] | None:
    """Its first weight that requires grad, by name, if that is the run's."""
    first = next(((name, one) for name, one in nn.Module.named_parameters(module) if one.requires_grad), None)
    return first if first and tensors.known(first[1]) in run.weights else None


def note_weights(run: Run) -> None:
    """At a batch that is glimpsed. Of many weights the last ones matter most, since a head is there."""
    glimpsed = run.glimpsed
    if not glimpsed.first_weights:
        used = sorted(
            (seen for seen in run.weights if seen.owner), key=lambda seen: seen.first_use.index if seen.first_use else 0
        )
        trained = [seen for seen in used if seen.value and seen.value.requires_grad]
        glimpsed.first_weights = _samples(dict.fromkeys((*trained[-_MAX_WEIGHTS:], *used[-_MAX_FROZEN:])))
        glimpsed.end_tokens = _end_tokens(seen.owner for seen in trained[-1:])
    else:
        glimpsed.latest_weights = _samples(glimpsed.first_weights)
    glimpsed.idle_flag = _idle_flag(glimpsed.first_weights)


def _idle_flag(weights: Iterable[SeenTensor]) -> IdleFlag | None:
    holders: dict[ModuleInfo, SeenTensor] = {}
    for weight in weights:
        info = weight.owner
        while info and info not in holders:
            holders[info], info = weight, info.parent
    for info, weight in holders.items():
        flag = vars(module).get("requires_grad") if (module := info.ref()) is not None else None
        if isinstance(flag, bool) and all(one.requires_grad != flag for one in nn.Module.parameters(module)):
            return IdleFlag(info, flag, weight)
    return None


def _samples(weights: Iterable[SeenTensor]) -> dict[SeenTensor, Tensor]:
    samples = ((seen, sample_of(seen.ref(), _NUMBERS)) for seen in weights)
    return {seen: sample.clone() for seen, sample in samples if sample is not None}


def _named_weights(module: nn.Module) -> dict[str, Tensor]:
    named = nn.Module.named_parameters(module)
    return {
        name.replace(f"{internals.COMPILED_CHILD}.", ""): one for name, one in named if not nn.parameter.is_lazy(one)
    }


def _twins(named: dict[str, SeenTensor], run: Run) -> dict[SeenTensor, SeenTensor]:
    trained = {f"{seen.owner.path}.{seen.name}".lstrip("."): seen for seen in run.weights if seen.owner}
    shapes = {name: seen.value.shape for name, seen in trained.items() if seen.value}
    # A wrapper round one of the two puts a prefix before all its names.
    last = next(reversed(named), "")
    match = next((name for name in shapes if f".{name}".endswith(f".{last}") or last.endswith(f".{name}")), last)
    ours, theirs = last.removesuffix(match), match.removesuffix(last)
    ours, theirs = (ours, "") if len(last) >= len(match) else ("", theirs)
    renamed = {theirs + name.removeprefix(ours): seen for name, seen in named.items()}
    twins = {seen: trained[name] for name, seen in renamed.items() if shapes.get(name) == tuple(seen.ref().shape)}
    # The rest may be layers that were renamed.
    unmatched = [trained[name] for name in shapes if name not in renamed]
    for seen in [one for one in named.values() if one not in twins] if 2 * len(twins) >= len(named) else ():
        alike = (one for one in unmatched if one.value and one.value.shape == seen.ref().shape)
        if twin := next(alike, None):
            twins[seen] = unmatched.pop(unmatched.index(twin))
    return twins if len(twins) > 0.9 * max(len(named), 1) else {}


def _end_tokens(modules: Iterable[ModuleInfo | None]) -> tuple[int, ...]:
    """A model that can generate says in its `generation_config` where it stops."""
    for info in modules:
        while info:
            ids = getattr(getattr(info.ref(), "generation_config", None), "eos_token_id", None)
            if isinstance(ids, int | list):
                return (ids,) if isinstance(ids, int) else tuple(ids)
            info = info.parent
    return ()
