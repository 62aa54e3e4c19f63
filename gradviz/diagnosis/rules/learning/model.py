"""Check that the model can give its targets. If the run fails: that it tells examples apart, and has living units."""

import contextlib
import math
from collections.abc import Iterator

import numpy

from gradviz.data.finding import LEARNS
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, amber, of_kinds
from gradviz.diagnosis.graph.batches import dead_layer
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import a_loss, needs_steps, rule
from gradviz.diagnosis.rules.learning.learns import a_judged_loss, explanation, failures
from gradviz.diagnosis.wording import op_name
from gradviz.probes.reach import EarlyPass
from gradviz.probes.replay import ReplayError
from gradviz.probes.supervision import on_host


def _early_pass(training: Training) -> EarlyPass:
    if training.run.glimpsed.early_pass is None:
        raise ReplayError("No early pass was kept.")
    return EarlyPass(*training.run.glimpsed.early_pass)


@rule("labels", "", rank=170, kinds=["bad-model"], needs=[a_loss, needs_steps(limits.SOME_STEPS)])
def targets_are_in_reach(training: Training) -> Iterator[Cause]:
    compared = [batch.comparisons for batch in training.run.glimpsed.batches if batch.comparisons]
    if not compared or any(len(each) > 1 or each[0].axis is not None or each[0].is_filled_in for each in compared):
        return
    with contextlib.suppress(ReplayError):
        if compared[0][0].form == "scores" or not (reach := _early_pass(training).range()):
            return
        low, high = reach[:2]
        if compared[0][0].form == "logit":
            low, high = (0.5 + math.tanh(end / 2) / 2 for end in (low, high))
        targets = numpy.concatenate([on_host(each[0].target).ravel() for each in compared[-4:]]).astype(float)
        margin = 0.1 * targets.std()
        for beyond, op, side in (
            (targets < low - margin, reach.lower_op, f"below {low:.3g}"),
            (targets > high + margin, reach.upper_op, f"above {high:.3g}"),
        ):
            if op and margin and beyond.mean() >= limits.OUT_OF_REACH:
                yield Cause(
                    "bad-model",
                    op.stack,
                    f"after {op_name(op)} its prediction is never {side}",
                    f"{beyond.mean():.0%} of the targets are {side}. "
                    f"They range from {targets.min():.3g} to {targets.max():.3g}.",
                    f"take {op_name(op)} off the last layer's output, or scale the targets into its range.",
                    op,
                    subject="the model",
                    symptom="cannot reach its targets",
                    likely=True,
                    yields=True,
                    explains=of_kinds("zero-gradient", "vanishing"),
                )
                return


@rule(LEARNS, "", rank=175, kinds=["bad-model"], needs=[a_judged_loss])
def examples_stay_apart(training: Training) -> Iterator[Cause]:
    for outcome in [one for one in failures(training) if one.failure in ("no better", "one answer")][:1]:
        with contextlib.suppress(ReplayError):
            if op := _early_pass(training).where_examples_merge(limits.ALIKE):
                why = (
                    "From the first steps on, different examples give this op different inputs and get the same result."
                )
                fix = (
                    "keep what tells the examples apart. A norm needs more than one feature, and a mean over positions "
                    "forgets their order unless a position embedding is added first."
                )
                cause = Cause("bad-model", op.stack, f"all examples look the same after {op_name(op)}", why, fix, op)
                yield explanation(outcome, cause)


@rule(LEARNS, "", rank=181, kinds=["bad-model"], needs=[a_judged_loss])
def units_are_alive(training: Training) -> Iterator[Cause]:
    for outcome in failures(training):
        layer = dead_layer(outcome.batches[0]) if outcome.batches else None
        if layer:
            why = f"From the first step on, {layer.described(training.evidence.names)}."
            fix = "start that layer from its default weights and a bias near 0, and bring its inputs to a size near 1."
            cause = Cause("bad-model", layer.activation.stack, "a layer's units pass no gradient", why, fix)
            yield explanation(outcome, cause.replacing(wrt=layer.weight.value))
    for outcome in (one for one in training.outcomes if one.baseline and not (one.failure or one.skipped)):
        layer = dead_layer(outcome.batches[-1])
        if layer and outcome.share > limits.FAR_FROM_DONE:
            text = (
                f"{outcome.seen()} But {layer.described(training.evidence.names)}, which may hold it back. See when "
                'they died in `history.heatmap("dead_units")`: from the start, change that layer\'s first weights and '
                "bias; later, lower the learning rate."
            )
            yield amber("bad-model", layer.activation.stack, "learns, but with most of a layer dead", text, yields=True)


@rule(LEARNS, "", rank=182, kinds=["bad-model"], needs=[a_judged_loss])
def layers_are_not_one_linear_map(training: Training) -> Iterator[Cause]:
    for outcome in [one for one in failures(training) if one.failure in ("no better", "one answer")][:1]:
        with contextlib.suppress(ReplayError):
            if len(weights := _early_pass(training).linear_layers(limits.ALIKE)) > 1:
                made = weights[-1].born if weights[-1].born and not weights[-1].born.origin else weights[-1].first_use
                why = f"Its {len(weights)} layers together are one linear map, which cannot bend to fit the data."
                fix = "put a nonlinearity, such as nn.ReLU(), between the layers."
                stack = made.stack if made else outcome.line.stack
                yield explanation(outcome, Cause("bad-model", stack, "it has no nonlinearity", why, fix))
