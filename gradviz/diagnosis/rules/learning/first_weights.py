"""Explain a run that fails by the size of its first weights: the signal blows up, or fades, before any step."""

from collections.abc import Iterator

from gradviz.data.finding import LEARNS
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, of_kinds
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import rule
from gradviz.diagnosis.rules.learning.learns import a_judged_loss, explanation, failures
from gradviz.tracing.record.entries import CallStack, SeenTensor

_FIXES = {
    "large": "start from smaller weights, such as the layers' defaults. In a deep residual net, also start the last "
    "layer of each branch at zero.",
    "small": "start from larger weights, as nn.init.kaiming_normal_ gives, or normalise between the layers.",
}


@rule(LEARNS, "", rank=174, kinds=["bad-model"], needs=[a_judged_loss])
def first_weights_keep_the_size(training: Training) -> Iterator[Cause]:
    for outcome in (one for one in failures(training) if one.batches and one.batches[0].step == 1):
        activations = outcome.batches[0].activations
        spreads = {weight: one.spread.numbers[0] for weight, one in activations.items() if one.spread.numbers}
        if not spreads:
            continue
        first, last = next(iter(spreads.values())), next(reversed(spreads.values()))
        if outcome.baseline and outcome.start > limits.HUGE_START * outcome.baseline and last > limits.LOUD_SIGNAL:
            size, weight = "large", next(one for one, spread in spreads.items() if spread > limits.LOUD_SIGNAL)
        elif 0 < last < limits.NO_SIGNAL:
            size, weight = "small", next(one for one, spread in spreads.items() if spread < 1e3 * limits.NO_SIGNAL)
        else:
            continue
        why = f"Before any step, the first layer's output has the spread {first:.2g} and the last one's {last:.2g}, "
        why += "where about 1 is usual."
        cause = Cause("bad-model", _set_at(weight, training), f"its first weights are too {size}", why, _FIXES[size])
        yield explanation(outcome, cause.replacing(wrt=weight.value, explains=of_kinds("zero-gradient")))


def _set_at(weight: SeenTensor, training: Training) -> CallStack:
    """Where the code gave it other numbers than its layer did. Else where it is used."""
    write = weight.value.op if weight.value else None
    is_set = write and write.writes and write.stack.user and write.index < training.first_pass
    if write and is_set and not (weight.born and weight.born.stack.line == write.stack.line):
        return write.stack
    return weight.last_use.stack if weight.last_use else CallStack()
