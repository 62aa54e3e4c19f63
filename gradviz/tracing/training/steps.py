"""Follow optimizers, and count for each trainable tensor the training steps in which it had a good gradient."""

import weakref

import torch
from torch import Tensor

from gradviz.tracing import catalog
from gradviz.tracing.measure import states_of, summary_of
from gradviz.tracing.ops.tensors import Tensors
from gradviz.tracing.record.entries import BackwardPass, CallStack, Op, Optimizer, Schedule, SeenTensor
from gradviz.tracing.record.run import Run
from gradviz.tracing.state import State

_MAX_DEAD = 64
#: With fewer steps between them, new optimizers are a habit of the loop.
_A_STAGE = 40


class StepRecorder:
    def __init__(self, run: Run, tensors: Tensors, cleared: dict[SeenTensor, CallStack]) -> None:
        """`cleared` says where each `.grad` was emptied since the last pass."""
        self._run, self._record, self._tensors, self.cleared = run, run.record, tensors, cleared
        #: By the line of a backward call, the tensors that it has given a good gradient.
        self._fed: dict[object, dict[SeenTensor, None]] = {}
        #: By that line too, the record's clock at its first pass, and how many passes it has run.
        self._passes: dict[object, tuple[int, int]] = {}

    def pass_ended(self, backward: BackwardPass) -> None:
        run, line = self._run, backward.stack.line
        run.pass_count += 1
        run.gradient_events += 1
        run.last_pass = backward
        self.cleared.clear()
        fed = self._fed.setdefault(line, {})
        first, earlier = self._passes.get(line, (backward.index, 0))
        self._passes[line] = (first, earlier + 1)
        for seen, state in backward.delivered.items():
            use = seen.first_use
            if state is State.GOOD and not run.of(seen).ever_good and use and use.index <= first and not seen.frozen_by:
                self._run.follow(seen).by_pass.steps += earlier  # it took part all along, and got nothing
            self._arrived(seen, state)
            if state is State.GOOD and seen.value and seen.value.leaf:
                fed[seen] = None
                self._run.follow(seen).fed_by.add(run.line(backward.stack))
        for seen in list(fed):
            tensor = seen.ref()
            if tensor is None:
                del fed[seen]
            elif tensor.requires_grad:
                state = backward.delivered.get(seen, State.NONE)
                self._run.follow(seen).by_pass.add(state)
                if state is not State.GOOD:
                    backward.missed.append(seen)

    def grad_set(self, tensor: Tensor, grad: Tensor | None, stack: CallStack) -> None:
        seen = self._tensors.seen(tensor)
        if grad is None:
            self.cleared[seen] = stack
            seen.grad_emptied = True
        else:
            self._run.gradient_events += 1
            summary = summary_of(grad, self._record.readings)
            self._record.readings.then(lambda: self._assigned(seen, stack, summary.state))

    def optimizer_seen(self, optimizer: torch.optim.Optimizer, stack: CallStack) -> Optimizer:
        optimizers = self._record.optimizers
        entry = optimizers.pop(id(optimizer), None)
        if entry is None or entry.ref() is not optimizer:
            if entry:  # a new optimizer has the address of one that is gone
                optimizers[id(entry)] = entry
            entry = Optimizer(weakref.ref(optimizer), [], type(optimizer).__name__)
        optimizers[id(optimizer)] = entry
        entry.tensors = [self._tensors.value(tensor, stack).tensor for tensor in _held_by(optimizer)]
        entry.last_touch = self._record.clock
        entry.maximizes = any(group.get("maximize") for group in optimizer.param_groups)
        decays = (group.get("weight_decay") for group in optimizer.param_groups)
        entry.weight_decay = max((one for one in decays if isinstance(one, float | int)), default=0.0)
        _without_the_oldest_dead(optimizers)
        return entry

    def stepping(self, optimizer: torch.optim.Optimizer, stack: CallStack) -> Optimizer:
        """This run's own entry for an optimizer that is about to take a step."""
        run, key = self._run, id(optimizer)
        own = run.stepped.get(key)
        if own and own.ref() is not optimizer:
            run.stepped[id(own)], own = run.stepped.pop(key), None
        if own:
            self._record.optimizers[key] = own
        entry = self.optimizer_seen(optimizer, stack)
        if own is None:
            entry = run.stepped[key] = self._record.optimizers[key] = entry.before_any_step() if entry.run else entry
            if run.step_count - max(one.steps_before for one in run.stepped.values()) >= _A_STAGE:
                run.glimpsed.due = run.pass_count  # its task may be another
            entry.run, entry.steps_before = run.number, run.step_count
            entry.follows_a_load = run.glimpsed.loaded_at == run.step_count
            for seen in entry.tensors:
                seen.run = seen.run or run.number
                run.follow(seen)
            if gone := _without_the_oldest_dead(run.stepped):
                starved = (seen for seen in gone.tensors if seen.value and seen.value.requires_grad)
                run.missed_a_model |= any(not (run.of(seen).ever_good or seen in entry.tensors) for seen in starved)
        return entry

    def given_tensors(self, optimizer: torch.optim.Optimizer, stack: CallStack) -> None:
        entry = self.optimizer_seen(optimizer, stack)
        entry.made, entry.made_at = entry.made or stack, self._record.clock
        rate = optimizer.param_groups[-1].get("lr")
        entry.given_rate = max(entry.given_rate, rate if isinstance(rate, float | int) else 0.0)

    def scheduled(self, scheduler: object, optimizer: torch.optim.Optimizer, stack: CallStack) -> None:
        """A scheduler that was made before the trace has no line, and is not known."""
        known = self._record.optimizers.get(id(optimizer))
        entry = known if known and known.ref() is optimizer else self.optimizer_seen(optimizer, stack)
        entry.schedule = Schedule(weakref.ref(scheduler), type(scheduler).__name__, stack)

    def zeroed(self, optimizer: torch.optim.Optimizer, stack: CallStack) -> None:
        entry = self.optimizer_seen(optimizer, stack)
        entry.zeroed = stack
        for seen in entry.tensors:
            self.cleared[seen] = stack
            seen.grad_emptied = True

    def before_step(self, optimizer: torch.optim.Optimizer, stack: CallStack, has_closure: bool) -> None:
        self._record.readings.run_callbacks()
        touched = known.last_touch if (known := self._record.optimizers.get(id(optimizer))) else 0
        entry, held = self.stepping(optimizer, stack), _held_by(optimizer)
        dropped = None if has_closure else self._loss_without_backward(entry, held, touched)
        entry.unfed_steps, entry.unfed_loss = (entry.unfed_steps + 1 if dropped else 0), dropped
        starved = None if has_closure else self._cleared_before_step(held, entry.tensors)
        entry.starved_by = starved if entry.starved_by or not entry.stepped else None
        entry.stepped, entry.step_began, entry.takes_a_closure = stack, self._record.clock, has_closure
        pairs = zip(held, entry.tensors, strict=True)
        new = {
            seen: one.grad
            for one, seen in pairs
            if self._run.of(seen).pending is not State.GOOD and self._has_new_grad(one, seen)
        }
        for seen, state in zip(new, states_of(new.values(), self._record.readings), strict=True):
            self._arrived(seen, state)

    def after_step(self, optimizer: torch.optim.Optimizer, has_closure: bool) -> None:
        self._record.readings.run_callbacks()
        run, last = self._run, self._run.last_pass
        entry = run.stepped.get(id(optimizer))
        if entry is None:
            return
        if has_closure and (last is None or last.index < entry.step_began):
            entry.dropped_loss = self._last_result(entry.step_began) or entry.dropped_loss
        for seen in entry.tensors:
            weight = self._run.follow(seen)
            # A wrapper and the optimizer inside it take one step between them.
            is_new = weight.events_at_step < run.gradient_events or weight.pending is not State.NONE
            if is_new and seen.value and (seen.value.requires_grad or weight.pending is State.GOOD):
                weight.by_step.add(weight.pending)
                weight.before_step = last.stack.line if last else None
            weight.pending, seen.grad_emptied = State.NONE, False
            weight.events_at_step, weight.clock_at_step = run.gradient_events, self._record.clock
        if last is None and run.gradient_events:  # gradients are made without backward()
            run.end_step()

    def count_light_steps(self, seen: SeenTensor, state: State, steps: int) -> None:
        tensor = seen.ref()
        self._run.follow(seen).ever_good |= state is State.GOOD
        if state is not State.NONE or (tensor is not None and tensor.requires_grad):
            self._run.follow(seen).by_step.add(state, steps)

    def lose_track(self) -> None:
        """Steps ran unrecorded, so whatever a `.grad` holds at the next one counts as new."""
        self.cleared.clear()
        self._record.lost_track_at = self._record.clock
        for entry in self._run.stepped.values():
            entry.last_touch = self._record.clock
        for entry in self._record.optimizers.values():
            for seen in entry.tensors:
                seen.grad_emptied = True
        for weight in self._run.weights.values():
            weight.pending = State.NONE

    def _loss_without_backward(self, entry: Optimizer, held: list[Tensor], touched: int) -> Op | None:
        """A loss that was computed for this step, which finds no gradient. `touched` is its last clearing or step."""
        last = self._run.last_pass
        if (last and last.index >= touched) or not self._have_no_gradient(held):
            return None
        used = max((seen.last_use.index for seen in entry.tensors if seen.last_use), default=0)
        was_reached = last and used <= last.index and not last.leaves.keys().isdisjoint(entry.tensors)
        loss = self._last_result(max(entry.step_began, last.index if last else 0))
        return loss if loss and not loss.outputs[0].shape and used > entry.step_began and not was_reached else None

    def _have_no_gradient(self, held: list[Tensor]) -> bool:
        grads = (tensor.grad for tensor in held if self._tensors.keeps_grad(tensor))
        return all(state in (State.NONE, State.ZERO) for state in states_of(grads, self._record.readings))

    def _last_result(self, since: int) -> Op | None:
        """The last op that extended a graph. The user's own comes before a library's, which may only log it."""
        recent = (op for op in self._record.step.ops if op.index > since and op.stack.user)
        results = [op for op in recent if op.name not in catalog.COPYING and any(not v.leaf for v in op.outputs)]
        return max(
            results, key=lambda op: (op.stack.library is None and not op.outputs[0].shape, op.index), default=None
        )

    def _assigned(self, seen: SeenTensor, stack: CallStack, state: State) -> None:
        self._run.follow(seen).assigned = (stack, state)
        if state is State.ZERO:
            self.cleared[seen] = stack
        self._arrived(seen, state)

    def _arrived(self, seen: SeenTensor, state: State) -> None:
        self._run.follow(seen).ever_good |= state is State.GOOD
        weight = self._run.follow(seen)
        if weight.pending is not State.GOOD:
            weight.pending = state

    def _has_new_grad(self, tensor: Tensor, seen: SeenTensor) -> bool:
        """Whether `.grad` was filled since the last step by something other than a watched pass."""
        if not self._tensors.keeps_grad(tensor) or tensor.grad is None:
            return False
        grad = self._tensors.known(tensor.grad)
        write = grad.value.op if grad and grad.value else None
        overwritten = (
            write and write.name in (*catalog.OVERWRITES, ".data=") and write.index > self._run.of(seen).clock_at_step
        )
        return seen.grad_emptied or bool(overwritten)

    def _cleared_before_step(self, held: list[Tensor], tensors: list[SeenTensor]) -> CallStack | None:
        cleared = (self.cleared[s] for s in tensors if s in self.cleared and self._run.follow(s).pending is State.GOOD)
        stack = next(cleared, None)
        return stack if stack and self._have_no_gradient(held) else None


def _held_by(optimizer: torch.optim.Optimizer) -> list[Tensor]:
    return [tensor for group in optimizer.param_groups for tensor in group["params"]]


def _without_the_oldest_dead(optimizers: dict[int, Optimizer]) -> Optimizer | None:
    """A loop may make a new optimizer for every step."""
    dead = [key for key, one in optimizers.items() if one.ref() is None] if len(optimizers) > _MAX_DEAD else []
    return optimizers.pop(dead[0]) if len(dead) > _MAX_DEAD else None
