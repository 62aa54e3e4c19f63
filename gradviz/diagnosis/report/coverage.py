"""What a diagnosis did check, and what it could not. A green verdict needs the first, and none of the second."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gradviz.data.finding import Remark
from gradviz.diagnosis.graph.dataflow import skips_bad_steps
from gradviz.diagnosis.graph.evidence import Evidence
from gradviz.diagnosis.graph.question import Question
from gradviz.diagnosis.graph.routes import is_from_a_gradient
from gradviz.diagnosis.report.earlier_cells import possibly_cut_earlier
from gradviz.diagnosis.rules.gradients.arrive import is_reached
from gradviz.diagnosis.rules.gradients.keep_arriving import counts_of
from gradviz.diagnosis.wording import and_more, count, remark
from gradviz.tracing.record.entries import MAX_DEPTH, Value
from gradviz.tracing.record.record import MAX_OPS, Record
from gradviz.tracing.state import State


@dataclass(frozen=True)
class Coverage:
    #: The tensors that got a good gradient, and over how long a run, such as "20 steps".
    reached: tuple[Value, ...]
    duration: str
    #: How many further tensors could not be checked, and all that speaks against a green verdict.
    unchecked: int
    doubts: tuple[Remark, ...]
    notes: tuple[Remark, ...]
    #: Whether more was asked than that gradients arrive.
    of_everything: bool


def coverage_of(evidence: Evidence, questions: Sequence[Question]) -> Coverage:
    fine = (
        q
        for q in questions
        if is_reached(evidence, q) or (q.whole_run and skips_bad_steps(evidence.run.of(q.value.tensor)))
    )
    reached = _without_their_updates(tuple({q.value.tensor: q.value for q in fine}.values()))
    idle, unchecked = possibly_cut_earlier(evidence)
    doubts = (*idle, *evidence.doubts, *_endings(evidence, bool(reached)), *_own_fault(evidence.record))
    notes = (*evidence.notes, *_cleared_reads(questions), *_intermittent(evidence, reached), *_deep(evidence))
    return Coverage(reached, _duration(evidence, reached), unchecked, doubts, notes, evidence.asks_everything)


def _without_their_updates(reached: tuple[Value, ...]) -> tuple[Value, ...]:
    """A weight that each update makes anew counts once."""
    updates = {
        value.op.stack.line for value in reached if value.leaf and not value.op.writes and is_from_a_gradient(value)
    }
    return tuple(value for value in reached if value.op.stack.line not in updates) or reached


def record_notes(record: Record) -> list[Remark]:
    notes = [f"gradviz stepped aside inside {name}, so it did not see the ops there." for name in record.stepped_aside]
    if record.capped:
        notes.append(f"The record reached its cap of {MAX_OPS:,} ops, and the oldest were forgotten.")
    return [*map(Remark, notes), *_own_fault(record)]


def _own_fault(record: Record) -> list[Remark]:
    text = f"The recorder met a fault of its own ({record.fault}), so the record may have gaps."
    return [Remark(text)] if record.fault else []


def _duration(evidence: Evidence, reached: Sequence[Value]) -> str:
    steps = max((evidence.run.of(value.tensor).by_step.steps for value in reached), default=0)
    if steps and evidence.single is None:
        return count(steps, "step")
    passes = 1 if evidence.single else evidence.run.pass_count or evidence.run.grad_call_count
    return "1 backward pass" if passes == 1 else f"{passes:,} backward passes"


def _endings(evidence: Evidence, reached: bool) -> Iterator[Remark]:
    record = evidence.record
    if evidence.interrupted and not reached:
        yield Remark("The code was interrupted before a backward pass had finished. Let it run for a whole step.")
    if evidence.run.changed_unrecorded:
        yield Remark("The last step went differently, and was not recorded. Run a few more, or use gradviz.trace().")
    if evidence.run.missed_a_model and evidence.asks_everything:
        yield Remark("New models came too fast to record each. Run under gradviz.trace() to have all checked.")
    if record.differentiated_unseen and not (reached or evidence.judged):
        yield Remark("The gradients come from torch.func. Assign them to .grad for an optimizer to have them checked.")
    elif "torch.compile" in record.stepped_aside and not (reached or evidence.judged):
        yield Remark("No backward pass was seen outside compiled code. Run again with TORCH_COMPILE_DISABLE=1.")
    for failure in evidence.failures[:1] if evidence.output_named else ():
        if failure.graph is None or failure.graph is not evidence.single:
            text = f"The code raised {failure.raised.first_line}. Ask with no arguments to have that explained."
            yield remark(text, failure.stack)


def _cleared_reads(questions: Sequence[Question]) -> Iterator[Remark]:
    for question in questions:
        read = question.read
        if read and question.asked == "read" and read.state is State.NONE and read.cleared_at:
            yield remark("A .grad was None when you read it, because it was cleared here:", read.cleared_at)


def _intermittent(evidence: Evidence, reached: Sequence[Value]) -> Iterator[Remark]:
    counted = [(value, counts_of(evidence.run.of(value.tensor))) for value in (() if evidence.single else reached)]
    gappy = [
        (value, counts)
        for value, counts in counted
        if (counts.gap or counts.longest_gap) and not value.tensor.successor
        if counts.good >= (1 if value.tensor.parameter else 2)  # an input serves one pass
    ]
    if gappy:
        value, counts = min(gappy, key=lambda pair: pair[1].good / pair[1].steps)
        name = f"{evidence.names.of(value)}{and_more(len(gappy))}"
        yield Remark(f"{name} got a good gradient in only some steps: {counts.good:,} of {counts.steps:,}.")


def _deep(evidence: Evidence) -> Iterator[Remark]:
    if any(graph.backward.too_deep for graph in evidence.judged):
        yield Remark(f"The graph is over {MAX_DEPTH:,} nodes deep, so only its end was watched op by op.")
