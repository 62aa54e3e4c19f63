"""Check that a tensor which gets a gradient in some steps does not go without for the rest of the run."""

import dataclasses
from collections.abc import Iterator

from gradviz.data.finding import KINDS
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import CUTS, Cause
from gradviz.diagnosis.graph.evidence import Evidence
from gradviz.diagnosis.graph.gradient import Gradient, in_best_pass
from gradviz.diagnosis.graph.pass_graph import PassGraph
from gradviz.diagnosis.graph.training import Training, has_converged, has_faded
from gradviz.diagnosis.rule import rule
from gradviz.diagnosis.rules.gradients.explain import explain
from gradviz.tracing.record.entries import SeenTensor
from gradviz.tracing.record.training import Weight
from gradviz.tracing.state import State, StepCounts

_SAMPLED = "Not every step was measured, so it may have begun a little earlier."


def counts_of(weight: Weight) -> StepCounts:
    """By the steps of its own optimizer if it has one, since other passes may be meant for other models."""
    if not weight.by_step.steps:
        return weight.by_pass
    counts = dataclasses.replace(weight.by_step)
    if weight.pending is State.GOOD:
        counts.add(State.GOOD)
    return counts


def _several_passes(training: Training) -> str | None:
    return (
        None
        if training.evidence.single is None and training.run.gradient_events > 1
        else "It takes 2 backward passes to tell."
    )


@rule("gradients arrive", "No gradient stops coming.", rank=30, kinds=KINDS, needs=[_several_passes])
def keep_arriving(training: Training) -> Iterator[Cause]:
    evidence, questions = training.evidence, training.questions
    missed = {graph: set(graph.backward.missed) for graph in evidence.filling}
    first_nan = _first_non_finite(evidence)
    for question in questions:
        tensor = question.value.tensor
        counts = counts_of(evidence.run.of(tensor))
        if not (question.whole_run and counts.good):
            continue
        graphs = [graph for graph in evidence.filling if tensor in missed[graph]]
        if first_nan and graphs and graphs[-1].backward.delivered.get(tensor, State.NONE).non_finite:
            # It came by way of the weights.
            yield dataclasses.replace(first_nan, wrt=question.value, asked=question.asked)
            continue
        stopped = counts.gap >= max(limits.STOPPED_AFTER, 2 * counts.longest_gap + 1)
        lasting = stopped or counts.good * limits.RARE <= counts.steps
        if not lasting and (counts.longest_gap or not counts.gap):
            continue
        # A line that never gave it a gradient belongs to another phase of training, but one step is no phase.
        lines = {line.stack.line for line in evidence.run.of(tensor).fed_by}
        graphs = graphs or [
            graph
            for graph in evidence.filling
            if graph.backward.delivered.get(tensor) is not State.GOOD
            if graph.backward.stack.line in lines or counts.good == 1 or tensor in graph.backward.leaves
        ]
        graphs = _meant_for(tensor, graphs, evidence)
        if graphs and (cause := explain(in_best_pass(graphs, question.value))):
            cause = _in_some_steps(
                dataclasses.replace(cause, asked=question.asked), counts, _counts_all(tensor, evidence)
            )
            if _is_at_a_minimum(cause, tensor, training):
                yield cause.only("note", "has come to rest at a minimum: its gradient has faded to exactly zero.")
                continue
            if not lasting:
                doubt = f"got no gradient in the last step: {cause.what}. Run more steps."
                yield from [cause.only("doubt", doubt)] if cause.kind in CUTS else ()
                continue
            is_sampled = evidence.run.light_steps and cause.kind == "zero-gradient"
            yield cause.extended(why=_SAMPLED) if is_sampled else cause


def _meant_for(tensor: SeenTensor, graphs: list[PassGraph], evidence: Evidence) -> list[PassGraph]:
    """An update by hand looks at the `.grad` of each of its weights. One that passes a weight over is another stage."""
    is_passed_over = any(graph.backward.reads and tensor not in graph.backward.reads for graph in graphs)
    if is_passed_over and evidence.run.of(tensor).by_hand and not evidence.failures:
        return [graph for graph in graphs if tensor in graph.backward.reads]
    return graphs


def _is_at_a_minimum(cause: Cause, tensor: SeenTensor, training: Training) -> bool:
    """A line search can get there within one step, so that no step sees the gradient fade."""
    lines = training.run.of(tensor).fed_by
    if not (cause.cancels or (cause.kind == "zero-gradient" and lines and all(map(has_converged, lines)))):
        return False
    searches = any(one.takes_a_closure for one in training.optimizers if tensor in one.tensors)
    return searches or has_faded(training.sizes.get(tensor, {}))


def _first_non_finite(evidence: Evidence) -> Cause | None:
    graph = next((graph for graph in evidence.filling if graph.backward is evidence.run.first_non_finite), None)
    spoiled = (tensor.value for tensor, state in graph.backward.delivered.items() if state.non_finite) if graph else ()
    value = next(filter(None, spoiled), None)
    return explain(Gradient(graph, value)) if graph and value else None


def _counts_all(tensor: SeenTensor, evidence: Evidence) -> bool:
    """While `watch()` rests, only an optimizer's steps are counted for each tensor."""
    return not evidence.run.light_steps or bool(evidence.run.of(tensor).by_step.steps)


def _in_some_steps(cause: Cause, counts: StepCounts, counts_all: bool) -> Cause:
    bad, steps = counts.steps - counts.good, f"{counts.steps:,} {'steps' if counts_all else 'recorded steps'}"
    when = f"from step {counts.steps - counts.gap + 1:,} on" if bad == counts.gap and counts_all else "in the others"
    why = f"It got a good gradient in {counts.good:,} of {steps}, and none {when}."
    if cause.kind == "zero-gradient":
        fix = "It did not start out so: if a large step drove it there, lower the learning rate."
        whole_pass_is_dead = cause.graph is not None and State.GOOD not in cause.graph.backward.delivered.values()
        likely = cause.likely or not whole_pass_is_dead
    else:
        fix, likely = "If it is meant to stop learning, freeze it with requires_grad_(False).", True
    symptom = f"{cause.symptom} in {bad:,} of {steps}"
    return dataclasses.replace(cause.extended(why=why, fix=fix), symptom=symptom, likely=likely, some_steps=counts)
