"""Write into the record what a call did: the tensors that it made or overwrote, or the flag that it set."""

import math
from collections.abc import Callable
from types import FrameType
from typing import Any

from torch import Tensor

from gradviz.tracing import catalog, internals
from gradviz.tracing.backward.passes import PassRecorder
from gradviz.tracing.measure import is_stored_whole, tensors_in
from gradviz.tracing.ops.escapes import Escapes
from gradviz.tracing.ops.facts import note_facts, number_of
from gradviz.tracing.ops.tensors import Tensors
from gradviz.tracing.record.entries import GradOff, Hook, Memory, Op, SeenTensor, Value
from gradviz.tracing.record.record import Record
from gradviz.tracing.source.lines import code_of
from gradviz.tracing.training.runs import Runs
from gradviz.tracing.weak import ref_that_drops

Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


class ResultRecorder:
    def __init__(
        self,
        record: Record,
        tensors: Tensors,
        escapes: Escapes,
        passes: PassRecorder,
        runs: Runs,
    ) -> None:
        self._record, self._tensors, self._escapes, self._passes, self._runs = record, tensors, escapes, passes, runs
        self._hook_tables: dict[int, Any] = {}

    def hook_tables(self) -> list[dict[int, Any]]:
        """The dictionaries that hold the gradient hooks registered under the trace, which may outlive their tensor."""
        return [table for ref in list(self._hook_tables.values()) if (table := ref())]

    def add(
        self, op: Op, call: Call, result: Any, given: list[Tensor], versions: list[int], caller: FrameType | None
    ) -> None:
        """`versions` are those that the `given` tensors had before the call."""
        name, (_, args, kwargs) = op.name, call
        if name == ".grad":
            self._passes.grad_read(args[0], result, op.stack)
        elif name == ".grad=":
            self._runs.current.steps.grad_set(args[0], args[1] if len(args) > 1 else None, op.stack)
            if len(args) > 1 and args[1] is not None:
                self._runs.current.grads.grad_assigned(op.inputs[0].tensor, self._tensors.known(args[1]))
        elif name == "retain_grad":
            self._tensors.retain(args[0])
        elif name in ("register_hook", "register_post_accumulate_grad_hook"):
            self._hooked(op, args[1], result)
        elif name in ("requires_grad_", ".requires_grad="):
            self._flag_set(op, args[0])
        elif name in catalog.ESCAPES:
            self._escaped(op, result)
        elif name in (".data=", "detach_"):
            op.cut, op.writes = "detach", name == ".data="
            self._tensors.moved(args[0])
            value = self._tensors.made(args[0], self._record.commit(op), fresh=False)
            if op.writes:
                self._runs.current.written(value)
        else:
            written = [t for t, before in zip(given, versions, strict=True) if internals.version(t) != before]
            if not written and catalog.writes_first_argument(name) and args:
                written = tensors_in(args[0])
            op.number = number_of(name, args, kwargs)
            self._computed(op, (*args, *kwargs.values()), result, written, caller)
            if op.outputs:
                note_facts(op, args, kwargs, result, self._record.readings)

    def _hooked(self, op: Op, function: Any, handle: Any) -> None:
        if op.name == "register_hook":
            self._hook_tables[handle.id] = ref_that_drops(handle.hooks_dict_ref(), self._hook_tables, handle.id)
        if op.stack.user:
            hook = Hook("backward", id(function), code_of(function), op.stack, self._record.clock, value=op.inputs[0])
            self._record.hooks.append(hook)

    def _flag_set(self, op: Op, tensor: Tensor) -> None:
        if tensor.requires_grad != op.inputs[0].requires_grad:
            op.name, op.grad_off = "requires_grad_", None
            value = self._tensors.made(tensor, self._record.commit(op), fresh=False)
            value.holds_what(op.inputs[0])
            if not value.requires_grad:
                value.tensor.frozen_by = op

    def _escaped(self, op: Op, result: Any) -> None:
        source = op.inputs[0]
        # Pickling takes a tensor's storage. That of a weight is taken for many other reasons.
        if source.from_trainable and not (op.name == "untyped_storage" and source.leaf):
            op.cut = "escape"
            self._record.commit(op)
            outside = SeenTensor(Memory())
            value = Value(outside, op, source.shape, source.floating, False, True, True, outside.memory.version)
            value.holds_what(source)
            op.outputs = (value,)
            self._record.escapes.append(value)
            self._escapes.left(value, result)
            note_uses(op)

    def _computed(
        self, op: Op, args: tuple[Any, ...], result: Any, written: list[Tensor], caller: FrameType | None
    ) -> None:
        name, tensors = op.name, self._tensors
        sources = {value.tensor for value in op.inputs}
        # `x.to(...)` and dropout in eval mode can return `x` itself.
        fresh = [tensor for tensor in tensors_in(result) if tensors.known(tensor) not in sources]
        if not fresh and not written:
            return
        self._record.commit(op)
        constructor = name in catalog.CONSTRUCTORS
        op.cut = catalog.CUTS.get(name)
        if name in ("Parameter", "Variable") or (constructor and not any(t.grad_fn for t in fresh)):
            op.cut = "rewrap"
        if self._escapes.any and (constructor or op.stack.by_user):
            self._escapes.link_arguments(op, args, caller, constructor=constructor)
        op.foreign |= name == "empty" and bool(op.stack.direct and op.stack.direct.in_torch(internals.UNPICKLING_FILE))
        for tensor in written:
            value = tensors.written(tensor, op)
            if is_stored_whole(tensor):
                tensors.measure(tensor, value)
            self._runs.current.written(value)
        for tensor in fresh:
            value = tensors.made(tensor, op)
            seen = value.tensor
            viewed = next((source for source in op.inputs if source.tensor.memory is seen.memory), None)
            if viewed:
                value.holds_what(viewed)
                is_a_part = not viewed.leaf and math.prod(value.shape) < math.prod(viewed.shape)
                if not value.is_measured and (is_a_part or math.prod(value.shape) == 1):
                    tensors.measure(tensor, value)
                seen.alias = "data" if name == ".data" else viewed.tensor.alias or ("detach" if op.cut else "")
            elif "empty" not in name:
                tensors.measure(tensor, value)
            if name == "Parameter" and not value.requires_grad:
                seen.frozen_by = op
        if not (op.writes and op.outputs[0].leaf and op.outputs[0].requires_grad):
            note_uses(op)
        elif op.grad_off is None:  # the functions of nn.init turn gradients off inside
            op.grad_off = GradOff("block", "no_grad", op.stack)


def note_uses(op: Op) -> None:
    """Logging a tensor counts as its last use only if it has no other."""
    real, weight, outweighed = op.cut is None, _weight(op), None
    for value in op.inputs:
        seen = value.tensor
        if real and seen.first_use is None:
            seen.first_use = op
        if real and not seen.first_use_in_call and op.stack.module:
            seen.first_use_in_call = op.index
        if seen.last_use is None or seen.last_use is outweighed or weight >= _weight(seen.last_use):
            outweighed, seen.last_use = seen.last_use, op


def _weight(use: Op) -> tuple[bool, bool, bool]:
    return use.cut is None, use.grad_off is None, use.stack.module is not None
