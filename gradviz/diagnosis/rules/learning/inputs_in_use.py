"""Check that the inputs in use are like those in training.

A test on other data may be meant. So beside a use on the usual data, a shift is a fault only if it is far, or if the
answers are measurably useless. Else it is a doubt.
"""

from collections.abc import Iterator

from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, amber, on_purpose
from gradviz.diagnosis.graph.batches import right_in_training, uses_of
from gradviz.diagnosis.graph.shifts import gives_one_answer, is_useless_in, right_answers, shifts_of
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import rule
from gradviz.diagnosis.rules.learning.inputs import some_inputs


@rule("inputs", "", rank=164, kinds=["bad-inputs"], needs=[some_inputs])
def inputs_in_use_are_alike(training: Training) -> Iterator[Cause]:
    shifts = list(shifts_of(training))
    any_sound = any(shift.is_alike or (right_answers(shift.use) or 0) >= limits.NEARLY_ALL for shift in shifts)
    for shift in (one for one in shifts if one.use in uses_of(training.run)):
        right, is_useless = right_answers(shift.use), is_useless_in(shift.use, training)
        # Where the prediction is of numbers, a large error on other data may be the point, as in finding outliers.
        if not (shift.is_shifted or shift.is_resized or (is_useless and right is not None and shift.is_rearranged)):
            continue
        is_wide = shift.given[0].rows.shape[1] >= limits.MANY_FEATURES
        is_as_good = right is not None and right >= right_in_training(training.run) - limits.AS_GOOD
        if (is_as_good and not shift.is_far) or not (is_useless or (is_wide and shift.is_shifted)):
            continue
        fix = "prepare them with the same code as in training: the same scaling, normalisation, size and crop."
        cause = on_purpose(
            Cause("bad-inputs", shift.use.stack, "they are prepared in another way", shift.described(), fix)
        )
        is_far = shift.is_far and not _reconstructs(training)
        is_clear = not any_sound or is_far or gives_one_answer(shift.use, training) or (is_useless and shift.is_resized)
        if is_clear and not (shift.begins_alike or training.run.of(shift.use.first_weight).serves_a_later_run):
            yield differing(cause, training)
        else:
            text = f"{cause.why} Unless that is the test, {cause.fix}"
            yield amber("bad-inputs", shift.use.stack, "learns, but is used on other inputs than it was taught", text)


def _reconstructs(training: Training) -> bool:
    """Such a model finds outliers by its error on them, however far off they are."""
    batch = training.run.glimpsed.batches[-1]
    return any(one.shape == given.shape for one in batch.comparisons for given in batch.inputs)


def differing(cause: Cause, training: Training) -> Cause:
    symptom, step = "differ from those in training", training.run.step_count
    return cause.replacing(subject="the inputs in use", symptom=symptom, likely=True, step=step)
