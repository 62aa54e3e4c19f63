"""The entries of the record: tensors, their values, ops and backward passes. None of them holds a real tensor.

Entries that lead to one another have no repr, since it would grow with the number of paths between them.
"""

import math
import traceback
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, Literal

from gradviz.data.finding import Kind
from gradviz.tracing.readings import Summary
from gradviz.tracing.source.lines import CodeLine, Owner
from gradviz.tracing.state import State

#: Since 2.13, torch frees autograd nodes that Python has looked at by recursion, and a long chain of them
#: overflows the C stack. So only this many are looked at, at each end of a deeper graph.
MAX_DEPTH = 5_000

NodeKey = tuple[int, str]
#: Something about an op's arguments that explains a bad gradient, and that is gone by the time of backward.
Fact = Literal["", "only-padding", "all-labels-ignored", "repeated-values", "nan-weight"]


@dataclass(slots=True, eq=False)
class Model:
    """A module that the traced code called itself, and that is part of no other."""

    label: str
    has_parameters: bool
    called: bool = False
    #: Whether a notebook's variable ever held it, and not only a function's.
    was_global: bool = False


@dataclass(slots=True, eq=False, repr=False)
class ModuleInfo:
    path: str
    model: Model
    ref: Any
    class_name: str
    #: Whether it does more than hold other modules.
    has_forward: bool
    parent: "ModuleInfo | None" = None
    last_call: int = -1
    parameters: "dict[str, SeenTensor]" = field(default_factory=dict)
    children: "dict[str, ModuleInfo]" = field(default_factory=dict)
    called_children: "dict[ModuleInfo, None]" = field(default_factory=dict)
    #: Where the module that calls it keeps it without registering it: `self.blocks[0]`, and `list`.
    kept_in: tuple[str, str] | None = None

    @property
    def inside_a_call(self) -> bool:
        """Whether it, or a module that holds it, was called."""
        return self.last_call >= 0 or (self.parent is not None and self.parent.inside_a_call)


@dataclass(frozen=True, slots=True, eq=False)
class CallStack:
    """Where something ran: the line that did it, and the innermost user and library lines above that."""

    direct: CodeLine | None = None
    user: CodeLine | None = None
    library: CodeLine | None = None
    module: ModuleInfo | None = None
    #: The call of `checkpoint` that it ran under.
    checkpoint: "CallStack | None" = None

    @property
    def by_user(self) -> bool:
        return self.user is not None and self.direct is self.user

    @property
    def line(self) -> tuple[str, int] | None:
        """What stands for the line that a finding would show."""
        shown = self.user or self.library or self.direct
        return shown.in_any_run if shown else None


@dataclass(frozen=True, slots=True)
class Raised:
    """An exception, without its frames, which hold the program's variables."""

    class_name: str
    message: str
    identity: int
    #: The innermost user line of the traceback, with the library line below it.
    stack: CallStack = field(compare=False)
    lines: tuple[CodeLine, ...] = field(compare=False)

    @classmethod
    def of(cls, error: BaseException) -> "Raised":
        lines = tuple(CodeLine(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__))
        user = library = None
        for line in lines:
            if line.owner is Owner.USER:
                user, library = line, None
            elif line.owner is Owner.LIBRARY:
                library = line
        return cls(type(error).__name__, str(error), id(error), CallStack(library or user, user, library), lines)

    @property
    def first_line(self) -> str:
        text = self.message.strip().partition("\n")[0][:300]
        return f"{self.class_name}: {text}" if text else self.class_name


@dataclass(frozen=True, slots=True, eq=False)
class GradOff:
    """What turned gradients off. `recomputed` is a reentrant checkpoint that will run again with them on."""

    style: Literal["block", "decorator", "call", "earlier", "function", "checkpoint", "recomputed"]
    name: str
    stack: CallStack
    #: For a custom function, the tensors that `apply` was given.
    arguments: "tuple[SeenTensor, ...]" = ()


@dataclass(slots=True, eq=False)
class Version:
    """The time between two writes that autograd counts."""

    ended_by: "Op | None" = None


@dataclass(slots=True, eq=False)
class Memory:
    """One storage, shared by a tensor, its views and its detached aliases."""

    version: Version = field(default_factory=Version)
    latest: "Value | None" = None
    last_write: "Value | None" = None
    ref: Any = None


@dataclass(slots=True, eq=False, repr=False)
class SeenTensor:
    """One tensor object that the trace saw. Each of its successive contents is a `Value`."""

    memory: Memory
    parameter: bool = False
    inference: bool = False
    alias: Literal["", "detach", "data"] = ""
    value: "Value | None" = None
    ref: Any = None
    #: The module that holds a parameter, the name that it has there, and the next parameter to take that name.
    #: Until a module that holds it is known, the name is a whole path, or empty.
    owner: ModuleInfo | None = None
    name: str = ""
    successor: "SeenTensor | None" = None
    born: "Op | None" = None
    #: For a parameter that is made after training has begun: that line with its nearest callers, and whether it calls
    #: a model's class itself.
    model_made_at: tuple[CallStack, ...] = ()
    is_constructed: bool = False
    first_use: "Op | None" = None
    last_use: "Op | None" = None
    #: The record's clock when an op first used it inside a module's call.
    first_use_in_call: int = 0
    frozen_by: "Op | None" = None
    retained_at: int | None = None
    #: The number of the run that it belongs to, or 0.
    run: int = 0
    #: Whether `.grad` was empty at some time since its last step, so that what is there now is new.
    grad_emptied: bool = False

    @property
    def inside_a_call(self) -> bool:
        """Whether a module that holds it was called, so that a use of it would have been seen."""
        return self.owner is not None and self.owner.inside_a_call


@dataclass(slots=True, eq=False, repr=False)
class Value:
    """What a tensor held after one op."""

    tensor: SeenTensor
    op: "Op"
    shape: tuple[int, ...]
    floating: bool
    requires_grad: bool
    #: Whether it was computed from something that requires grad, even across a cut.
    from_trainable: bool
    leaf: bool
    version: Version
    last_write: "Op | None" = None
    node: NodeKey | None = None
    output_number: int = 0
    #: The longest chain of autograd nodes behind it.
    depth: int = 0
    summary: Summary | None = None
    #: Whether the summary is of just these real numbers, and not of a larger tensor that they are part of.
    is_measured: bool = False
    backward: "BackwardPass | None" = None

    @property
    def health(self) -> State:
        return self.summary.state if self.summary else State.GOOD

    @property
    def numbers(self) -> tuple[float, ...]:
        """Its least and greatest element, and their sum if it requires grad and has several. Empty if not known."""
        return self.summary.numbers if self.summary and self.is_measured else ()

    @property
    def number(self) -> float | None:
        """What it holds, if that is one real number."""
        return self.numbers[0] if math.prod(self.shape) == 1 and self.numbers else None

    def holds_what(self, other: "Value") -> None:
        """Note that it has the same elements as `other`, or some of them."""
        self.summary = other.summary
        self.is_measured = other.is_measured and math.prod(self.shape) == math.prod(other.shape)


@dataclass(slots=True, eq=False, repr=False)
class Op:
    """One call. `origin` is set instead where a tensor turned up that no recorded op made."""

    index: int
    name: str
    stack: CallStack
    inputs: tuple[Value, ...] = ()
    outputs: tuple[Value, ...] = ()
    nodes: range = range(0)
    grad_off: GradOff | None = None
    cut: Kind | None = None
    origin: Literal["", "earlier", "numpy", "unknown"] = ""
    writes: bool = False
    #: It took numbers from outside torch; `guessed` if they only equal ones that left.
    foreign: bool = False
    guessed: bool = False
    forgotten: bool = False
    fact: Fact = ""
    #: The Python number that it adds to a single number, or the axis that it normalises.
    number: float | None = None

    @property
    def is_in_a_distribution(self) -> bool:
        return self.stack.direct is not None and self.stack.direct.in_torch("distributions/")

    @property
    def is_in_a_draw(self) -> bool:
        """Whether it ran inside `sample()` of one of torch's distributions, which turns gradients off."""
        switch = self.grad_off.stack.direct if self.grad_off else None
        return switch is not None and switch.in_torch("distributions/")


@dataclass(frozen=True, slots=True, eq=False)
class Derived:
    """A node that a pass with `create_graph=True` made: in `call`, while it differentiated the node `forward`."""

    number: int
    call: Op
    forward: NodeKey | None


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """One autograd node, with the gradients that came in and went out if it ran."""

    key: NodeKey
    leaf: SeenTensor | None = None
    derived: Derived | None = None
    #: The backward method, if it is a custom function's node.
    custom: CodeType | None = None
    edges: list[tuple["Node", int] | None] = field(default_factory=list)
    incoming: list[State] | None = None
    outgoing: list[State] | None = None
    #: The L2 norm of all that came in, and of each gradient that went out. NaN where it was not measured.
    size_in: float = math.nan
    sizes_out: list[float] | None = None


@dataclass(frozen=True, slots=True)
class Read:
    """The user's code looked at a gradient."""

    value: Value
    state: State
    stack: CallStack
    cleared_at: CallStack | None = None


@dataclass(slots=True, eq=False)
class BackwardPass:
    """One backward pass, or the graph that one would walk. `asked` lists the `inputs` of the call."""

    index: int
    stack: CallStack
    outputs: tuple[Value, ...]
    asked: tuple[Value, ...] = ()
    fills_grad: bool = True
    frees: bool = False
    #: Whether every gradient was computed and measured, or only the graph's shape is known.
    measured: bool = True
    roots: list[tuple[Node, int]] = field(default_factory=list)
    nodes: dict[NodeKey, Node] = field(default_factory=dict)
    leaves: dict[SeenTensor, Node] = field(default_factory=dict)
    delivered: dict[SeenTensor, State] = field(default_factory=dict)
    #: Tensors that got a good gradient from this line before, and none this time.
    missed: list[SeenTensor] = field(default_factory=list)
    reads: dict[SeenTensor, Read] = field(default_factory=dict)
    error: Raised | None = None
    failed: Node | None = None
    #: All nodes that would raise, where a pass stops at the first.
    doomed: frozenset[NodeKey] = frozenset()

    @property
    def too_deep(self) -> bool:
        """Whether `nodes` holds at most the end of the graph."""
        return any(output.depth > MAX_DEPTH for output in self.outputs)

    def forget_graph(self) -> None:
        self.roots, self.nodes, self.leaves, self.reads, self.measured = [], {}, {}, {}, False

    @property
    def operations(self) -> frozenset[str]:
        """The kinds of node in its graph, which tell one way to compute a loss from another."""
        return frozenset(name for _, name in self.nodes)

    @property
    def models(self) -> frozenset[Model]:
        """Those whose weights are in its graph."""
        return frozenset(tensor.owner.model for tensor in self.leaves if tensor.owner)


@dataclass(frozen=True, slots=True)
class Hook:
    """A hook that the user registered: on a module's forward or backward pass, or on the gradient of `value`."""

    direction: Literal["forward", "backward"]
    function_id: int
    code: CodeType | None
    stack: CallStack
    index: int
    module: ModuleInfo | None = None
    parameters: tuple[SeenTensor, ...] = ()
    value: Value | None = None


@dataclass(slots=True, eq=False)
class Schedule:
    """A learning-rate scheduler. `position` is its own count of steps, when its optimizer was last measured."""

    ref: Any
    class_name: str
    made: CallStack
    position: int | None = None
    #: The highest rate that its optimizer was made with.
    full_rate: float = 0.0


@dataclass(slots=True, eq=False)
class Optimizer:
    ref: Any
    tensors: list[SeenTensor]
    class_name: str
    #: Where and when it was given its tensors, if that was recorded.
    made: CallStack | None = None
    made_at: int = 0
    schedule: Schedule | None = None
    maximizes: bool = False
    #: The highest rate that it was made with, and the highest decay of its groups.
    given_rate: float = 0.0
    weight_decay: float = 0.0
    takes_a_closure: bool = False
    #: Where it last cleared its gradients.
    zeroed: CallStack | None = None
    last_touch: int = 0
    #: The number of the run in which it took the steps below, or 0. Each run has its own entry for an optimizer.
    run: int = 0
    #: How many steps that run had before its first one, and whether its weights were loaded since the last of those.
    steps_before: int = 0
    follows_a_load: bool = False
    #: Where it last took a step, and when.
    stepped: CallStack | None = None
    step_began: int = 0
    #: Where gradients were cleared between backward and every step so far.
    starved_by: CallStack | None = None
    #: The last result that requires grad of a closure that ran no backward pass.
    dropped_loss: Op | None = None
    #: Outside a closure, the loss that its latest step followed with no backward between, and how many did so in a row.
    unfed_loss: Op | None = None
    unfed_steps: int = 0

    def before_any_step(self) -> "Optimizer":
        """The same optimizer, for another run."""
        made = (self.made, self.made_at, self.schedule, self.maximizes, self.given_rate, self.weight_decay)
        return Optimizer(self.ref, self.tensors, self.class_name, *made, zeroed=self.zeroed, last_touch=self.last_touch)
