"""The entries of a run: numbers per step, and what became of each gradient. None holds a real tensor."""

import math
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from gradviz.tracing.record.entries import CallStack, Optimizer, SeenTensor, Value
from gradviz.tracing.state import State, StepCounts

#: A series keeps this many steps, and fewer for a model with many tensors.
MAX_POINTS, _MIN_POINTS, _MAX_NUMBERS = 1000, 200, 60_000
_FIRST_POINTS, _LATEST_POINTS = 16, 32

_Point = TypeVar("_Point")


class Series(Generic[_Point]):
    """Points by step. A long one is thinned evenly, but for its start, its end and what was pinned."""

    def __init__(self) -> None:
        self.points: dict[int, _Point] = {}
        self.thinned = False
        self._pinned: set[int] = set()

    def add(self, step: int, point: _Point, width: int = 1) -> None:
        """`width` is how many tensors a point is about."""
        self.points[step] = point
        limit = min(MAX_POINTS, max(_MIN_POINTS, _MAX_NUMBERS // max(width, 1)))
        if len(self.points) > limit:
            self._thin(limit)

    def pin_latest(self) -> None:
        """Keep the latest points for good, since they show how something began."""
        if len(self._pinned) < _MIN_POINTS // 3:
            self._pinned.update(list(self.points)[-_LATEST_POINTS:])

    def _thin(self, limit: int) -> None:
        steps = list(self.points)
        kept = {*steps[:_FIRST_POINTS], *steps[-_LATEST_POINTS:], *self._pinned}
        spacing = 3 * (steps[-1] - steps[0]) / (2 * (limit - len(kept)))
        kept |= set({step // spacing: step for step in steps}.values())
        self.points, self.thinned = {step: self.points[step] for step in steps if step in kept}, True


class Sizes(NamedTuple):
    """L2 norms of one tensor in one step: the gradient that the step found, the weight before it, and its change."""

    grad: float | None
    weight: float = 0.0
    change: float = 0.0
    #: The learning rate of its group, if it has one.
    rate: float | None = None
    #: In a 16-bit tensor, the share of the numbers with a gradient that the step left as they were.
    stuck: float = 0.0
    #: For an update by hand, the product of the change and the gradient. Below 0 it goes downhill.
    slope: float = 0.0

    @property
    def update_ratio(self) -> float | None:
        return None if self.grad is None or self.weight == 0 else self.change / self.weight


@dataclass(slots=True, eq=False)
class MeasuredStep:
    sizes: dict[SeenTensor, Sizes] = field(default_factory=dict)
    rates: dict[Optimizer, tuple[float, ...]] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class BackwardLine:
    """A line that calls `backward()`: its loss, and what became of the gradients that it left."""

    stack: CallStack
    #: The mean over a step's passes, without a GradScaler's factor.
    losses: Series[float] = field(default_factory=Series)
    #: The terms of that loss, by the call that makes each, with one of its values to name it by.
    terms: dict[CallStack, tuple[Value, Series[float]]] = field(default_factory=dict)
    loss: Value | None = None
    #: Passes that left a gradient, those that a step applied, and those that were cleared with no use at all.
    passes: int = 0
    applied: int = 0
    wasted: int = 0
    cleared_at: CallStack | None = None
    #: The passes after which the code looked at a gradient.
    read: int = 0
    #: Whether the code took the gradient of an input from it.
    serves_an_input: bool = False
    #: Up to two of the optimizers that applied its gradients.
    optimizers: set[Optimizer] = field(default_factory=set)
    #: Set in a diagnosis's copy that has only the losses of one stage.
    stage_of: "BackwardLine | None" = None

    @property
    def whole(self) -> "BackwardLine":
        return self.stage_of or self

    def spans(self, step: int) -> bool:
        steps = self.losses.points
        return self.stage_of is None or next(iter(steps)) <= step <= next(reversed(steps))

    @property
    def is_lost(self) -> bool:
        """Whether its latest losses are NaN or infinite. A run may survive a single one."""
        latest = list(self.losses.points.values())[-2:]
        return bool(latest) and not any(map(math.isfinite, latest))


@dataclass(slots=True, eq=False)
class Weight:
    """How one trainable tensor fared in one run: which gradients it got, and what became of them."""

    #: Whether its `.grad` was ever good, and whether `autograd.grad` ever returned a good gradient for it.
    ever_good: bool = False
    ever_returned: bool = False
    #: One entry per step of an optimizer that holds it, and one per backward pass from a line that ever reached it.
    by_step: StepCounts = field(default_factory=StepCounts)
    by_pass: StepCounts = field(default_factory=StepCounts)
    #: The best gradient since its last step.
    pending: State = State.NONE
    #: `Run.gradient_events` and `Record.clock` at its last step, and the line of the backward call before that.
    events_at_step: int = 0
    clock_at_step: int = 0
    before_step: object = None
    #: Whether its gradient had ended in the run that this one replaces.
    had_ended: bool = False
    #: Whether a later run computes with it, as with a backbone or a teacher, and so gives it that run's data.
    serves_a_later_run: bool = False
    #: The last assignment of a tensor to its `.grad`, and what that held.
    assigned: tuple[CallStack, State] | None = None

    # The rest is known only of the steps that were recorded in full, once a pass has left a gradient in `.grad`.
    dtype: str = ""
    shape: tuple[int, ...] = ()
    #: Passes that left a good gradient in its `.grad`, steps that applied one, and clearings that came before any step.
    fed: int = 0
    applied: int = 0
    discarded: int = 0
    cleared_at: CallStack | None = None
    #: The backward calls that gave it a good gradient, and those whose gradient a step applied.
    fed_by: set[BackwardLine] = field(default_factory=set)
    applied_from: set[BackwardLine] = field(default_factory=set)
    #: Steps that applied an earlier step's gradient again, or one that was meant for another optimizer.
    stale: int = 0
    mixed: int = 0
    #: The backward call that added to a stale gradient; the line that left the other's, and the one that added to it.
    added_at: CallStack | None = None
    mixed_lines: tuple[BackwardLine, BackwardLine] | None = None
    #: Whether that happened inside one step, which ran its closure again at other weights.
    piles_up: bool = False
    #: Whether its numbers ever changed, what last wrote to them, and how often a step was undone.
    changed: bool = False
    written_at: CallStack | None = None
    undone: int = 0
    #: The pass and step by which its numbers were last found changed, and how often it was fed and stepped since.
    moved_by: tuple[int, int] = (0, 0)
    fed_since: int = 0
    applied_since: int = 0
    by_hand: bool = False
    was_read: bool = False
    in_eval_mode: bool = False
    #: The attribute that holds it, such as `self.scales[0]`, where the module has not registered it.
    attribute: str = ""

    @property
    def least_applied_line(self) -> BackwardLine:
        """Of the lines that feed it, the likeliest to be its own loss, if it is never stepped."""
        return min(self.fed_by, key=lambda line: (line.applied, line.stack.line or ("", 0)))


@dataclass(slots=True, eq=False)
class Clip:
    """A line that clips gradients."""

    stack: CallStack
    limit: float
    #: The first tensors that it was given.
    given: set[SeenTensor] = field(default_factory=set)
    #: Whether it ever found a gradient that had been applied already, and one that had not.
    came_late: bool = False
    had_effect: bool = False
    #: The GradScaler's factor, if what it clipped was unscaled only afterwards.
    scale: float | None = None


@dataclass(frozen=True, slots=True)
class Disagreement:
    """A custom backward's gradient for one argument, beside the slope of its forward by finite differences."""

    function: str
    argument: str
    stack: CallStack
    returns_at: CallStack | None
    #: The part of the gradient that is wrong, and the factor between the two where that is all that differs.
    error: float
    factor: float | None
