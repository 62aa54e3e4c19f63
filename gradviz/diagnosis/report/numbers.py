"""From the record of a training run to the plain numbers of its history, under the names that the user knows."""

import ast
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from gradviz.data.finding import Finding
from gradviz.data.run import Curve, Marker, RunNumbers
from gradviz.diagnosis.cause import Cause
from gradviz.diagnosis.graph.evidence import as_computed_with
from gradviz.diagnosis.graph.names import Names
from gradviz.diagnosis.graph.outcome import Outcome
from gradviz.diagnosis.wording import location_of
from gradviz.tracing.record.entries import CallStack, SeenTensor, Value
from gradviz.tracing.record.run import Run
from gradviz.tracing.record.training import BackwardLine, Series, Sizes

#: One row of the history: by step, the sizes of whichever tensor had its name then.
_Row = dict[int, Sizes]


def numbers_of_run(
    names: Names, found: Iterable[tuple[Finding, Sequence[Cause]]] = (), outcomes: Iterable[Outcome] = ()
) -> RunNumbers:
    """`found` holds the findings to mark, each with its causes."""
    run = names.run
    steps = tuple(run.measured.points)
    rows, name_of = _rows(run, names)

    def table(read: Callable[[Sizes], float | None]) -> dict[str, tuple[float | None, ...]]:
        return {name: tuple(read(row[step]) if step in row else None for step in steps) for name, row in rows.items()}

    lines = [line for line in run.lines.values() if line.losses.points]
    terms = [(value, series) for line in lines for value, series in line.terms.values() if series.points]
    labelled = [(_loss_label(line, names, len(lines)), line.stack, line.losses) for line in lines]
    labelled += [(_term_label(value, names), value.op.stack, series) for value, series in terms]
    curves = _curves(labelled)
    baselines = {
        one.line.whole: one.baseline for one in sorted(outcomes if steps else (), key=lambda one: bool(one.failure))
    }
    markers = (_marker(finding, causes, rows, name_of) for finding, causes in (found if steps else ()))
    return RunNumbers(
        steps,
        run.step_count,
        grad_norm=table(lambda sizes: sizes.grad),
        update_ratio=table(lambda sizes: sizes.update_ratio),
        weight_norm=table(lambda sizes: None if sizes.grad is None else sizes.weight),
        activations=_activations(run, steps, name_of),
        baselines={
            curve.label: value for line, curve in zip(lines, curves, strict=False) if (value := baselines.get(line))
        },
        losses=curves[: len(lines)],
        terms=curves[len(lines) :],
        rates=tuple(_rates(run)),
        markers=tuple(markers),
        notes=tuple(_notes(run, has_terms=bool(terms))),
    )


def _rows(run: Run, names: Names) -> tuple[dict[str, _Row], dict[SeenTensor, str]]:
    """Tensors that have one name one after the other share a row. Those that have it at once are numbered."""
    by_tensor: dict[SeenTensor, _Row] = {}
    for step, measured in run.measured.points.items():
        for tensor, sizes in measured.sizes.items():
            by_tensor.setdefault(tensor, {})[step] = sizes
    rows: dict[str, _Row] = {}
    name_of: dict[SeenTensor, str] = {}
    namesakes: Counter[str] = Counter()
    for tensor in _in_forward_order(list(by_tensor)):
        own = by_tensor[tensor]
        name = names.of(tensor.value) if tensor.value else names.given(tensor) or "a tensor"
        if name in rows and not rows[name].keys().isdisjoint(own):
            namesakes[name] += 1
            name = f"#{namesakes[name] + 1} {name}"
        rows.setdefault(name, {}).update(own)
        name_of[tensor] = name_of[as_computed_with(tensor)] = name
    return rows, name_of


def _activations(
    run: Run, steps: Sequence[int], name_of: Mapping[SeenTensor, str]
) -> dict[str, dict[str, tuple[float | None, ...]]]:
    """A batch counts for the measured step that is nearest to its own."""
    found: dict[str, dict[str, dict[int, float]]] = {"dead_units": {}, "activation_std": {}, "activation_grad": {}}
    for batch in run.glimpsed.batches if steps else ():
        step = min(steps, key=lambda step: abs(step - batch.step))
        for weight, one in batch.activations.items():
            gradient = one.gradient.value / batch.scale.numbers[0] if one.gradient else None
            for table, value in zip(found.values(), (one.dead_share, *one.spread.numbers[:1], gradient), strict=False):
                if weight in name_of and value is not None:
                    table.setdefault(name_of[weight], {})[step] = value
    return {metric: {name: tuple(map(row.get, steps)) for name, row in rows.items()} for metric, rows in found.items()}


def _in_forward_order(tensors: Sequence[SeenTensor]) -> list[SeenTensor]:
    """One that was not seen in use stays behind its neighbour in the optimizer."""
    place, last = {}, 0
    for tensor in tensors:
        used = as_computed_with(tensor)
        outside_modules = used.first_use.index if used.first_use and not used.owner else 0
        last = place[tensor] = used.first_use_in_call or outside_modules or last
    return sorted(tensors, key=place.__getitem__)


def _loss_label(line: BackwardLine, names: Names, losses: int) -> str:
    if losses == 1:
        return "loss"
    return (names.in_any_step(line.loss) if line.loss else "") or "loss"


def _term_label(term: Value, names: Names) -> str:
    """Its variable, or else the expression that computes it."""
    expression = term.op.stack.user.expression() if term.op.stack.user else None
    return names.in_any_step(term) or (ast.unparse(expression) if expression else "a term")


def _curves(labelled: Sequence[tuple[str, CallStack, Series[float]]]) -> tuple[Curve, ...]:
    """A label that several have gets its line, and then a number."""
    uses = Counter(label for label, _, _ in labelled)
    labels = [label if uses[label] == 1 else f"{label} ({location_of(stack)})" for label, stack, _ in labelled]
    return tuple(_curve(label, one[2].points) for label, one in zip(_numbered(labels), labelled, strict=True))


def _curve(label: str, points: Mapping[int, float]) -> Curve:
    return Curve(label, tuple(points), tuple(points.values()))


def _numbered(labels: Sequence[str]) -> list[str]:
    return [
        label if labels.count(label) == 1 else f"{label} {labels[: at + 1].count(label)}"
        for at, label in enumerate(labels)
    ]


def _rates(run: Run) -> Iterator[Curve]:
    """An optimizer that replaces another of its class goes on with that curve. Groups with equal rates have one."""
    by_place: dict[tuple[str, int], dict[int, dict[int, float]]] = {}
    for step, measured in run.measured.points.items():
        turns: Counter[str] = Counter()
        for optimizer, rates in measured.rates.items():
            turns[optimizer.class_name] += 1
            groups = by_place.setdefault((optimizer.class_name, turns[optimizer.class_name]), {})
            for group, rate in enumerate(rates):
                groups.setdefault(group, {})[step] = rate
    for label, groups in zip(_numbered([name for name, _ in by_place]), by_place.values(), strict=True):
        distinct = {tuple(points.items()): group for group, points in reversed(groups.items())}
        for group in sorted(distinct.values()):
            yield _curve(label if len(distinct) == 1 else f"{label}, group {group}", groups[group])


def _marker(
    finding: Finding, causes: Sequence[Cause], rows: Mapping[str, _Row], name_of: Mapping[SeenTensor, str]
) -> Marker:
    about = tuple(dict.fromkeys(name_of[one.wrt.tensor] for one in causes if one.wrt and one.wrt.tensor in name_of))
    known = [cause.step for cause in causes if cause.step is not None]
    steps = known or [step for name in about if (step := _bad_since(rows[name]))]
    return Marker(finding.kind, finding.headline, min(steps, default=1), about)


def _bad_since(row: _Row) -> int | None:
    """The first step with a gradient that is not finite, or else the first of the last ones that had none."""
    broken = (step for step, sizes in row.items() if sizes.grad is not None and not math.isfinite(sizes.grad))
    good = max((step for step, sizes in row.items() if sizes.grad), default=0)
    return min(broken, default=None) or min((step for step in row if step > good), default=None)


def _notes(run: Run, *, has_terms: bool) -> Iterator[str]:
    kept, total = len(run.measured.points), run.step_count
    if run.measured.thinned or (run.light_steps and kept < total):
        yield f"Thinned: the layers have numbers for {kept:,} of {total:,} steps."
    if run.light_steps and has_terms:
        yield f"The loss's terms are known only in the {total - run.light_steps:,} steps recorded in full."
    if run.sampled:
        yield "Updates and weights of large tensors are estimated from a sample."
