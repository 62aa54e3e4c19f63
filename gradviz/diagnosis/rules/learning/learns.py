"""Check that the run learns: that it ends better than a constant prediction. If it does not, it is never green."""

from collections.abc import Iterator
from statistics import median

from gradviz.data.finding import DIVERGENCE, LEARNS
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, amber
from gradviz.diagnosis.graph.outcome import Outcome
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import a_loss, rule
from gradviz.diagnosis.wording import count, location_of, percent

_ONE_BATCH = (
    " Next, train on one batch over and over. If its loss falls to near 0, check that each label belongs to its input, "
    "or train for longer. If it does not, the model or the loss is at fault."
)
_PENALTY = (
    " The terms of its loss that have no targets came to {:,.0f} times the others, and may outweigh them. Check that "
    "all are means or all are sums, and try those terms with a far smaller weight."
)
_HARDER = (
    " A loss also climbs if the task gets harder, as in a curriculum. To tell, measure the loss on one fixed batch as "
    "the run goes on. If that climbs too, try a tenth of the rate."
)


def a_judged_loss(training: Training) -> str | None:
    if reason := a_loss(training):
        return reason
    outcomes = training.outcomes
    if any(one.failure or not one.skipped for one in outcomes):
        return None
    return outcomes[0].skipped if outcomes else "No step was taken."


def failures(training: Training) -> list[Outcome]:
    return [one for one in training.outcomes if one.failure]


def explanation(outcome: Outcome, cause: Cause) -> Cause:
    """A cause that rests on the run having failed. Its reason begins with how."""
    return cause.replacing(
        why=f"{outcome.seen()} {cause.why}",
        subject=cause.subject or "the model",
        symptom="hardly learns" if outcome.failure == "hardly better" else "does not learn",
        likely=True,
        yields=True,
        step=cause.step or (min(outcome.line.losses.points) if outcome.line.stage_of else None),
    )


def _claim(training: Training) -> str:
    judged = (one for one in training.outcomes if one.baseline and not (one.skipped or one.failure))
    claims = [f"The loss ends at {one.end:.3g}{one.beside_a_constant()}." for one in judged]
    others = (one for one in training.outcomes if one.skipped)
    claims += [f"The loss at {location_of(one.line.stack)} was not judged. {one.skipped}" for one in others]
    return " ".join(claims)


@rule(LEARNS, _claim, rank=190, kinds=["bad-rate", "bad-model"], needs=[a_judged_loss])
def ends_better_than_a_constant(training: Training) -> Iterator[Cause]:
    for outcome in failures(training):
        ratios = [one.update_ratio or 0.0 for one in training.layer_steps(outcome.line).values()]
        size = f", each by about {percent(median(ratios))} of a layer's size" if ratios else ""
        first = " Try a tenth of the rate first." * (median(ratios or [0]) > limits.SWINGING_STEPS / 2)
        first = " The loss is still falling, so it may only need more steps." if outcome.still_falls else first
        first = _PENALTY.format(outcome.penalty) if outcome.penalty > limits.OUTWEIGHS else first
        advice = _HARDER if outcome.climbs_part_way else first + _ONE_BATCH
        has_classes = any(one.answers is not None for batch in outcome.batches for one in batch.comparisons)
        classes = ", the balance of the classes" * has_classes
        text = (
            f"{outcome.seen()} The gradients arrive, and the steps move the weights{size}. Nothing stands out in the "
            f"size of the inputs{classes} or the units.{advice}"
        )
        symptom = "ends with a higher loss than it had reached" if outcome.climbs_part_way else "does not learn"
        yield amber("untraced", outcome.line.stack, f"{symptom}, and the cause was not found", text, yields=True)


@rule(DIVERGENCE, "", rank=133, kinds=["non-finite"], needs=[a_loss])
def lost_steps_are_told(training: Training) -> Iterator[Cause]:
    """A run may survive them, and the user may still want to know."""
    run, stack = training.run, next(iter(training.run.lines.values())).stack if training.run.lines else None
    survived = run.non_finite_losses and not any(one.failure == "not finite" for one in training.outcomes)
    for number, text in (
        (run.skipped_steps, "The GradScaler skipped {}, whose gradients were not finite. A few are normal."),
        (run.non_finite_losses if survived else 0, "The loss was NaN or infinite in {}."),
    ):
        if number and stack:
            yield Cause(
                "non-finite", stack, "", "", "", level="note", text=text.format(count(number, "step")), group=text
            )
