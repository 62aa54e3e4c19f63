"""Cuts and in-place transposes that leave every tensor with a gradient: say whether they change it."""

import ast
import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from gradviz.data.finding import Remark
from gradviz.diagnosis.graph.pass_graph import PassGraph
from gradviz.diagnosis.graph.routes import is_from_a_gradient
from gradviz.diagnosis.wording import location_of, op_name
from gradviz.tracing import catalog
from gradviz.tracing.record.entries import Op, Value
from gradviz.tracing.record.run import Run

_MAX_LINES = 8


@dataclass(frozen=True)
class SideCut:
    op: Op
    kind: str
    note: Remark
    #: Whether it was shown to change no gradient.
    harmless: bool


def side_cuts(
    run: Run,
    drawn: Collection[Op],
    blamed: Collection[Op],
    reached: Callable[[Value], bool],
    graphs: Sequence[PassGraph],
) -> list[SideCut]:
    """Those beside the `drawn` ops of the last of `graphs`."""
    ops = [op for op in run.ops() if op.outputs and op.inputs and op not in blamed and not op.grad_off]
    copies = [op for op in ops if op.cut in ("detach", "rewrap") and op.stack.by_user and not op.inputs[0].leaf]
    copies = [op for op in copies if not is_from_a_gradient(op.inputs[0])]  # an update is meant to end the graph
    # A line whose copy feeds a loss in any step is not harmless in the last step either.
    feeding = {op.stack.line for op in copies if any(op.outputs[0] in graph.routes.cost for graph in graphs)}
    transposes = (op for op in ops if op.name in catalog.LAYOUT_WRITES and op in drawn)
    found = [_transpose(op) for op in transposes if reached(op.outputs[0])]
    for graph, op in itertools.product(graphs[-1:], copies):
        if op.outputs[0] in graph.routes.cost:
            if any(edge.guessed for edge in graph.routes.path(op.outputs[0])):
                continue
            text = (
                f"{op_name(op)} stops the gradient on one route to the output, so that route trains nothing before it."
            )
            found.append(SideCut(op, "detach", Remark(text, location_of(op.stack)), harmless=False))
        elif op.name == "detach" and _stands_alone(op):
            text = f"{op_name(op)} does nothing here: it returns a copy, and the tensor itself keeps its graph."
            found.append(SideCut(op, "detach", Remark(text, location_of(op.stack)), harmless=True))
        elif reached(op.inputs[0]) and not (op.stack.line in feeding or op in graph.before_an_escape or graph.has_gaps):
            text = f"{op_name(op)} is harmless here: no output is computed from this copy."
            found.append(SideCut(op, op.cut or "detach", Remark(text, location_of(op.stack)), harmless=True))
    lines = list(dict.fromkeys(cut.note.location for cut in found))[:_MAX_LINES]
    return [cut for cut in found if cut.note.location in lines]


def _stands_alone(op: Op) -> bool:
    """Whether the call is a statement of its own, and not the last of a cell, which is shown."""
    around = op.stack.user.around_expression() if op.stack.user else ()
    return len(around) > 1 and isinstance(around[0], ast.Expr) and not isinstance(around[1], ast.Module)


def _transpose(op: Op) -> SideCut:
    text = f"{op_name(op)} is harmless here: no op had saved the tensor yet."
    retained = op.outputs[0].tensor.retained_at
    if retained is not None and retained < op.index:
        text += " It was retained before, so its .grad keeps the old layout."
    location = op.stack.library.location() if op.stack.library else location_of(op.stack)
    return SideCut(op, "in-place", Remark(text, location), harmless=True)
