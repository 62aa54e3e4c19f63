"""All that a diagnosis may look at. Once it is gathered, no real tensor is touched and nothing is changed."""

from dataclasses import dataclass
from functools import cached_property

from gradviz.data.finding import Remark
from gradviz.diagnosis import limits
from gradviz.diagnosis.graph.failure import Failure
from gradviz.diagnosis.graph.names import Names
from gradviz.diagnosis.graph.pass_graph import PassGraph
from gradviz.tracing.record.entries import CallStack, Model, Optimizer, SeenTensor, Value
from gradviz.tracing.record.record import Record
from gradviz.tracing.record.run import Run
from gradviz.tracing.state import State


@dataclass(frozen=True, eq=False)
class Evidence:
    run: Run
    names: Names
    #: The passes of the traced code that the record has kept.
    graphs: tuple[PassGraph, ...]
    #: The pass from the output that was named, or that was guessed because no backward ran.
    single: PassGraph | None
    output_named: bool
    wrt: tuple[Value, ...] | None
    #: Whether `wrt` stands for whole modules.
    modules_named: bool
    failures: tuple[Failure, ...]
    #: The block was stopped from outside: by Ctrl-C, or by `--passes`.
    interrupted: bool
    #: The block is a test that every trainable tensor gets a gradient.
    asserting: bool
    #: Trainable tensors that never ran and have no `.grad`.
    idle: tuple[SeenTensor, ...]
    notes: tuple[Remark, ...]
    #: What could not be checked while the evidence was gathered.
    doubts: tuple[Remark, ...]

    @property
    def record(self) -> Record:
        return self.run.record

    @cached_property
    def filling(self) -> tuple[PassGraph, ...]:
        """The calls of `backward()`, as opposed to `autograd.grad`."""
        return tuple(graph for graph in self.graphs if graph.backward.fills_grad)

    @cached_property
    def judged(self) -> tuple[PassGraph, ...]:
        """The passes that are to give the tensors their `.grad`."""
        return (self.single,) if self.single else self.filling

    @property
    def asks_everything(self) -> bool:
        """Whether the question is bare, or about a model that has trained, and not only whether gradients arrive."""
        if self.output_named or self.asserting:
            return False
        if self.wrt is None:
            return True
        rounds = max(self.run.step_count, self.run.pass_count if self.optimizers else 0)
        return self.modules_named and rounds >= limits.A_LOOP

    def concerns(self, value: Value | None) -> bool:
        """Whether what is found about this tensor, or about none, belongs to the question."""
        return value is None or self.wrt is None or not value.tensor.parameter or value.tensor in self._named

    @cached_property
    def _named(self) -> set[SeenTensor]:
        return {one for value in self.wrt or () for one in (value.tensor, as_computed_with(value.tensor))}

    @property
    def cut_short(self) -> bool:
        """Whether the last training step may be unfinished."""
        return not self.output_named and (self.interrupted or bool(self.failures))

    @cached_property
    def optimizers(self) -> list[Optimizer]:
        """Those that stepped. While the last backward still awaits its step, any of them may be meant."""
        optimizers = self.run.optimizers()
        stepped = [optimizer for optimizer in optimizers if optimizer.stepped]
        last = max((graph.backward.index for graph in self.filling), default=0)
        finished = not self.interrupted and any(optimizer.last_touch >= last for optimizer in stepped)
        return stepped if finished else optimizers

    @cached_property
    def holders(self) -> dict[SeenTensor, list[Optimizer]]:
        """The tensors that those optimizers train, each with its optimizers."""
        holders: dict[SeenTensor, list[Optimizer]] = {}
        for optimizer in self.optimizers:
            for tensor in optimizer.tensors:
                holders.setdefault(as_computed_with(tensor), []).append(optimizer)
        return holders

    @cached_property
    def served(self) -> set[Optimizer]:
        """The optimizers that have stepped, or have a gradient to step with."""
        return {
            optimizer
            for optimizer in self.optimizers
            if optimizer.stepped or any(as_computed_with(tensor) in self.trained for tensor in optimizer.tensors)
        }

    @cached_property
    def trained(self) -> set[SeenTensor]:
        """The parameters, and the other tensors of optimizers, that are in the graph of a judged pass."""
        reached = (tensor for graph in self.judged for tensor in (*graph.backward.leaves, *graph.backward.delivered))
        return {tensor for tensor in reached if tensor.parameter or tensor in self.holders}

    @cached_property
    def updates_by_hand(self) -> bool:
        return any(weight.by_hand for weight in self.run.weights.values())

    @cached_property
    def trained_models(self) -> set[Model]:
        return {tensor.owner.model for tensor in self.trained if tensor.owner}

    @cached_property
    def lines_that_train(self) -> set[object]:
        """The user's calls under which a trained tensor was last used."""
        return {tensor.last_use.stack.user for tensor in self.trained if tensor.last_use}

    @cached_property
    def wanted_leaves(self) -> set[object]:
        """The lines that made a plain leaf whose good gradient the code then read, or asked `autograd.grad` for."""
        return {value.op.stack.line for value in self._wanted if not value.op.origin}

    @cached_property
    def _wanted(self) -> list[Value]:
        passes = [graph.backward for graph in self.graphs]
        read = [read.value for one in passes for read in one.reads.values() if read.state is State.GOOD]
        values = (*read, *(value for one in passes for value in one.asked))
        return [value for value in values if value.leaf and not value.tensor.parameter]

    @cached_property
    def only_inspects(self) -> bool:
        """Whether the code trains nothing, and runs one backward pass to look at a gradient."""
        looks = any(graph.backward.reads for graph in self.filling)
        return looks and self.run.pass_count == 1 and not (self.run.optimizers() or self.asserting)

    @cached_property
    def used_by_maker(self) -> dict[CallStack, list[SeenTensor]]:
        """The trained parameters, by the call that made them. Layers in a plain list have nothing else in common."""
        made: dict[CallStack, list[SeenTensor]] = {}
        for tensor in self.trained:
            if tensor.born and not tensor.born.origin:
                made.setdefault(tensor.born.stack, []).append(tensor)
        return made

    @cached_property
    def trained_earlier(self) -> set[SeenTensor]:
        """What the optimizers hold that took steps in another run, and are still there."""
        others = (one for one in self.record.optimizers.values() if one.run not in (0, self.run.number))
        return {tensor for one in others if one.ref() for tensor in one.tensors}

    def is_of_another_run(self, tensor: SeenTensor) -> bool:
        """Whether it is judged elsewhere: it has a run, with which this one shares no weight, model or optimizer."""
        return tensor.run not in self._own_runs and tensor not in self.holders and not self.model_learns(tensor)

    @cached_property
    def _own_runs(self) -> set[int]:
        behind = (value.tensor for graph in self.judged[-1:] for value in graph.routes.cost)
        if self._wanted:  # plain tensors are there to learn if the code looks at their gradients
            behind = (one for one in behind if any(one in graph.backward.reads for graph in self.filling))
        return {0, self.run.number, *(tensor.run for tensor in self.trained or behind)}

    def model_learns(self, tensor: SeenTensor) -> bool:
        """Whether the model that the tensor belongs to has another parameter that is trained."""
        return tensor.owner is not None and tensor.owner.model in self.trained_models

    def is_spoiled(self, tensor: SeenTensor) -> bool:
        """Whether it is among the tensors that got NaN or infinity first."""
        spoiled = self.run.first_non_finite
        return spoiled is not None and spoiled.delivered.get(tensor, State.GOOD).non_finite


def as_computed_with(tensor: SeenTensor) -> SeenTensor:
    """A sharded parameter takes part in the forward pass only through the whole one that is put in its place."""
    whole = tensor.successor
    maker = whole.born.stack.direct if whole and whole.born else None
    return whole if whole and maker and maker.in_torch("distributed/") and whole.first_use else tensor
