"""How a run went, as every rule is given it: the numbers of its steps, and who learned from which backward call."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy

from gradviz.diagnosis import limits
from gradviz.diagnosis.graph.evidence import Evidence, as_computed_with
from gradviz.diagnosis.graph.outcome import Outcome, outcomes_of
from gradviz.diagnosis.graph.pass_graph import PassGraph
from gradviz.diagnosis.graph.question import Question, questions
from gradviz.tracing.record.entries import CallStack, Optimizer, SeenTensor
from gradviz.tracing.record.run import Run
from gradviz.tracing.record.training import BackwardLine, Sizes, Weight
from gradviz.tracing.state import State


@dataclass(frozen=True, eq=False)
class Training:
    evidence: Evidence

    @property
    def run(self) -> Run:
        return self.evidence.run

    @cached_property
    def questions(self) -> list[Question]:
        return questions(self.evidence)

    @cached_property
    def weights(self) -> dict[SeenTensor, Weight]:
        """In the order of the forward pass, with a layer's weight before its bias."""

        def place(item: tuple[SeenTensor, Weight]) -> tuple[int, int]:
            tensor, weight = item
            return tensor.first_use.index if tensor.first_use else 0, -len(weight.shape)

        return dict(sorted(self.run.fed_weights().items(), key=place))

    @cached_property
    def optimizers(self) -> list[Optimizer]:
        return self.run.optimizers()

    @cached_property
    def held(self) -> set[SeenTensor]:
        tensors = [tensor for optimizer in self.optimizers for tensor in optimizer.tensors]
        return {*tensors, *map(as_computed_with, tensors)}

    @cached_property
    def learners(self) -> set[SeenTensor]:
        """The tensors that have gradients, and that an optimizer holds or that have changed."""
        return {tensor for tensor, weight in self.weights.items() if weight.changed or tensor in self.held}

    @cached_property
    def sizes(self) -> dict[SeenTensor, dict[int, Sizes]]:
        """For each tensor, the measured steps that found a gradient."""
        sizes: dict[SeenTensor, dict[int, Sizes]] = {}
        for number, step in self.run.measured.points.items():
            for tensor, one in step.sizes.items():
                if one.grad is not None:
                    sizes.setdefault(tensor, {})[number] = one
        return sizes

    @cached_property
    def passes(self) -> list[tuple[BackwardLine, list[PassGraph]]]:
        """The passes that were kept whole, by their line. One line may train several models, each in its own way."""
        passes: dict[tuple[BackwardLine, object], list[PassGraph]] = {}
        for graph in self.evidence.filling:
            line = self.run.known_line(graph.backward.stack)
            if line and graph.backward.measured and graph.backward.roots and not graph.backward.too_deep:
                passes.setdefault((line, graph.backward.models), []).append(graph)
        return [(line, graphs) for (line, _), graphs in passes.items()]

    @cached_property
    def each_kind_of_pass(self) -> list[PassGraph]:
        """The last and the first pass of each way in which a line computes its loss."""
        kinds: dict[object, list[PassGraph]] = {}
        for at, (_, graphs) in enumerate(self.passes):
            for graph in graphs:
                kinds.setdefault((at, graph.backward.operations), []).append(graph)
        return list(dict.fromkeys(graph for graphs in kinds.values() for graph in (graphs[-1], graphs[0])))

    @cached_property
    def first_pass(self) -> int:
        """The record's clock at the first `backward()`."""
        return min((graph.backward.index for graph in self.evidence.filling), default=0)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """For each loss that steps were taken on, whether it learned."""
        probing = {line for line in self.run.lines.values() if line.serves_an_input}
        # With no parameter in sight, the plain tensors whose gradients are read are a model written from scratch.
        probing -= {line for line, graphs in self.passes if line in probing and not _has_parameters(graphs[-1])}
        outcomes = outcomes_of(self.run, probing)
        for outcome in (one for one in outcomes if one.failure):
            training_goes_on = not self.run.is_current or max(outcome.line.losses.points) < self.run.step_count
            if training_goes_on and is_a_sweep(self.layer_steps(outcome.line)):
                outcome.failure, outcome.skipped = "", "Its rate is multiplied in each step, as in a search for one."
        return outcomes

    def trained_by(self, line: BackwardLine, graph: PassGraph) -> set[SeenTensor]:
        """What the line's loss is there to train. Until steps have shown that, it is all that the pass reached."""
        weights = self.weights
        reached = {tensor for tensor, state in graph.backward.delivered.items() if state is State.GOOD}
        applied = {tensor for tensor in reached if tensor in weights and line in weights[tensor].applied_from}
        if applied and not (self.evidence.cut_short and line.applied < 2):
            return applied
        return {tensor for tensor in reached if tensor.parameter or tensor in self.held}

    def together(self, tensors: Iterable[SeenTensor]) -> dict[int, Sizes]:
        """By step, the norms of these tensors taken as one, with their highest rate."""
        by_step: dict[int, list[Sizes]] = {}
        for tensor in tensors:
            for number, one in self.sizes.get(tensor, {}).items():
                by_step.setdefault(number, []).append(one)
        return {number: _joined(by_step[number]) for number in sorted(by_step)}

    def layer_steps(self, line: BackwardLine) -> dict[int, Sizes]:
        """By step, the sizes of the matrix with the middle update. Norms and embeddings would outweigh it in a sum."""
        weights = {tensor: one for tensor, one in self.weights.items() if line.whole in one.applied_from}
        first, last = min(line.losses.points, default=0), max(line.losses.points, default=math.inf)
        by_step: dict[int, list[Sizes]] = {}
        for tensor in [tensor for tensor, one in weights.items() if len(one.shape) > 1] or weights:
            own = self.sizes.get(tensor, {})
            for number, one in own.items() if own and next(iter(own.values())).weight else ():  # not one from 0
                if first <= number <= last and one.update_ratio is not None and math.isfinite(one.update_ratio):
                    by_step.setdefault(number, []).append(one)
        ordered = {number: sorted(by_step[number], key=lambda one: one.update_ratio or 0) for number in sorted(by_step)}
        return {number: sizes[len(sizes) // 2] for number, sizes in ordered.items()}

    def rate_set_at(self, line: BackwardLine) -> CallStack:
        """Where the latest optimizer is made. If its rate is raised later, its scheduler; with none, the update."""
        measured = [step.rates for step in self.run.measured.points.values()]
        trained = {tensor for one in line.optimizers for tensor in one.tensors}
        own = (one for one in self.optimizers if one.stepped and not trained.isdisjoint(one.tensors))
        last = max(line.losses.points, default=math.inf)
        so_far = {one for at, step in self.run.measured.points.items() if at <= last for one in step.rates}
        optimizer = max(own, key=lambda one: (one in so_far, one.made_at), default=None)
        if optimizer is None:
            by_hand = (weight.written_at for weight in self.weights.values() if line.whole in weight.applied_from)
            return next(filter(None, by_hand), line.stack)
        rates = [max(each[optimizer], default=0.0) for each in measured if optimizer in each] or [0.0]
        is_raised = max(rates) > 1.01 * (optimizer.given_rate or (math.inf if optimizer.schedule else rates[0]))
        raised_at = optimizer.schedule.made if optimizer.schedule else None
        return (raised_at if is_raised else optimizer.made) or optimizer.stepped or line.stack

    def stepper_of(self, line: BackwardLine) -> Optimizer | None:
        """An optimizer that applies the line's gradients."""
        return next((optimizer for optimizer in self.optimizers if optimizer in line.optimizers), None)


def has_stalled(line: BackwardLine, start: float | None = None) -> bool:
    """By default, its first three losses count as its start."""
    losses = list(line.losses.points.values())
    if len(losses) < limits.STEPS_TO_STALL or not all(map(math.isfinite, losses)):
        return False
    first, last = start or median(losses[:3]), median(losses[-(len(losses) // 3) :])
    return first > 0 and last >= limits.STALLED * first


def has_converged(line: BackwardLine) -> bool:
    losses = list(line.losses.points.values())
    return bool(losses) and abs(losses[-1]) <= limits.CONVERGED * abs(losses[0])


def has_faded(steps: dict[int, Sizes]) -> bool:
    """Whether the gradient has shrunk to next to nothing. To drop to zero all at once is something else."""
    sizes = [one.grad for one in steps.values() if one.grad]
    return bool(sizes) and sizes[-1] < limits.SETTLED * max(sizes)


def way_between(steps: dict[int, Sizes], first: int, last: int) -> float:
    """The length of all steps from `first` up to `last`, with those between the measured ones filled in."""
    return float(numpy.interp(range(first, last), list(steps), [one.change for one in steps.values()]).sum())


def is_a_sweep(steps: dict[int, Sizes]) -> bool:
    """A search for the best rate multiplies it until the loss blows up. A warm-up adds to it."""
    rates = [(one.change / one.grad if one.rate is None and one.grad else one.rate) or 0.0 for one in steps.values()]
    if not (rates and rates[-1] >= limits.STEEPER**2 * rates[0] > 0):
        return False
    halfway = numpy.interp((min(steps) + max(steps)) / 2, list(steps), numpy.log(numpy.maximum(rates, rates[0])))
    return all(after > before for before, after in itertools.pairwise(rates)) and math.exp(halfway) < rates[-1] / 4


def _has_parameters(graph: PassGraph) -> bool:
    return any(value.tensor.parameter for value in graph.routes.cost)


def _joined(parts: list[Sizes]) -> Sizes:
    return Sizes(
        math.hypot(*(one.grad or 0.0 for one in parts)),
        math.hypot(*(one.weight for one in parts)),
        math.hypot(*(one.change for one in parts)),
        max((one.rate for one in parts if one.rate is not None), default=None),
    )
