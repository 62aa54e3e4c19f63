"""Follow each gradient from the backward pass that leaves it in `.grad` to the step that applies it, or its loss."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from torch import Tensor

from gradviz.tracing import internals
from gradviz.tracing.measure import readable, sample_of, summary_of
from gradviz.tracing.ops.modules import attribute_holding
from gradviz.tracing.readings import Reading, Summary
from gradviz.tracing.record.entries import BackwardPass, CallStack, Memory, Optimizer, SeenTensor, Value
from gradviz.tracing.record.run import Run
from gradviz.tracing.record.training import BackwardLine, Sizes, Weight
from gradviz.tracing.state import State

_SAMPLE = 256
_MOVES = (".data", "detach", "to", "cpu", "cuda", "float", "double", "half", "bfloat16")


@dataclass(slots=True, eq=False)
class _Deposit:
    """What one backward pass left in the `.grad` of some tensors."""

    line: BackwardLine
    #: The tensors that still have it, and that a step could apply it to.
    holders: set[SeenTensor] = field(default_factory=set)
    used: bool = False
    applied: bool = False
    was_read: bool = False


@dataclass(slots=True, eq=False)
class _Contents:
    """What one tensor's `.grad` holds now."""

    weight: Weight
    fresh: list[_Deposit] = field(default_factory=list)
    #: The identity and version of a gradient that a step has applied, and the backward call that then added to it.
    spent: tuple[int, int] | None = None
    added_at: CallStack | None = None
    #: A line whose gradient it still held, after other tensors' step, when another line added to it.
    left_over: BackwardLine | None = None
    was_read: bool = False
    #: A sample of the weight after the last backward pass, and whether a step has moved the weight since.
    sample: Tensor | None = None
    moved: bool = False

    def empty(self) -> None:
        self.fresh, self.spent, self.added_at, self.left_over = [], None, None, None


class GradTracker:
    def __init__(self, run: Run, cleared: Mapping[SeenTensor, CallStack]) -> None:
        """`cleared` says where each `.grad` was emptied since the last pass."""
        self._run, self._cleared = run, cleared
        self._contents: dict[SeenTensor, _Contents] = {}
        self._in_memory: dict[Memory, list[SeenTensor]] = {}
        self._latest: _Deposit | None = None
        #: False from steps that ran unrecorded until the next pass.
        self.is_current = True

    def followed(self) -> Iterator[tuple[Tensor, SeenTensor]]:
        for seen in list(self._contents):
            if (tensor := seen.ref()) is None or not tensor.is_leaf:
                del self._contents[seen]
            else:
                yield tensor, seen

    def lose_track(self) -> None:
        """Steps ran unrecorded, so what each `.grad` holds is no longer known."""
        self.is_current = False
        for contents in self._contents.values():
            contents.empty()
            contents.moved = False

    def settle(self, *, inside_step: bool) -> None:
        """Before a pass: measure which weights have changed and which gradients are gone, to be noted after it."""
        readings = self._run.record.readings
        for tensor, seen in self.followed():
            contents, grad = self._contents[seen], tensor.grad
            now, before = sample_of(tensor, _SAMPLE), contents.sample
            differs = None
            if now is not None and before is not None:
                is_alike = now.shape == before.shape
                differs = readings.add(Reading(), (now != before.to(now)).any()) if is_alike else Reading(1.0)
            summary = summary_of(grad, readings) if grad is not None and (contents.fresh or contents.spent) else None
            may_be_undone, contents.moved = contents.moved and tensor.numel() <= _SAMPLE, False
            readings.then(
                partial(self._settled, seen, contents, differs, summary, stamp_of(grad), may_be_undone, inside_step)
            )

    def _settled(
        self,
        seen: SeenTensor,
        contents: _Contents,
        differs: Reading | None,
        grad: Summary | None,
        stamp: tuple[int, int] | None,
        may_be_undone: bool,
        inside_step: bool,
    ) -> None:
        weight, state = contents.weight, grad.state if grad else State.NONE
        if differs and differs.numbers[0]:
            self._changed(contents)
            weight.moved_by = (self._run.pass_count, self._run.step_count)
            weight.fed_since = weight.applied_since = 0
            if inside_step and contents.fresh and state is State.GOOD:
                contents.spent, weight.piles_up = stamp, True
        elif differs and may_be_undone:
            weight.undone += 1
        if (contents.fresh or contents.spent) and state in (State.NONE, State.ZERO):
            self._discard(seen, contents)
        elif contents.spent != stamp:  # rewritten on purpose, as for momentum by hand
            contents.spent = None

    def pass_ended(self, backward: BackwardPass, held: Collection[SeenTensor], done: Collection[SeenTensor]) -> None:
        """Only a gradient that an optimizer could apply can be wasted, unless there is none.

        `done` are the tensors whose step a hook took inside the pass.
        """
        run = self._run
        deposit = self._latest = _Deposit(run.line(backward.stack))
        self.is_current = True
        # A GradScaler throws all of such a pass away.
        deposit.used = any(state.non_finite for state in backward.delivered.values())
        for seen, state in backward.delivered.items():
            tensor = seen.ref()
            if tensor is None or state is not State.GOOD or not tensor.is_leaf or tensor.grad is None or seen in done:
                continue
            contents = self._contents.get(seen) or self._follow(tensor, seen)
            weight = contents.weight
            weight.fed += not deposit.used
            weight.fed_since += not deposit.used
            if weight.fed == (1 if seen.parameter else 2):  # most other tensors are inputs, and come only once
                _describe(tensor, seen, weight)
            if contents.spent:
                contents.spent, contents.added_at = None, backward.stack
            if contents.fresh and (last := contents.fresh[-1]).applied and last.line is not deposit.line:
                contents.left_over = last.line
            contents.fresh = [*contents.fresh[-_SAMPLE:], deposit]
            contents.was_read = False
            if seen in held or not held:
                deposit.holders.add(seen)
        deposit.line.passes += bool(deposit.holders)
        self._in_memory = {}
        for tensor, seen in self.followed():
            sample = sample_of(tensor, _SAMPLE)
            self._contents[seen].sample = None if sample is None else sample.clone()
            self._in_memory.setdefault(seen.memory, []).append(seen)

    def grad_read(self, seen: SeenTensor) -> bool:
        """Whether that is the look at a waiting gradient with which an update by hand begins."""
        contents = self._contents.get(seen)
        if self._latest:
            self._latest.line.read += not self._latest.was_read
            self._latest.was_read = True
            self._latest.used |= not seen.parameter  # the pass was run for the gradient of an input
            self._latest.line.serves_an_input |= not seen.parameter and seen.owner is None
        if contents:
            contents.was_read = contents.weight.was_read = True
        return bool(contents and contents.fresh)

    def grad_assigned(self, seen: SeenTensor, grad: SeenTensor | None) -> None:
        """One that is only scaled or clipped still has the old gradients in it."""
        self._run.edits_gradients = True
        if contents := self._contents.get(seen):
            is_kept = contents.fresh and grad and grad.value and _is_only_a_gradient(grad.value)
            contents.spent, contents.added_at = None, contents.added_at if is_kept else None

    def is_spent(self, tensor: Tensor, seen: SeenTensor) -> bool:
        """Whether its `.grad` holds nothing but what a step has applied already."""
        contents = self._contents.get(seen)
        return contents is not None and contents.spent is not None and contents.spent == stamp_of(tensor.grad)

    def written(self, seen: SeenTensor, stack: CallStack, held: Collection[SeenTensor]) -> list[SeenTensor]:
        """Something wrote to the memory of `seen`. Return the weights for which that is an update by hand."""
        if _was_only_moved(seen):
            return []
        weights = [seen] if seen in self._contents else self._in_memory.get(seen.memory, [])
        by_hand = []
        for one in weights:
            if (contents := self._contents.get(one)) is None:
                continue
            contents.weight.written_at = stack
            contents.weight.changed = True
            if contents.was_read and one not in held:
                contents.weight.by_hand = True
                by_hand.append(one)
                if contents.fresh:
                    self._apply(one, contents, None)
            self._changed(contents)
        return by_hand

    def stepped(self, sizes: Mapping[SeenTensor, Sizes], optimizer: Optimizer) -> None:
        for seen, size in sizes.items():
            contents = self._contents.get(seen)
            if contents is None:
                continue
            if size.grad and contents.fresh:
                self._apply(seen, contents, optimizer)
            elif not size.grad:
                self._discard(seen, contents)
            contents.moved |= size.change > 0 and math.isfinite(size.change)
            contents.weight.changed |= size.change != 0

    def _follow(self, tensor: Tensor, seen: SeenTensor) -> _Contents:
        weight = self._run.follow(seen)
        weight.dtype, weight.shape = str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape)
        contents = self._contents[seen] = _Contents(weight)
        return contents

    def _changed(self, contents: _Contents) -> None:
        """A gradient that was there when its weight changed may have been the reason, as in SAM or a line search."""
        contents.weight.changed = True
        for deposit in contents.fresh:
            deposit.used = True

    def _apply(self, seen: SeenTensor, contents: _Contents, optimizer: Optimizer | None) -> None:
        weight, last = contents.weight, contents.fresh[-1]
        weight.applied += 1
        weight.applied_since += 1
        if contents.added_at:
            # Where another optimizer's loss came first, the place to clear is before its own.
            weight.stale += 1
            weight.added_at = last.line.stack if contents.left_over else contents.added_at
        elif contents.left_over:
            weight.mixed, weight.mixed_lines = weight.mixed + 1, (contents.left_over, last.line)
        for deposit in contents.fresh:
            weight.applied_from.add(deposit.line)
            deposit.line.applied += not deposit.applied
            deposit.used = deposit.applied = True
            if optimizer and len(deposit.line.optimizers) < 2:
                deposit.line.optimizers.add(optimizer)
        tensor = seen.ref()
        contents.empty()
        contents.spent = None if tensor is None else stamp_of(tensor.grad)

    def _discard(self, seen: SeenTensor, contents: _Contents) -> None:
        where = self._cleared.get(seen)
        if contents.fresh:
            contents.weight.discarded += 1
            contents.weight.cleared_at = where or contents.weight.cleared_at
        for deposit in contents.fresh:
            was_last = deposit.holders == {seen}
            deposit.holders.discard(seen)
            if was_last and not deposit.used:
                deposit.line.wasted += 1
                deposit.line.cleared_at = where or deposit.line.cleared_at
        contents.empty()


def stamp_of(grad: Tensor | None) -> tuple[int, int] | None:
    """It differs once the gradient is replaced or written to."""
    if grad is None:
        return None
    local = readable(grad)  # FSDP adds to a shard, which the tensor around it does not notice
    return id(grad), internals.version(grad if local is None else local)


def _was_only_moved(seen: SeenTensor) -> bool:
    """`module.to()` assigns each weight its own numbers."""
    op = seen.value.op if seen.value else None
    source = op.inputs[-1] if op and op.name == ".data=" and op.inputs else None
    while source and source.tensor is not seen and source.op.name in _MOVES and source.op.inputs:
        source = source.op.inputs[0]
    return source is not None and source.tensor is seen


def _is_only_a_gradient(value: Value) -> bool:
    while value.op.name != ".grad" and len(sources := [one for one in value.op.inputs if one.shape]) == 1:
        value = sources[0]
    return value.op.name == ".grad"


def _describe(tensor: Tensor, seen: SeenTensor, weight: Weight) -> None:
    """Note what only the living module can tell."""
    owner = seen.owner.ref() if seen.owner else None
    weight.in_eval_mode = owner is not None and not owner.training
    user = seen.last_use.stack.module if seen.last_use and owner is None else None
    if user and (module := user.ref()) is not None:
        weight.attribute = attribute_holding(module, tensor)[0]
