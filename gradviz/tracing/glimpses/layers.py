"""Measure a pass layer by layer: the data that comes in, and each layer's spread, dead units and gradient."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gradviz.tracing import catalog
from gradviz.tracing.measure import is_plain, norm_of, spread_over
from gradviz.tracing.ops.tensors import Tensors
from gradviz.tracing.readings import Norm, Reading
from gradviz.tracing.record.entries import BackwardPass, CallStack, NodeKey, SeenTensor
from gradviz.tracing.record.glimpses import Activation, Input
from gradviz.tracing.record.record import Record
from gradviz.tracing.weak import Marks

_MAX_LAYERS, _CALLS, _ROWS, _COLUMNS, _MAX_IDS = 400, 3, 128, 256, 2**17
#: The spread of a larger output is estimated from a sample, to about 2%.
_SPREAD_NUMBERS, _SPREAD_SAMPLE = 2**14, 2**10


def _inside(low: float, high: float) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda _, out: torch.minimum(out - low, high - out)


#: From a nonlinearity's input and output, a number that is above a bound only where the slope is about a fiftieth of
#: its greatest or more.
_SLOPES: dict[str, tuple[Callable[[Tensor, Tensor], Tensor], float]] = {
    "relu": (lambda _, out: out, 0),
    "relu6": (_inside(0, 6), 0),
    "tanh": (_inside(-0.99, 0.99), 0),
    "sigmoid": (_inside(0.005, 0.995), 0),
    "hardsigmoid": (_inside(0, 1), 0),
    "elu": (lambda _, out: out, -0.98),
    "selu": (lambda _, out: out, -1.72),
    "hardswish": (lambda _, out: out.abs(), 0),
    "softplus": (lambda _, out: out, 0.02),
    "gelu": (lambda given, _: given, -3),
    **dict.fromkeys(("silu", "mish"), (lambda given, _: given, -5)),
    **dict.fromkeys(("leaky_relu", "prelu"), (lambda _, out: out, -math.inf)),
}
_LAYERS = catalog.names("""
    linear bilinear addmm baddbmm matmul __rmatmul__ mm bmm mv einsum tensordot __getitem__ index_select lstm gru
    rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell multi_head_attention_forward
    batch_norm layer_norm group_norm instance_norm rms_norm
""")
_CLAMPS = catalog.names("clamp clamp_min hardtanh")
#: After these a tensor is still the output of its layer.
_KEEPS_UNITS = catalog.names("""
    add add_ batch_norm layer_norm group_norm instance_norm rms_norm dropout dropout1d dropout2d view reshape
    contiguous to float max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d
""")
AFTER_A_LAYER = _KEEPS_UNITS | {name + end for name in (*_SLOPES, *_CLAMPS) for end in ("", "_")}


class _Output(NamedTuple):
    weight: SeenTensor
    axis: int
    units: int


def is_a_layer(name: str) -> bool:
    """Whether an op that takes a weight applies it to data. An update by hand, or a penalty, does not."""
    return name in _LAYERS or name.startswith(("conv", "embedding"))


def input_of(weight: SeenTensor, data: Tensor, stack: CallStack) -> Input | None:
    if not is_plain(data) or not data.numel() or data.is_complex() or not data.dim():
        return None
    rows = _first_rows(data := data.detach())
    is_large = data.is_floating_point() and len(data) >= 2 * _ROWS
    from_all_over = _first_rows(data[:: len(data) // _ROWS | 1]) if is_large else rows
    return Input(weight, stack, tuple(data.shape), rows, from_all_over)


def _first_rows(data: Tensor) -> Tensor:
    rows = data[:_ROWS].reshape(min(len(data), _ROWS), -1)
    if not rows.is_floating_point():
        rows = rows[: max(_MAX_IDS // rows.shape[1], 1)]
    elif rows.shape[1] > _COLUMNS:
        rows = torch.cat([rows[:, :: rows.shape[1] // _COLUMNS | 1], rows.mean(1, keepdim=True)], 1)
    return rows.clone()


class Layers:
    def __init__(self, record: Record, tensors: Tensors) -> None:
        self._record, self._tensors = record, tensors
        self._outputs: Marks[_Output] = Marks()
        self._calls: Counter[SeenTensor] = Counter()
        self._kinds: dict[SeenTensor, str] = {}
        #: A recorded pass measures the gradient at each node anyway. In another, that takes a hook.
        self._nodes: dict[SeenTensor, NodeKey] = {}
        self._hooks: dict[SeenTensor, Any] = {}
        #: Of each layer's output. Small ops are quicker in a row than between large ones, so these wait for the end.
        self._samples: dict[SeenTensor, Tensor] = {}
        self.activations: dict[SeenTensor, Activation] = {}

    def layer_ran(self, name: str, weight: SeenTensor, result: Tensor) -> None:
        """Of a layer that runs several times, the last of its first few calls counts."""
        if self._kinds.setdefault(weight, name) != name:  # a head that is tied to an embedding
            return
        self._calls[weight] += 1
        is_wanted = self._calls[weight] <= _CALLS and (weight in self.activations or len(self._calls) <= _MAX_LAYERS)
        if is_wanted and is_plain(result) and result.is_floating_point() and result.numel() > 1:
            axis = 1 if name.startswith("conv") else -1
            self._outputs.mark(result, _Output(weight, axis, result.shape[axis]))
            self._measure(weight, result)

    def op_ran(self, name: str, given: list[Tensor], result: Tensor, stack: Callable[[], CallStack]) -> None:
        """`name` is one of `AFTER_A_LAYER`."""
        output, function = next(filter(None, map(self._outputs.get, given)), None), name.removesuffix("_")
        if output is None or not is_plain(result):
            return
        if result.dim() <= max(output.axis, 0) or result.shape[output.axis] != output.units:
            return
        if name in _KEEPS_UNITS:
            self._outputs.mark(result, output)
        elif not self.activations[output.weight].function:
            self._outputs.unmark(result)
            activation, out = self._measure(output.weight, result), result.detach()
            if function in _CLAMPS:
                sloped, bound = torch.minimum(out - out.amin(), out.amax() - out), 0.0
            else:
                sloped, bound = _SLOPES[function][0](given[0].detach(), out), _SLOPES[function][1]
            others = [axis for axis in range(out.dim()) if axis != output.axis % out.dim()]
            dead = ((sloped.amax(others) if others else sloped) <= bound).float().mean()
            activation.stack, activation.examples = stack(), out.numel() // output.units
            activation.function, activation.dead = function, self._record.readings.add(Reading(), dead)

    def finish(self, last_recorded: BackwardPass | None) -> None:
        for weight, key in self._nodes.items():
            if last_recorded and (node := last_recorded.nodes.get(key)) and node.incoming:
                self.activations[weight].gradient = Norm(node.size_in)
        for weight, sample in self._samples.items():
            some = sample.float()
            spread = torch.dist(some, some.mean()) / math.sqrt(some.numel())  # std() waits for its mean
            self._record.readings.add(self.activations[weight].spread, spread)

    def let_go(self) -> None:
        for hook in self._hooks.values():
            hook.remove()
        self._hooks.clear()

    def _measure(self, weight: SeenTensor, result: Tensor) -> Activation:
        record = self._record
        some = result.detach()
        if some.numel() > _SPREAD_NUMBERS:
            some = spread_over(some, _SPREAD_SAMPLE) if some.is_contiguous() else some[:1, ..., :_SPREAD_NUMBERS]
        self._samples[weight] = some.clone()
        activation = self.activations[weight] = Activation(Reading())

        def note(gradient: Tensor | None) -> None:
            if gradient is not None:
                activation.gradient = norm_of(gradient, record.readings)

        if earlier := self._hooks.pop(weight, None):
            earlier.remove()
        if (seen := self._tensors.known(result)) and seen.value and seen.value.node:
            self._nodes[weight] = seen.value.node
        elif (node := result.grad_fn) is not None:
            at = result.output_nr
            self._hooks[weight] = node.register_prehook(lambda gradients: record.guarded(note, gradients[at]))
        return activation
