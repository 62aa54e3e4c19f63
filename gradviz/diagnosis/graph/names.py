"""What the user's code calls a tensor."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any

from torch import Tensor, nn

from gradviz.diagnosis.graph.arrivals import Arrival
from gradviz.diagnosis.wording import module_name
from gradviz.tracing import internals
from gradviz.tracing.record.entries import SeenTensor, Value
from gradviz.tracing.record.record import Record
from gradviz.tracing.record.run import Run
from gradviz.tracing.recorder import Recorder
from gradviz.tracing.source.lines import variables_of

_MAX_UNPACKED = 8


@dataclass(frozen=True, eq=False)
class Names:
    run: Run
    variables: Mapping[SeenTensor, str]
    #: In a notebook, the inputs that come from cells which were not watched.
    arrivals: tuple[Arrival, ...] = ()

    @property
    def record(self) -> Record:
        return self.run.record

    def given(self, tensor: SeenTensor) -> str:
        """What a module or a variable calls it, or nothing."""
        if tensor.owner:
            return f"{module_name(tensor.owner, self.record)}.{tensor.name}"
        return self.variables.get(tensor, tensor.name)

    def of(self, value: Value) -> str:
        kind = "parameter" if value.tensor.parameter else "tensor"
        return self.given(value.tensor) or assigned_name(value) or f"the {kind} of shape {value.shape}"

    def in_any_step(self, value: Value) -> str:
        """The variable that holds it, or that holds what the same call made in a later step, as `state[0]`."""
        later = [
            name
            for tensor, name in self.variables.items()
            if tensor.value and tensor.value.op.stack is value.op.stack and _position(tensor.value) == _position(value)
        ]
        # A loop over a tuple leaves its variable on an old part, and assigning to that would change nothing.
        packed = [name for name in later if "[" in name]
        return next(filter(None, (*packed, self.given(value.tensor), *later)), "") or assigned_name(value)


def variable_names(recorder: Recorder, namespace: Mapping[str, Any], latest_code: str = "") -> dict[SeenTensor, str]:
    """The names that `namespace` has for tensors of the record, and for trainable ones that took no part.

    Of several names for one thing, that which `latest_code` uses is taken, unless it only loops over the thing with
    it. With `latest_code`, models are named afresh too.
    """
    names: dict[SeenTensor, str] = {}
    tensors = recorder.tensors
    public = [(name, thing) for name, thing in namespace.items() if str(name).isidentifier() and name[0] != "_"]
    words = set(re.findall(r"\w+", latest_code))
    public.sort(key=lambda variable: variable[0] not in words)
    loop_variables = {
        name for names in re.findall(r"\bfor (.+?) in\b", latest_code) for name in re.findall(r"\w+", names)
    }
    packed = [
        (f"{name}[{at}]", item)
        for name, thing in public
        if type(thing) in (tuple, list) and len(thing) <= _MAX_UNPACKED
        for at, item in enumerate(thing)
    ]
    with internals.unobserved():
        recorder.modules.add_uncalled(namespace)
        if latest_code:
            _rename_models(recorder, dict(public))
        for name, thing in sorted((*public, *packed), key=lambda variable: variable[0] in loop_variables):
            if issubclass(type(thing), Tensor):
                tensor = tensors.seen(thing) if _is_trainable_leaf(thing) else tensors.known(thing)
                if tensor:
                    names.setdefault(tensor, name)
    return names


def names_in_frame(recorder: Recorder, frame: FrameType) -> dict[SeenTensor, str]:
    """A function's local, as in a test or a checker, gives way to the name in the code that computed with it."""
    names = variable_names(recorder, variables_of(frame))
    for tensor, name in names.items():
        made, used = (op.stack.user if op else None for op in (tensor.born, tensor.first_use))
        is_local = name in frame.f_code.co_varnames
        if is_local and tensor.value and made and used and made.code is used.code is not frame.f_code:
            names[tensor] = assigned_name(tensor.value) or name
    return names


def _rename_models(recorder: Recorder, variables: Mapping[str, Any]) -> None:
    """A model was named when it first ran. Since then it may have got another variable, or lost its own to another."""
    modules = {name: thing for name, thing in variables.items() if issubclass(type(thing), nn.Module)}
    infos = [(name, recorder.modules.info(module)) for name, module in modules.items()]
    present = {info.model: name for name, info in reversed(infos) if not info.path}
    for model in (*recorder.record.models, *present):
        if model in present:
            model.label, model.was_global = present[model], True
        elif model.label in modules:
            model.label = f"the {'earlier' if model.was_global else 'other'} {model.label}"


def _is_trainable_leaf(tensor: Tensor) -> bool:
    return tensor.requires_grad and internals.possibly_stale_base(tensor) is None and tensor.is_leaf


def _position(value: Value) -> int | None:
    return next((at for at, output in enumerate(value.op.outputs) if output.tensor is value.tensor), None)


def assigned_name(value: Value) -> str:
    """The target of the assignment whose whole right-hand side made it."""
    for op in (value.op, value.tensor.born):
        line = op.stack.user if op and op.stack.by_user and not op.origin else None
        parent = next(iter(line.around_expression()), None) if line else None
        if isinstance(parent, ast.Assign) and not isinstance(parent.targets[0], ast.Tuple):
            return ast.unparse(parent.targets[0])
    return ""
