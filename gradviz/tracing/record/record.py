"""The record: what one trace saw that is common to its runs, and the step that is in progress."""

import signal
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from gradviz.tracing import internals
from gradviz.tracing.readings import Readings
from gradviz.tracing.record.entries import (
    BackwardPass,
    CallStack,
    Hook,
    Model,
    Op,
    Optimizer,
    Raised,
    Read,
    SeenTensor,
    Value,
)
from gradviz.tracing.weak import Marks

#: The most ops of the step in progress, and the most of all finished steps together.
MAX_OPS = 100_000
_MAX_PASSES_IN_A_STEP = 16
_Result = TypeVar("_Result")


@dataclass(slots=True, eq=False)
class Step:
    """The ops up to one `backward()`, with every `autograd.grad` call among them."""

    ops: deque[Op] = field(default_factory=deque)
    passes: list[BackwardPass] = field(default_factory=list)


class Record:
    def __init__(self, first_node: int) -> None:
        self.first_node = first_node
        self.clock = 0
        self.readings = Readings()
        #: The step in progress. It goes to the run of the `backward()` that ends it.
        self.step = Step()
        #: Whether `torch.func` took a derivative, which shows in no pass.
        self.differentiated_unseen = False
        #: Whether another thread took a step, or a process was started that may have.
        self.may_train_elsewhere = False
        self.capped = False
        self.stepped_aside: set[str] = set()
        self.fault: str | None = None
        self.failure: tuple[Raised, Op] | None = None
        self.by_node: dict[int, Op] = {}
        #: Where each custom `autograd.Function` was last applied, by its node's name.
        self.functions: dict[str, CallStack] = {}
        #: The lines whose `checkpoint` does not put the random state back for its recomputation.
        self.redrawing_checkpoints: set[object] = set()
        self.escapes: deque[Value] = deque(maxlen=512)
        self.early_reads: dict[SeenTensor, Read] = {}
        self.hooks: deque[Hook] = deque(maxlen=2048)
        #: By the identity of each optimizer, its latest entry.
        self.optimizers: dict[int, Optimizer] = {}
        self.models: deque[Model] = deque(maxlen=64)
        #: Where the freeing passes ran, by the node number at which that line took over.
        self.freeing_stacks: deque[tuple[int, CallStack]] = deque(maxlen=1024)
        #: Where each of torch's modules for a loss on classes was made.
        self.criteria: Marks[CallStack] = Marks()
        #: A GradScaler overflows on purpose now and then, and skips that step.
        self.scales_loss = False
        #: Whether it follows a notebook, and the clock when the latest cell began.
        self.of_cells = False
        self.cell_began = 0
        #: The clock when a recording last began after steps that were only counted.
        self.lost_track_at = 0

    @property
    def may_train_unseen(self) -> bool:
        return self.may_train_elsewhere or "torch.compile" in self.stepped_aside

    def guarded(self, work: Callable[..., _Result], *args: Any) -> _Result | None:
        """Do bookkeeping where no mode sees it, and where a fault of ours cannot reach the traced code.

        Only context managers written in C are used, since an interrupt can stop one in Python halfway.
        """
        try:
            with internals.unobserved():
                if internals.dispatch_mode_count():
                    with internals.undispatched():
                        return work(*args)
                return work(*args)
        except Exception as error:
            if _comes_from_a_signal(error):
                raise
            self.fault = self.fault or repr(error)
            return None

    def add(self, name: str, stack: CallStack, inputs: tuple[Value, ...] = ()) -> Op:
        return self.commit(Op(0, name, stack, inputs))

    def commit(self, op: Op) -> Op:
        self.clock = op.index = self.clock + 1
        ops = self.step.ops
        ops.append(op)
        if len(ops) > MAX_OPS:
            self.capped = True
            self.forget(ops.popleft())
        return op

    def add_pass(self, backward: BackwardPass) -> None:
        passes = self.step.passes
        passes.append(backward)
        if len(passes) > _MAX_PASSES_IN_A_STEP:
            passes.pop(_MAX_PASSES_IN_A_STEP // 2).forget_graph()

    def forget(self, op: Op) -> None:
        for value in op.outputs:
            if value.node:
                self.by_node.pop(value.node[0], None)
        op.inputs, op.outputs, op.forgotten = (), (), True


def _comes_from_a_signal(error: Exception) -> bool:
    """A signal handler of the program's, such as a timeout, runs wherever Python happens to be."""
    handlers = {getattr(signal.getsignal(number), "__code__", None) for number in signal.valid_signals()}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))
