"""Check the loss of code whose updates are no steps: it makes its weights anew, or never fills `.grad`."""

import itertools
import math
from collections.abc import Iterator

from gradviz.data.finding import DIVERGENCE, LEARNS
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, amber
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import rule, whole_run
from gradviz.diagnosis.rules.learning.divergence import is_aftermath
from gradviz.diagnosis.wording import percent
from gradviz.tracing.record.entries import CallStack
from gradviz.tracing.record.upstream import upstream

_FIX = "lower the learning rate, tenfold at a time, and check that the update subtracts the gradient."


def _passes_without_a_step(training: Training) -> str | None:
    return whole_run(training) or ("Its steps were counted." if training.run.step_count else None)


@rule(DIVERGENCE, "", rank=134, kinds=["exploding", "non-finite"], needs=[_passes_without_a_step])
def loss_stays_in_range_without_steps(training: Training) -> Iterator[Cause]:
    """An attack raises its loss on purpose, and a sampler overflows and comes back. So only an end far out counts."""
    for stack, series in training.run.unstepped.values():
        losses = list(series.points.values())
        if len(losses) <= limits.A_LOOP or not math.isfinite(losses[0]):
            continue
        far = limits.BLOWN_UP * max(abs(losses[0]), 1)
        left_at = next((at for at, loss in enumerate(losses) if not abs(loss) < far), len(losses))
        beyond = losses[left_at:]
        if len(beyond) < limits.A_LOOP or any(abs(loss) < far for loss in beyond):
            continue
        if not _follows_its_gradients(stack, training):
            continue
        finite = [loss for loss in beyond if math.isfinite(loss)]
        seen = f"The loss starts at {losses[0]:.3g}"
        if math.isfinite(losses[-1]):
            text = f"{seen}, and ends at {losses[-1]:.3g}. Unless it is meant to grow, {_FIX}"
            yield amber("exploding", stack, "has a loss that grows without end", text, yields=True)
        elif len(finite) >= limits.A_LOOP:
            why = f"{seen}, reaches {max(finite, key=abs):.3g}, and then overflows."
            cause = Cause("exploding", stack, "the updates overshoot", why, _FIX, likely=True)
            yield cause.replacing(subject="the loss", symptom="diverges", explains=is_aftermath)
        else:
            text = f"{seen}, and ends NaN or infinite. Try a tenth of the rate, and run it under gradviz.trace()."
            yield amber("non-finite", stack, "ends with a loss that is not finite", text, yields=True)


@rule(LEARNS, "", rank=191, kinds=["bad-rate"], needs=[_passes_without_a_step])
def updates_get_somewhere_without_steps(training: Training) -> Iterator[Cause]:
    """A loss that nears its minimum slows down. One that keeps its pace, and has hardly fallen, has only set out."""
    for stack, series in training.run.unstepped.values():
        passes, losses = list(series.points), list(series.points.values())
        if len(losses) < limits.LONG_ENOUGH or not 0 < limits.BEATS_A_CONSTANT * losses[0] < losses[-1] < losses[0]:
            continue
        ends = [round(quarter / 4 * (len(losses) - 1)) for quarter in range(5)]
        paces = [(losses[a] - losses[b]) / (passes[b] - passes[a]) for a, b in itertools.pairwise(ends)]
        if min(paces) >= limits.KEEPS_ITS_PACE * max(paces) and _follows_its_gradients(stack, training):
            fall = 1 - losses[-1] / losses[0]
            text = (
                f"The loss falls from {losses[0]:.3g} by only {percent(fall)}, and as fast at the end as at the start. "
                f"So the updates point the right way, and are tiny. Try {10 ** math.ceil(-math.log10(fall)):,} times "
                "the learning rate."
            )
            yield amber("bad-rate", stack, "hardly learns", text, yields=True)


def _follows_its_gradients(stack: CallStack, training: Training) -> bool:
    """Whether a loss was computed from an earlier gradient. A loop that only tabulates a derivative trains nothing."""
    losses = [loss for one in training.run.passes() if one.stack.line == stack.line for loss in one.outputs]
    return any(op.cut == "first-order" for op in upstream(losses, through_updates=True))
