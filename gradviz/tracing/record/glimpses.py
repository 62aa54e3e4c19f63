"""What was glimpsed of a run: a few of its batches, and a few calls of its model outside training.

Unlike the other entries these hold tensors. They are small copies, and stay on their device until a diagnosis.
"""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from gradviz.tracing.readings import Norm, Reading
from gradviz.tracing.record.calls import Arguments, Call, Calls, mapped
from gradviz.tracing.record.entries import CallStack, ModuleInfo, SeenTensor

#: What a prediction holds: scores or log-probabilities of classes, probabilities of classes, the logit or the
#: probability of a yes, or plain numbers.
Form = Literal["scores", "probabilities", "logit", "probability", "numbers"]
#: What a call does to each number: makes it a multiple plus a shift, only moves it, or bends it.
Effect = Literal["affine", "layout", "curve"]


class Input(NamedTuple):
    """Data that met a weight."""

    weight: SeenTensor
    stack: CallStack
    shape: tuple[int, ...]
    #: Its first rows, flat. Of long rows of floats, some columns and their sum.
    rows: Tensor
    #: Of floats, the same of rows from all over it, since the first of a sorted set or of a series are much alike.
    scattered_rows: Tensor


@dataclass(frozen=True, slots=True)
class Given:
    """Stands for an output among a call's arguments. `...` could not, since it is also an index."""

    shape: tuple[int, ...]


class Adjustment(NamedTuple):
    """A call that shifts, scales or masks an output by data, or one that then rearranges or bounds it.

    Among its arguments, `given` stands for the output.
    """

    func: Any
    arguments: Arguments
    given: Given
    effect: Effect

    def of(self, output: Tensor) -> Tensor:
        args, kwargs = mapped(Given, lambda _: output, self.arguments)
        adjusted: Tensor = self.func(*args, **kwargs)
        return adjusted

    def copy(self) -> "Adjustment":
        return self._replace(arguments=mapped(Tensor, Tensor.clone, self.arguments))

    @property
    def nbytes(self) -> int:
        args, kwargs = self.arguments
        return sum(one.nbytes for one in (*args, *kwargs.values()) if isinstance(one, Tensor))


@dataclass(slots=True, eq=False, repr=False)
class Comparison:
    """A call that holds a prediction to a target."""

    form: Form
    stack: CallStack
    shape: tuple[int, ...]
    #: The prediction's axis of classes, if it has one. A target of integers lacks it.
    axis: int | None
    target: Tensor
    #: For each entry of `labels`, the class that the prediction favours.
    answers: Tensor | None = None
    ignored: int | None = None
    #: The start of the prediction's first rows, for the first few comparisons of a pass.
    predicted: Tensor | None = None
    #: Whether the code filled the target with one value itself, as for a GAN or a residual.
    is_filled_in: bool = False
    #: Tells one tensor of targets from another.
    source: SeenTensor | None = None
    #: Where its module was made, if it is one of torch's.
    options_at: CallStack | None = None
    is_a_loss: bool = True
    #: For numbers in use, the mean squared errors of the prediction and of the targets' mean.
    errors: Tensor | None = None
    prediction: SeenTensor | None = None
    #: What made the prediction from the model's own output.
    adjustments: tuple[Adjustment, ...] = ()
    call: Call | None = None


@dataclass(slots=True, eq=False)
class Activation:
    """A layer's output, after its nonlinearity if it has one."""

    spread: Reading
    dead: Reading | None = None
    gradient: Norm | None = None
    #: On how many examples or positions a unit had to be flat to count as dead.
    examples: int = 0
    #: The name of the nonlinearity, and where it is called.
    function: str = ""
    stack: CallStack = field(default_factory=CallStack)

    @property
    def dead_share(self) -> float | None:
        return self.dead.numbers[0] if self.dead and self.dead.numbers else None


class Output(NamedTuple):
    """The last layer's output, and the calls that lead from it to the loss."""

    tail: Calls
    loss: SeenTensor
    tensor: SeenTensor
    constant_shape: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tail.shapes[self.tensor]


@dataclass(slots=True, eq=False, repr=False)
class Batch:
    """One training pass. `tail` leads from the predictions of its `comparisons` to its `loss`."""

    step: int
    line: object
    inputs: list[Input]
    #: By the weight of each layer.
    activations: dict[SeenTensor, Activation]
    #: The factor by which a GradScaler made their gradients too large.
    scale: Reading
    comparisons: list[Comparison] = field(default_factory=list)
    tail: Calls = field(default_factory=Calls)
    loss: SeenTensor | None = None
    #: Why it has no comparisons, and what may serve in their place.
    reason: str = ""
    output: Output | None = None
    #: The number that `backward()` was called on.
    scaled_loss: Reading = field(default_factory=lambda: Reading(math.nan))

    @property
    def own_loss(self) -> float:
        return self.scaled_loss.numbers[0] / self.scale.numbers[0]

    @property
    def nbytes(self) -> int:
        adjustments = sum(each.nbytes for one in self.comparisons for each in one.adjustments)
        return (self.output.tail if self.output else self.tail).nbytes + adjustments


@dataclass(slots=True, eq=False, repr=False)
class Evaluation:
    """One call of a model that no backward pass followed, and what the code did with its output."""

    input: Input | None = None
    #: An op that was in training mode, by its kind: "dropout", "batch norm" or "untracked batch norm".
    training_ops: dict[str, CallStack] = field(default_factory=dict)
    #: For its first batch norms in eval mode, how far their running statistics are from those of their input.
    norm_misfits: list[tuple[Tensor, CallStack]] = field(default_factory=list)
    #: The two-dimensional tensors of integers or booleans that it was given.
    masks: list[Tensor] = field(default_factory=list)
    #: Its favourite class for each example, where it returned such scores, and the start of its output's first rows.
    answers: Tensor | None = None
    predicted: Tensor | None = None
    #: Numbers from all over its output.
    sample: Tensor | None = None
    #: Whether its output was computed with, whether that made decisions of it, and whether a Python number.
    was_read: bool = False
    was_decided: bool = False
    was_reported: bool = False
    #: An op on its output that cannot mean what it says: a choice among one, or a comparison of all with all.
    slip: tuple[Literal["one class", "all pairs"], CallStack] | None = None
    #: Where its answers were held to labels, and whether those are only the answers of another call.
    comparison: Comparison | None = None
    was_held_to_answers: bool = False


class Load(NamedTuple):
    """A call of `load_state_dict`, and whether it reported missing or unexpected keys."""

    stack: CallStack
    lacked_keys: bool
    had_other_keys: bool


@dataclass(slots=True, eq=False, repr=False)
class Use:
    """A place that calls a model outside training, which `model` refers to weakly.

    A stretch is the time between two backward passes.
    """

    stack: CallStack
    first_weight: SeenTensor
    model: Any
    with_grad: bool
    #: Whether the model was in training mode, and whether any part of it was.
    training: bool
    partly_training: bool
    #: For another model with the trained one's names and shapes: the trained weight that each of its own stands for,
    #: and by that a sample of its own.
    twins: dict[SeenTensor, SeenTensor] = field(default_factory=dict)
    weights: dict[SeenTensor, Tensor] = field(default_factory=dict)
    load: Load | None = None
    #: If training calls the model from the same line, the call of that line's function.
    reached_from: CallStack | None = None
    stretches: int = 0
    #: Of its latest stretch: the run's count of passes, its own calls, and its place among all uses.
    at_pass: int = -1
    calls: int = 0
    order: int = 0
    #: In a notebook, the record's clock when the cell of its latest call began.
    cell: int = 0
    #: From the latest stretch that was glimpsed, and the count of passes then.
    evaluations: list[Evaluation] = field(default_factory=list)
    glimpsed_at: int = -1


class IdleFlag(NamedTuple):
    """A module's attribute `requires_grad` that none of its weights agrees with, and one of those."""

    module: ModuleInfo
    value: bool
    weight: SeenTensor


class Phase(NamedTuple):
    """Training passes in a row in which a model is in one mode. `use` is its call in the first of them."""

    use: Use
    first_pass: int
    #: Whether it has dropout, or a norm with running statistics.
    mode_matters: bool
    #: Whether the model was used in eval mode just before, with no pass.
    follows_a_use: bool
    places: set[object]


@dataclass(slots=True, eq=False, repr=False)
class Glimpsed:
    batches: list[Batch] = field(default_factory=list)
    #: The pass that is to be glimpsed next, at the earliest.
    due: int = 1
    #: How many of its lines that call `backward()` did not come round last time, and are not waited for.
    ended_lines: int = 0
    #: How many passes in a row were glimpsed in search of NaN in the data.
    searched: int = 0
    #: An early pass from its inputs to its loss.
    early_pass: tuple[Calls, SeenTensor] | None = None
    #: Samples of each trained weight, before the first step and at the latest batch.
    first_weights: dict[SeenTensor, Tensor] = field(default_factory=dict)
    latest_weights: dict[SeenTensor, Tensor] = field(default_factory=dict)
    idle_flag: IdleFlag | None = None
    #: The tokens at which the model stops generating, if it says so.
    end_tokens: tuple[int, ...] = ()
    uses: dict[object, Use] = field(default_factory=dict)
    #: The first few.
    phases: list[Phase] = field(default_factory=list)
    #: The latest call of `state_dict()` on the model, and the count of passes then.
    saved: tuple[CallStack, int] | None = None
    #: The count of steps at the latest `load_state_dict()` into it.
    loaded_at: int | None = None
    #: A `state_dict()` that was loaded back with no copy made, after its weights had changed; and that load.
    never_copied: tuple[CallStack, CallStack] | None = None
