"""Check that the loss is lower for right answers than for wrong ones. With its sign lost, it falls without end.

Sound code climbs a loss too: to forget what a model knows, to attack an input, or with an update that goes uphill.
"""

from collections.abc import Iterator
from statistics import fmean

from gradviz.data.finding import DIVERGENCE, Kind
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, amber, of_kinds, on_purpose
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import a_loss, needs_steps, rule

_AFTERMATH: tuple[Kind, ...] = ("exploding", "non-finite", "zero-gradient")


@rule(
    "loss",
    "",
    rank=106,
    kinds=["wrong-loss"],
    needs=[a_loss, needs_steps(limits.SOME_STEPS)],
    explains=_AFTERMATH,
)
def right_answers_lower_the_loss(training: Training) -> Iterator[Cause]:
    if len(training.outcomes) != 1 or (constant := training.outcomes[0].reversed_baseline) is None:
        return
    outcome = training.outcomes[0]
    line, lowest = outcome.line, min(outcome.losses.values(), default=0.0)
    has_nothing_to_forget = outcome.start < limits.HARDLY_BEATS * constant
    if line.loss and has_nothing_to_forget and _trains_a_model(training) and lowest < outcome.start:
        why = f"Right answers would give a higher loss than a constant prediction, which gets {constant:.3g}. So each "
        why += f"step makes the labels less likely, and the loss falls from {outcome.start:.3g} to {lowest:.3g}."
        fix = "negate it. An optimizer minimises, so it needs the negative log-likelihood, as F.cross_entropy gives it."
        cause = Cause("wrong-loss", line.loss.op.stack, "its sign is reversed", why, fix, likely=True)
        yield on_purpose(cause.replacing(subject="the loss", symptom="rewards wrong answers"))


@rule(DIVERGENCE, "", rank=189, kinds=["wrong-loss"], needs=[a_loss, needs_steps(limits.LONG_ENOUGH)])
def loss_has_a_floor(training: Training) -> Iterator[Cause]:
    """Its course has to tell, since a term may have no targets. A reward or a density levels off."""
    if len(training.outcomes) != 1 or not _trains_a_model(training):
        return
    outcome = training.outcomes[0]
    if not (outcome.losses and (loss := outcome.line.loss)):
        return
    fix = "check the sign of each term: a log-likelihood or a similarity must be negated, and a penalty must not."
    cause = Cause("wrong-loss", loss.op.stack, "it has no minimum", "", fix, likely=True, yields=True)
    cause = on_purpose(cause.replacing(subject="the loss", symptom="falls without end"))
    ending = list(outcome.losses.values())[-1 if outcome.line.is_lost else -limits.A_LOOP :]
    if max(ending) < -limits.BLOWN_UP * max(abs(outcome.start), 1):
        why = f"It starts at {outcome.start:.3g}, and reaches {ending[-1]:.3g}."
        yield cause.replacing(why=why, explains=of_kinds(*_AFTERMATH))
    elif all(quarters := [list(outcome.between(at / 4, (at + 1) / 4).values()) for at in range(4)]):
        first, second, third, last = map(fmean, quarters)
        speeds_up = last - third < third - second < second - first < 0
        why = (
            f"It starts at {outcome.start:.3g}, is at {last:.3g} in the last quarter of the run, and falls ever faster."
        )
        if speeds_up and last < -limits.RUNS_FAR_OFF * abs(outcome.start) < 0:
            yield cause.replacing(why=why)
        elif speeds_up and last < -limits.RUNS_OFF * abs(outcome.start) < 0:
            text = f"{why} If it goes on so, {fix}"
            yield amber("wrong-loss", loss.op.stack, "has a loss that falls without end", text, yields=True)


def _trains_a_model(training: Training) -> bool:
    """With an optimizer that minimises."""
    optimizers = training.outcomes[0].line.optimizers
    applied = any(one.applied and tensor.owner for tensor, one in training.weights.items())
    return applied and bool(optimizers) and not any(one.maximizes for one in optimizers)
