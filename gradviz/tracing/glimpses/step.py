"""A glimpse of one training pass: its inputs, its layers, and the calls from its predictions to its loss."""

from collections import deque
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from gradviz.tracing import catalog, internals
from gradviz.tracing.glimpses import comparisons
from gradviz.tracing.glimpses.adjustments import Adjustments
from gradviz.tracing.glimpses.layers import AFTER_A_LAYER, Layers, input_of, is_a_layer
from gradviz.tracing.glimpses.output import OutputGlimpse
from gradviz.tracing.measure import tensors_in
from gradviz.tracing.ops.stacks import StackReader
from gradviz.tracing.ops.tensors import Tensors
from gradviz.tracing.readings import Reading
from gradviz.tracing.record.entries import CallStack, Op, SeenTensor
from gradviz.tracing.record.glimpses import Batch, Comparison, Input
from gradviz.tracing.record.record import Record
from gradviz.tracing.record.run import Run
from gradviz.tracing.tape import Tape, is_weight
from gradviz.tracing.weak import Marks

MAX_BYTES = 2**26
_MAX_OPS, _MAX_COMPARISONS, _MAX_INPUTS, _MAX_KEPT = 50_000, 256, 4, 4
_FILLS = catalog.names("zeros ones full zeros_like ones_like full_like new_zeros new_ones new_full fill_ zero_")
_SIZES = catalog.names("pow __pow__ square abs")
_NO_PAIR = "No call was recognised that leads from a prediction and given targets to its loss."
_NO_STACK = CallStack()


class StepGlimpse:
    def __init__(self, record: Record, tensors: Tensors, stacks: StackReader, *, follows_output: bool = False) -> None:
        self._record, self._tensors, self._stacks = record, tensors, stacks
        self._layers, self._tail = Layers(record, tensors), Tape(tensors)
        self._output = OutputGlimpse(tensors) if follows_output else None
        self._adjustments = Adjustments()
        #: A weight may meet two inputs, as an embedding meets a source and its translation.
        self._inputs: dict[SeenTensor, deque[Input]] = {}
        self._comparisons: list[Comparison] = []
        #: What is computed from one weight alone, such as its transpose, and what was filled with one value.
        self._of_weights: Marks[SeenTensor] = Marks()
        self._filled: Marks[bool] = Marks()
        #: What follows from the size of a difference. To subtract from that compares nothing.
        self._errors: set[SeenTensor | None] = set()
        #: The loss that a GradScaler was given, by its product.
        self._unscaled: dict[SeenTensor, SeenTensor] = {}
        self._scale = Reading(1.0)
        self._drew_actions = False
        self._ops_left = _MAX_OPS

    @property
    def has_begun(self) -> bool:
        return self._ops_left < _MAX_OPS

    @property
    def is_over(self) -> bool:
        return self._ops_left <= 0

    def see(self, name: str, call: tuple[Any, Any, Any], result: Any, caller: FrameType | None) -> None:
        self._ops_left -= 1
        _, args, kwargs = call
        given = tensors_in((*args, *kwargs.values()))
        first = result if type(result) is Tensor else next(iter(tensors_in((result,))), None)
        if name in catalog.SAMPLERS:
            self._drew_actions |= any(tensor.requires_grad for tensor in given)
        if given and name not in _FILLS and catalog.writes_first_argument(name):
            self._filled.unmark(given[0])
        elif first is not None and (name in _FILLS or (len(given) == 1 and self._filled.get(given[0]))):
            self._filled.mark(first, True)
        if first is None or not given or name == ".grad":
            return
        self._adjustments.see(name, call, given, result, first)
        if self._output:
            self._output.see(name, call, given, result)
        if not torch.is_grad_enabled():
            return
        weights = list(map(self._weight_in, given))
        large = (
            next(
                ((one, tensor) for one, tensor in zip(weights, given, strict=True) if one and tensor.numel() > 1), None
            )
            if any(weights)
            else None
        )
        if large and all(weights):
            self._of_weights.mark(first, large[0])
        elif large and is_a_layer(name):
            self._weight_met(name, *large, given[weights.index(None)], first, caller)
        if name in AFTER_A_LAYER:
            self._layers.op_ran(name, given, first, lambda: self._stacks.at(caller))
        if not large:
            self._towards_the_loss(name, call, given, result, caller)
        elif self._output and not all(weights):
            self._output.weight_met(large[1], first)

    def finish(self, loss: Tensor, run: Run, line: object) -> Batch:
        """Once backward has run, and after `let_go`."""
        self._layers.finish(run.last_pass)
        inputs = [one for each in self._inputs.values() for one in each]
        batch = Batch(run.step_count + 1, line, inputs, self._layers.activations, self._scale)
        seen = self._tensors.known(loss)
        seen = self._unscaled.get(seen, seen) if seen else None
        if seen is None or seen not in self._tail.shapes or loss.numel() != 1:
            batch.reason = self._tail.refusal or _NO_PAIR
            if self._output and seen and loss.numel() == 1 and not self._drew_actions:
                batch.output = self._output.finish(seen, MAX_BYTES)
            return batch
        kept = self._tail.copy_leading_to(seen, MAX_BYTES)
        used = {id(call) for call in kept.calls} if kept else set()
        found = [one for one in self._comparisons if id(one.call) in used]
        if kept is None:
            batch.reason = "Its targets are too large to keep."
        elif self._drew_actions and found:
            batch.reason = "Its targets are the model's own samples, as a policy's are."
        else:
            for one in found:
                one.target, one.adjustments = one.target.clone(), tuple(each.copy() for each in one.adjustments)
            batch.scaled_loss = self._record.readings.add(Reading(), loss.detach().reshape(()).clone())
            batch.comparisons, batch.tail, batch.loss, batch.reason = found, kept, seen, "" if found else _NO_PAIR
        return batch

    def let_go(self) -> None:
        self._layers.let_go()
        self._of_weights.clear()
        self._adjustments.let_go()

    def _weight_in(self, tensor: Tensor) -> SeenTensor | None:
        return self._tensors.seen(tensor) if is_weight(tensor) else self._of_weights.get(tensor)

    def _weight_met(
        self, name: str, seen: SeenTensor, weight: Tensor, data: Tensor, result: Tensor, caller: FrameType | None
    ) -> None:
        # Floats that meet a frozen weight after the first are a frozen layer's output.
        is_frozen = data.is_floating_point() and not result.requires_grad and self._inputs.keys() - {seen}
        is_data = not (data.requires_grad or is_frozen)
        if (
            is_data
            and (seen in self._inputs or len(self._inputs) < _MAX_INPUTS)
            and (found := input_of(seen, data, self._stacks.outside_modules(caller)))
        ):
            self._inputs.setdefault(seen, deque(maxlen=2)).append(found)
        if weight.dim() > 1:
            self._layers.layer_ran(name, seen, result)

    def _towards_the_loss(
        self, name: str, call: tuple[Any, Any, Any], given: list[Tensor], result: Any, caller: FrameType | None
    ) -> None:
        """Keep the call if it is a comparison, or follows from one."""
        _, args, kwargs = call
        pair = comparisons.pair_in(name, args, kwargs) if name in comparisons.NAMES else None
        is_an_offset = pair and name in comparisons.DIFFERENCES and self._tensors.known(pair.prediction) in self._errors
        if pair and not is_an_offset and len(self._comparisons) < _MAX_COMPARISONS:
            found = comparisons.comparison_of(pair, kwargs, self._stacks.at(caller))
            found.source, criterion = self._tensors.seen(pair.target), found.stack.module and found.stack.module.ref()
            found.options_at = self._record.criteria.get(criterion)
            found.is_filled_in = bool(self._filled.get(pair.target))
            found.predicted = comparisons.first_rows(pair.prediction) if len(self._comparisons) < _MAX_KEPT else None
            found.adjustments = self._adjustments.of(pair.prediction)
            found.prediction = self._tail.begin_at(pair.prediction)
            found.call = self._tail.append(Op(0, name, _NO_STACK), call, result)
            self._comparisons.append(found)
        elif self._tail.follows(given):
            kept = self._tail.append(Op(0, name, _NO_STACK), call, result)
            if kept and (name in _SIZES or not self._errors.isdisjoint(kept.inputs)):
                self._errors.update(filter(None, kept.outputs))
        if name == "mul" and caller and self._stacks.line_of(caller).in_torch(internals.GRAD_SCALER_FILE):
            self._unscaled[self._tensors.seen(result)] = self._tensors.seen(given[0])
            self._scale = self._record.readings.add(Reading(), given[1].reshape(()).clone())
