"""Follow what the code adds to a model's output, or masks it with, before it is compared with a target.

A constant has to go through the same, since it is no merit of the model's that a masked entry is right.
"""

from typing import Any

import torch
from torch import Tensor

from gradviz.tracing import catalog
from gradviz.tracing.measure import is_plain, tensors_in
from gradviz.tracing.record.calls import mapped
from gradviz.tracing.record.glimpses import Adjustment, Effect, Given
from gradviz.tracing.tape import is_weight
from gradviz.tracing.weak import Marks

_DIVISIONS = catalog.names("div div_")
_AFFINE = catalog.ADDITIONS | _DIVISIONS | catalog.names("mul mul_ neg masked_fill masked_fill_ where")
_LAYOUTS = catalog.names("""
    view view_as reshape reshape_as flatten unflatten squeeze unsqueeze permute transpose t contiguous clone
    __getitem__ narrow select index_select masked_select
""")
_CURVES = catalog.CLAMPS | catalog.names("clamp_ hardtanh relu relu_ leaky_relu softplus sigmoid tanh log_softmax")
_EFFECTS: dict[str, Effect] = {
    **dict.fromkeys(_AFFINE | catalog.names("to float double"), "affine"),
    **dict.fromkeys(_LAYOUTS, "layout"),
    **dict.fromkeys(_CURVES, "curve"),
}
_MOST_IN_A_ROW = 12


class Adjustments:
    def __init__(self) -> None:
        self._marks: Marks[tuple[Adjustment, ...]] = Marks()
        #: What has no graph but follows from the model, as a mask of its own choices does. It gives the output away.
        self._decided: Marks[bool] = Marks()
        #: What is made of weights alone. An offset that is learned is a constant on purpose.
        self._of_weights: Marks[bool] = Marks()

    def see(self, name: str, call: tuple[Any, Any, Any], given: list[Tensor], result: Any, first: Tensor) -> None:
        """`first` is the first tensor of the result."""
        may_adjust = name in _AFFINE or (name in _EFFECTS and self.of(given[0]))
        has_a_graph = first.requires_grad and torch.is_grad_enabled()
        if may_adjust and has_a_graph and (found := self._with(name, call, given, first)):
            self._marks.mark(first, found)
        elif catalog.writes_first_argument(name):
            self._marks.unmark(first)
        if name in catalog.READS_A_SHAPE:
            given = given[:1] if name in catalog.SHAPE_OF_REST else []
        if first.requires_grad:
            marks = None if any(map(self._holds_data, given)) or is_weight(first) else self._of_weights
        else:
            marks = self._decided if any(one.requires_grad or self._decided.get(one) for one in given) else None
        if marks:
            for tensor in tensors_in((result,)):
                marks.mark(tensor, True)

    def of(self, prediction: Tensor) -> tuple[Adjustment, ...]:
        return self._marks.get(prediction) or ()

    def let_go(self) -> None:
        for marks in (self._marks, self._decided, self._of_weights):
            marks.clear()

    def _holds_data(self, tensor: Tensor) -> bool:
        return not (is_weight(tensor) or self._of_weights.get(tensor)) if tensor.requires_grad else tensor.numel() > 1

    def _with(
        self, name: str, call: tuple[Any, Any, Any], given: list[Tensor], result: Tensor
    ) -> tuple[Adjustment, ...]:
        data = [one for one in given if not one.requires_grad]
        if len(data) != len(given) - 1 or any(map(self._decided.get, data)):
            return ()
        output = next(one for one in given if one.requires_grad)
        before, effect = self.of(output), _EFFECTS[name]
        # What one number makes of a constant is another constant.
        if not (before or any(map(self._holds_data, data))) or not self._holds_data(output):
            return ()
        if len(before) == _MOST_IN_A_ROW or (name in _DIVISIONS and output is not given[0]):
            return ()
        if (
            not all(map(is_plain, given))
            or result.is_complex()
            or (effect != "layout" and output.shape != result.shape)
        ):
            return ()
        (func, args, kwargs), stand_in = call, Given(tuple(output.shape))
        arguments = mapped(Tensor, lambda one: stand_in if one is output else one.detach(), (args, kwargs))
        return (*before, Adjustment(func, arguments, stand_in, effect))
