"""Whether a loss shows learning: how it ends, beside the loss of the best constant prediction."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean, median, pstdev, quantiles
from typing import Literal

from gradviz.diagnosis import limits
from gradviz.diagnosis.graph.batches import dead_layer, heads_of, pooled
from gradviz.diagnosis.graph.stages import stages_of
from gradviz.probes.baseline import Baseline, ReversedLossError, baseline_of
from gradviz.probes.fitted_baseline import fitted_baseline_of
from gradviz.probes.replay import ReplayError
from gradviz.tracing.record.glimpses import Batch
from gradviz.tracing.record.run import Run
from gradviz.tracing.record.training import BackwardLine

Failure = Literal["", "not finite", "blown up", "climbed back", "one answer", "no better", "hardly better"]
_WINDOWS = 10


@dataclass(eq=False)
class Outcome:
    line: BackwardLine
    batches: list[Batch]
    baseline: float | None = None
    #: In its place, what a constant gets from a loss that is lower for that than for the right answers.
    reversed_baseline: float | None = None
    failure: Failure = ""
    #: Why it is not judged.
    skipped: str = ""
    #: The mean of its last steps.
    end: float = math.nan
    #: That as a share of the baseline, both without the terms that have no targets.
    share: float = math.nan
    #: The loss of a perfect prediction, where soft targets keep that close to the baseline.
    perfect: float | None = None
    #: The most that its trained terms without targets came to, as a multiple of the rest of a constant's loss.
    penalty: float = 0.0

    @property
    def losses(self) -> dict[int, float]:
        return {step: loss for step, loss in self.line.losses.points.items() if math.isfinite(loss)}

    @property
    def start(self) -> float:
        return next(iter(self.losses.values()), math.nan)

    @property
    def peak(self) -> tuple[int, float]:
        return max(self.losses.items(), key=lambda point: point[1], default=(0, math.nan))

    @property
    def best(self) -> tuple[int, list[float]]:
        """The tenth of the run with the lowest losses, and its last step."""
        tenths = ((at / _WINDOWS, (at + 1) / _WINDOWS) for at in range(_WINDOWS))
        parts = [part for part in (self.between(*tenth) for tenth in tenths) if len(part) > 2]
        found = min(parts, key=lambda part: fmean(part.values()), default=self.losses)
        return max(found), list(found.values())

    @property
    def climbs_part_way(self) -> bool:
        """Whether it climbs back, and still ends clearly better than the constant."""
        return self.failure == "climbed back" and self.share <= limits.HARDLY_BEATS

    @property
    def still_falls(self) -> bool:
        return self.falls_after(0.5)

    def falls_after(self, start: float) -> bool:
        """Whether what follows this share of the run is clearly lower in its second half."""
        middle = (start + 1) / 2
        before, last = (list(self.between(*part).values()) for part in ((start, middle), (middle, 1)))
        if not (before and last):
            return False
        return fmean(before) - fmean(last) > 3 * math.hypot(standard_error(before), standard_error(last))

    def between(self, start: float, end: float) -> dict[int, float]:
        """The finite losses in this part of the run, given as shares of its steps."""
        first, last = min(self.line.losses.points) - 1, max(self.line.losses.points)
        low, high = (first + share * (last - first) for share in (start, end))
        return {step: loss for step, loss in self.losses.items() if low < step <= high}

    def beside_a_constant(self) -> str:
        perfect = "" if self.perfect is None else f" and, with these soft targets, a perfect one {self.perfect:.3g}"
        return f", where the best constant prediction gets {self.baseline:.3g}{perfect}" if self.baseline else ""

    def seen(self) -> str:
        """What shows that it failed, in words."""
        steps = self.line.losses.points
        stage = f"This is the stage from step {min(steps):,} to {max(steps):,}. " if self.line.stage_of else ""
        return stage + self._course()

    def _course(self) -> str:
        steps, (peak_at, peak) = max(self.line.losses.points), self.peak
        steps -= min(self.line.losses.points) - 1 if self.line.stage_of else 0
        constant = self.beside_a_constant()
        rise = f"The loss starts at {self.start:.3g}, reaches {peak:.3g} at step {peak_at:,}"
        if self.failure == "not finite":
            return f"{rise}, and ends NaN or infinite."
        if self.failure == "blown up":
            return f"{rise}, and ends at {self.end:.3g}{constant}."
        if self.failure == "climbed back":
            step, best = self.best
            return f"The loss falls to {fmean(best):.3g} by step {step:,}, and climbs back to {self.end:.3g}{constant}."
        answer = "The model gives one answer for every example. " * (self.failure == "one answer")
        return f"{answer}After {steps:,} steps the loss is {self.end:.3g}{constant}."


def outcomes_of(run: Run, probing: Collection[BackwardLine]) -> list[Outcome]:
    """`probing` are the lines that do not train, as an attack's."""
    outcomes = [
        Outcome(stage, [batch for batch in run.glimpsed.batches if batch.line == key and stage.spans(batch.step)])
        for key, line in run.lines.items()
        if line.losses.points and line not in probing
        for stage in stages_of(line, run)
    ]
    for outcome in outcomes:
        _judge(outcome, run)
    if len(outcomes) > 1 and any(one.baseline is None and _is_on_yes_or_no(one) for one in outcomes):
        for outcome in filter(_is_on_yes_or_no, outcomes):
            outcome.baseline, outcome.skipped = None, "Its losses play against each other, as a GAN's do."
            outcome.failure = "not finite" if outcome.failure == "not finite" else ""
    return outcomes


def standard_error(values: list[float]) -> float:
    return pstdev(values) / math.sqrt(len(values))


def _is_on_yes_or_no(outcome: Outcome) -> bool:
    return any(one.form in ("logit", "probability") for batch in outcome.batches[-1:] for one in batch.comparisons)


def _judge(outcome: Outcome, run: Run) -> None:
    points = outcome.line.losses.points
    if len(points) > 2 and outcome.line.is_lost:
        outcome.failure = "not finite"
    try:
        found = _baseline_of(outcome, run)
    except ReplayError as reason:
        outcome.skipped = f"{reason} So there is no constant prediction to beat."
        outcome.reversed_baseline = reason.constant if isinstance(reason, ReversedLossError) else None
        return
    gains = found.gains
    late = -max(len(gains) // 3, 1)
    has_grown = fmean(gains[late:]) > max(
        fmean(gains) + 2 * standard_error(gains), limits.ANOTHER_TASK * fmean(gains[:-late])
    )
    others = fmean(found.others[-found.late :])
    outcome.baseline = fmean(gains[late:] if has_grown else gains) + others
    outcome.penalty = max(found.others) / fmean(gains) if found.has_penalties else 0.0
    if max(points) - min(points) + 1 < limits.LONG_ENOUGH:
        outcome.skipped = f"It takes {limits.LONG_ENOUGH} steps to tell."
    elif not outcome.line.applied:
        outcome.skipped = "No step applied its gradients."
    elif abs(others) > outcome.baseline - others and (others < 0 or found.has_penalties):
        outcome.skipped = "Most of its loss has no targets, so a constant prediction says little."
    elif all(map(_is_a_constant, outcome.batches)):
        outcome.skipped = "Its model takes no input, so it is a constant itself."
    elif any(optimizer.maximizes for optimizer in outcome.line.optimizers):
        outcome.skipped = "Its loss is meant to rise."
    elif not outcome.failure and len(outcome.between(0.8, 1)) > 2:
        _compare(outcome, outcome.baseline, found, others)


def _baseline_of(outcome: Outcome, run: Run) -> Baseline:
    """A fit takes longer, so it waits until the run can be judged. Of several such losses, each may be a GAN's."""
    outputs = [batch.output for batch in outcome.batches if batch.output]
    is_long = run.step_count >= limits.LONG_ENOUGH
    if len(outputs) > 1 and outcome.batches[-1].output and len(run.lines) == 1 and is_long:
        return fitted_baseline_of(outputs)
    return baseline_of(outcome.batches)


def _is_a_constant(batch: Batch) -> bool:
    rows = [one.predicted for one in batch.comparisons if one.predicted is not None]
    return not (batch.inputs or batch.activations) and bool(rows) and all((one == one[:1]).all() for one in rows)


def _compare(outcome: Outcome, baseline: float, found: Baseline, others: float) -> None:
    fifth, tenth = (list(outcome.between(start, 1).values()) for start in (0.8, 0.9))
    last = min(fifth, tenth if len(tenth) >= 8 else fifth, key=fmean)
    floor = others + (found.soft.entropy if found.soft else 0.0)
    outcome.end, room = fmean(last), baseline - floor
    share = (outcome.end - floor) / room
    noise = 2 * math.hypot(standard_error(last), standard_error(found.gains)) / room
    if found.soft:
        outcome.perfect = floor
        if abs(found.soft.share - share) <= 2 * noise:  # else the run has changed since those batches
            share, noise = found.soft.share, 0.0
    outcome.share = share
    is_poor = share > limits.HARDLY_BEATS
    if share < -limits.NOISE:
        outcome.skipped = "Its loss falls below that of a perfect prediction, so it is no distance from its targets."
    elif is_poor and outcome.peak[1] >= limits.PEAK * max(outcome.start, baseline, median(last)) * (1 + noise):
        outcome.failure = "blown up"
    elif _has_climbed_back(outcome, last, found.losses):
        outcome.failure = "climbed back"
    elif is_poor and not found.soft and _gives_one_answer(outcome):
        outcome.failure = "one answer"
    elif share - max(noise - limits.NOISE, 0) >= limits.BEATS_A_CONSTANT:
        outcome.failure = "no better"
    elif is_poor and dead_layer(outcome.batches[-1]):
        outcome.failure = "hardly better"
    elif share >= limits.BEATS_A_CONSTANT:
        outcome.skipped = "Its losses differ too much from batch to batch to tell."


def _has_climbed_back(outcome: Outcome, last: list[float], constants: list[float]) -> bool:
    third = max(len(constants) // 3, 1)
    if fmean(constants[-third:]) > limits.ANOTHER_TASK * fmean(constants[:third]):
        return False
    _, best = outcome.best
    top = min(outcome.start, fmean(constants))
    fall, rise = top - fmean(best), median(last) - fmean(best)
    is_clear = quantiles(last)[0] > quantiles(best)[-1] and fmean(best) < limits.HARDLY_BEATS * top
    return is_clear and rise >= max(limits.CLIMBED_BACK * fall, limits.CONVERGED * fmean(constants))


def _gives_one_answer(outcome: Outcome) -> bool:
    for head in heads_of(outcome.batches[-3:]):
        labels = pooled([one for _, one in head])
        if labels is None or not len(labels.answers) or (labels.answers != labels.answers[0]).any():
            return False
        if (labels.given != labels.answers[0]).sum() < limits.OTHER_LABELS:
            return False
    return bool(outcome.batches and outcome.batches[-1].comparisons)
