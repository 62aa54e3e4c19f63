"""Wrap what a training step is made of: backward, optimizers, schedulers and the GradScaler."""

import functools
import sys
import threading
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from gradviz.tracing import internals, step_events
from gradviz.tracing.patches import routine
from gradviz.tracing.patches.compiling import wrap_compiler
from gradviz.tracing.patches.wrapping import (
    listeners,
    open_traces,
    replace,
    tell,
    undo,
)
from gradviz.tracing.recorder import CAPTURE


def install() -> None:
    replace(torch.optim.Optimizer, "add_param_group", _given_tensors)
    replace(torch.optim.Optimizer, "zero_grad", _zeroing)
    replace(torch.optim.lr_scheduler.LRScheduler, "__init__", _scheduling)
    replace(torch.amp.GradScaler, "step", _scaled_step)
    for table, hook in zip(internals.optimizer_hook_tables(), (_before_step, _after_step), strict=True):
        undo.append(functools.partial(table.pop, hook, None))
        table[hook] = hook


def _given_tensors(original: Any) -> Any:
    def add_param_group(optimizer: torch.optim.Optimizer, *args: Any, **kwargs: Any) -> Any:
        result, frame = original(optimizer, *args, **kwargs), sys._getframe(1)
        tell(lambda _: wrap_compiler())
        tell(lambda recorder: recorder.runs.current.steps.given_tensors(optimizer, recorder.stacks.at(frame)))
        tell(lambda recorder: recorder.modules.name_parameters(optimizer.param_groups[-1]["params"], frame))
        return result

    return add_param_group


def _zeroing(original: Any) -> Any:
    def zero_grad(optimizer: torch.optim.Optimizer, *args: Any, **kwargs: Any) -> Any:
        result = original(optimizer, *args, **kwargs)
        for recorder in list(open_traces):
            if not recorder.runs.current.run.resting and recorder in listeners():
                frame = sys._getframe(1)
                recorder.record.guarded(
                    lambda r=recorder, f=frame: r.runs.current.steps.zeroed(optimizer, r.stacks.at(f))
                )
        return result

    return zero_grad


def _scheduling(original: Any) -> Any:
    def construct(scheduler: Any, *args: Any, **kwargs: Any) -> None:
        original(scheduler, *args, **kwargs)
        frame = sys._getframe(1)
        tell(
            lambda recorder: recorder.runs.current.steps.scheduled(
                scheduler, scheduler.optimizer, recorder.stacks.at(frame)
            )
        )

    return construct


def _scaled_step(original: Any) -> Any:
    def step(scaler: Any, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        before = {recorder: recorder.steps_heard for recorder in listeners()}
        result = original(scaler, *args, **kwargs)
        for recorder, heard in before.items():
            recorder.run.skipped_steps += recorder.steps_heard == heard
        return result

    return step


def watched_backward(original: Any) -> Any:
    """A resting recorder sees no call but this one. A mode calls it a second time, from inside the first."""

    def backward(loss: torch.Tensor, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if not is_dynamo_compiling() and (usual := routine.current):
            if not (args or kwargs) and usual.counts_pass(loss, sys._getframe(1)):
                recorder = usual.recorder
                try:
                    recorder.in_backward = True
                    result = original(loss)
                finally:
                    recorder.in_backward = False
                recorder.backward_ended()
                return result
            routine.current = None
        for recorder in () if is_dynamo_compiling() else list(open_traces):
            if recorder.is_capturing():
                recorder.record.stepped_aside.add(CAPTURE)
        watching = [one for one in listeners() if one.sampler and not one.in_backward]
        try:
            for recorder in watching:
                recorder.in_backward = True
                recorder.record.guarded(step_events.before_watched_pass, recorder, loss, sys._getframe(1))
            result = original(loss, *args, **kwargs)
        finally:
            for recorder in watching:
                recorder.in_backward = False
        for recorder in watching:
            was_resting = recorder.switch.resting
            recorder.record.guarded(step_events.after_watched_pass, recorder, loss, sys._getframe(1), was_resting)
            if was_resting:
                recorder.backward_ended()
        return result

    return backward


def _before_step(optimizer: torch.optim.Optimizer, args: Any, kwargs: Any) -> None:
    if is_dynamo_compiling():
        return
    if usual := routine.current:
        if len(args) == 1 and not kwargs and usual.counts_step(optimizer):
            return
        routine.current = None
    has_closure, recorders = _has_closure(args, kwargs), listeners(optimizer)
    for recorder, thread in () if recorders else list(open_traces.items()):
        recorder.record.may_train_elsewhere |= thread != threading.get_ident()
    for recorder in recorders:
        guarded, sampler = recorder.record.guarded, recorder.sampler
        recorder.steps_heard += 1
        if has_closure or not (sampler and guarded(sampler.count_in_passing, optimizer)):
            guarded(step_events.before, recorder, optimizer, sys._getframe(1), has_closure)
        elif sampler.routine_losses and recorder.pass_place and recorder.glimpses.is_idle and len(open_traces) == 1:
            routine.current = routine.Routine(recorder, sampler, optimizer, sampler.routine_losses)


def _after_step(optimizer: torch.optim.Optimizer, args: Any, kwargs: Any) -> None:
    for recorder in () if not is_dynamo_compiling() and routine.current else list(open_traces):
        if not (recorder.sampler and recorder.sampler.in_passing) and recorder in listeners(optimizer):
            recorder.record.guarded(step_events.after, recorder, optimizer, _has_closure(args, kwargs))
        if recorder.glimpses.is_paused and not internals.in_backward() and recorder in listeners():
            recorder.glimpses.step_ended()


def _has_closure(args: Any, kwargs: Any) -> bool:
    """The first argument is the optimizer itself."""
    return (len(args) > 1 or bool(kwargs)) and any(map(callable, (*args[1:], *kwargs.values())))
