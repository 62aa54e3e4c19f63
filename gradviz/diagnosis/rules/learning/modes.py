"""Check that the model is not used with dropout or batch norm in training mode.

Sound code does that too: a teacher in each step, Monte-Carlo dropout, a GAN's samples, a pass to renew statistics.
"""

from collections.abc import Iterator

import torch

from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, on_purpose
from gradviz.diagnosis.graph.batches import uses_of
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import a_loss, needs_steps, rule
from gradviz.tracing.record.glimpses import Use

EVALUATION = "evaluation"
_HARM = {
    "dropout": "Dropout zeroes units at random, so the same input gets another output each time, and a worse one.",
    "batch norm": "Batch norm uses this batch's statistics, so an output depends on the other examples, and it learns "
    "its running statistics from this data.",
}


def an_evaluation(training: Training) -> str | None:
    reason = a_loss(training) or needs_steps(limits.A_LOOP)(training)
    if reason or any(use.evaluations for use in uses_of(training.run)):
        return reason
    is_compiled = "torch.compile" in training.evidence.record.stepped_aside
    return (
        "Calls of the model cannot be seen beside compiled code."
        if is_compiled
        else "The model was not seen in use outside training."
    )


def _claim(training: Training) -> str:
    calls = (one for use in uses_of(training.run) for one in use.evaluations)
    if any(one.training_ops.keys() & _HARM.keys() for one in calls):
        return "Dropout or batch norm is in training mode in some calls, in a way that looks intended."
    return "Dropout and batch norm are in eval mode."


@rule(EVALUATION, _claim, rank=166, kinds=["wrong-mode"], needs=[an_evaluation])
def is_used_in_eval_mode(training: Training) -> Iterator[Cause]:
    run = training.run
    has_targets = any(one.baseline for one in training.outcomes)
    for use in uses_of(run):
        ops = {kind: stack for one in use.evaluations for kind, stack in one.training_ops.items() if kind in _HARM}
        is_scored = any(one.comparison for one in use.evaluations)
        is_an_evaluation = use.at_pass == run.pass_count or (is_scored and 4 * use.stretches < run.pass_count)
        is_read = is_scored or any(one.was_read for one in use.evaluations)
        if "batch norm" in ops and not (is_read and (is_scored or has_targets or "dropout" in ops)):
            continue
        if not ops or not is_an_evaluation or _samples_one_input(use) or use.partly_training != use.training:
            continue
        why = " ".join(_HARM[kind] for kind in ops)
        cause = Cause(
            "wrong-mode", use.stack, f"{' and '.join(ops)} {'are' if len(ops) > 1 else 'is'} still on", why, ""
        )
        if use.training and use.reached_from and use.reached_from.line != use.stack.line:
            cause = cause.noting("Training runs that line too. Evaluation gets there from here.", use.reached_from)
            cause = cause.replacing(fix="call `model.eval()` before the second line, and `model.train()` after it.")
        elif use.training:
            cause = cause.replacing(fix="call `model.eval()` before this line, and `model.train()` before training on.")
        elif "dropout" in ops:
            fix = "pass `training=self.training` to F.dropout, or use an nn.Dropout layer."
            cause = cause.replacing(stack=ops["dropout"], fix=fix).noting("The model is called here.", use.stack)
        if cause.fix:
            yield on_purpose(
                cause.replacing(
                    subject="the model",
                    symptom="is used in training mode",
                    likely=True,
                    group=EVALUATION,
                    step=run.step_at(use.at_pass),
                )
            )


def _samples_one_input(use: Use) -> bool:
    first, second = [*(one.input for one in use.evaluations), None, None][:2]
    return (
        use.calls >= limits.REPEATS
        and first is not None
        and second is not None
        and torch.equal(first.rows, second.rows)
    )
