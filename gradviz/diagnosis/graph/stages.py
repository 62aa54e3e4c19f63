"""Cut a line's losses where a new optimizer begins another task or experiment, so that each is judged by itself."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean, pstdev

from gradviz.diagnosis import limits
from gradviz.tracing.record.entries import Optimizer
from gradviz.tracing.record.run import Run
from gradviz.tracing.record.training import BackwardLine, Series


def stages_of(line: BackwardLine, run: Run) -> Iterator[BackwardLine]:
    """Each is long enough to judge. Optimizers that come round with one rate, as clients' do, are one stage."""
    points = line.losses.points
    trained = {tensor for one in line.optimizers for tensor in one.tensors}
    own = sorted((one for one in run.stepped.values() if not trained.isdisjoint(one.tensors)), key=_steps_before)
    ends = [*map(_steps_before, own[1:]), math.inf]
    own = [one for one, end in zip(own, ends, strict=False) if any(one.steps_before < step <= end for step in points)]
    firsts, rates = own[:1], Counter(one.given_rate for one in own)
    for old, new in itertools.pairwise(own):
        lengths = (new.steps_before - firsts[-1].steps_before, max(points) - new.steps_before)
        comes_round = min(rates[old.given_rate], rates[new.given_rate]) >= limits.A_LOOP
        if min(lengths) >= limits.LONG_ENOUGH and not comes_round and _starts_over(old, new, points):
            firsts.append(new)
    if len(firsts) < 2:
        yield line
        return
    bounds = [-math.inf, *map(_steps_before, firsts[1:]), math.inf]
    for optimizer, (low, high) in zip(firsts, itertools.pairwise(bounds), strict=True):
        losses = Series[float]()
        losses.points = {step: loss for step, loss in points.items() if low < step <= high}
        yield replace(line, losses=losses, optimizers={optimizer}, stage_of=line)


def _steps_before(optimizer: Optimizer) -> int:
    return optimizer.steps_before


def _starts_over(old: Optimizer, new: Optimizer, points: dict[int, float]) -> bool:
    """The loss jumps before the new one has taken a step, or the weights were loaded for a far higher rate."""
    before = [loss for step, loss in points.items() if step <= new.steps_before][-limits.SOME_STEPS :]
    first = next(loss for step, loss in points.items() if step > new.steps_before)
    if not before or old.step_began > new.made_at:  # they work side by side
        return False
    if not all(map(math.isfinite, before)):
        return math.isfinite(first)
    is_a_jump = first - fmean(before) > max(limits.BEYOND_CHANCE * pstdev(before), limits.NOISE * abs(first))
    return is_a_jump or (new.follows_a_load and new.given_rate >= limits.STEEPER**2 * old.given_rate > 0)
