"""Keep the calls from a pass's last layer to its loss, for a loss in which no comparison was recognised."""

from typing import Any

import torch
from torch import Tensor

from gradviz.tracing import catalog
from gradviz.tracing.measure import is_plain, tensors_in
from gradviz.tracing.ops.tensors import Tensors
from gradviz.tracing.record.entries import CallStack, Op, SeenTensor
from gradviz.tracing.record.glimpses import Output
from gradviz.tracing.tape import Tape

_NO_STACK = CallStack()


class OutputGlimpse:
    def __init__(self, tensors: Tensors) -> None:
        self._tensors, self._tail = tensors, Tape(tensors)
        #: What follows from the output but cannot be made again, as a mask of its mistakes. It gives the output away.
        self._decided: set[SeenTensor] = set()
        self._latest: tuple[SeenTensor, tuple[int, ...], torch.dtype, torch.device] | None = None

    def weight_met(self, weight: Tensor, result: Tensor) -> None:
        """Any layer may be the last."""
        self._tail.clear()
        self._latest, self._decided = None, set()
        if is_plain(result) and result.is_floating_point() and result.numel() > 1:
            dtype = torch.promote_types(result.dtype, torch.float32)
            self._latest = self._tail.begin_at(result), _one_for_each_unit(weight, result), dtype, result.device

    def see(self, name: str, call: tuple[Any, Any, Any], given: list[Tensor], result: Any) -> None:
        follows = self._tail.follows(given)
        if follows and torch.is_grad_enabled():
            self._tail.append(Op(0, name, _NO_STACK), call, result)
        decides = follows and name not in catalog.READS_A_SHAPE
        if decides or (self._decided and not self._decided.isdisjoint(map(self._tensors.known, given))):
            self._decided.update(set(map(self._tensors.seen, tensors_in((result,)))).difference(self._tail.shapes))

    def finish(self, loss: SeenTensor, most_bytes: int) -> Output | None:
        """None if the loss has other outputs in it, as of a second view. A lone number may be a penalty."""
        tail = self._tail.copy_leading_to(loss, most_bytes) if loss in self._tail.shapes else None
        if not (tail and tail.calls and self._latest) or not self._decided.isdisjoint(tail.constants):
            return None
        return None if any(tail.constants[gap].numel() > 1 for gap in tail.gaps) else Output(tail, loss, *self._latest)


def _one_for_each_unit(weight: Tensor, result: Tensor) -> tuple[int, ...]:
    """The shape of a constant prediction. A convolution has its units before its positions."""
    axes = (1,) if weight.dim() > 2 else (result.dim() - 1, 1, 0)
    units = next((axis for axis in axes if result.dim() > 1 and result.shape[axis] in weight.shape), None)
    return tuple(size if axis == units else 1 for axis, size in enumerate(result.shape))
