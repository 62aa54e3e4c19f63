"""Check that token ids tell words apart, and that those in use mean what they meant in training."""

from collections.abc import Iterator

import numpy

from gradviz.data.finding import LEARNS
from gradviz.diagnosis import limits
from gradviz.diagnosis.cause import Cause, amber, on_purpose
from gradviz.diagnosis.graph.batches import Array, commonest, uses_of
from gradviz.diagnosis.graph.shifts import Shift, is_useless_in, right_answers, shifts_of
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.rule import rule
from gradviz.diagnosis.rules.learning.inputs import some_inputs
from gradviz.diagnosis.rules.learning.inputs_in_use import differing
from gradviz.diagnosis.rules.learning.learns import a_judged_loss, explanation, failures
from gradviz.probes.supervision import on_host
from gradviz.tracing.record.glimpses import Input


@rule("inputs", "", rank=155, kinds=["bad-inputs"], needs=[some_inputs])
def vocabulary_is_the_same(training: Training) -> Iterator[Cause]:
    for shift in shifts_of(training, floats=False):
        # A first token alone begins a generation, and a source and its translation may share their embedding.
        is_one_text = shift.given[0].rows.shape[1] > 2 and len(shift.trained) <= len(training.run.glimpsed.batches)
        if not is_one_text or shift.use not in uses_of(training.run):
            continue
        fix = "use the tokenizer and the vocabulary of training, with the same casing and the same padding."
        if is_useless_in(shift.use, training) and (why := _other_counts(shift) or _numbered_afresh(shift.numbers)):
            cause = Cause("bad-inputs", shift.use.stack, "they are tokenised in another way", why, fix, yields=True)
            yield differing(on_purpose(cause), training)
        elif (right_answers(shift.use) or 0) < limits.NEARLY_ALL and (why := _untaught(shift)):
            symptom, text = (
                "learns, but is used on a token that it was never taught",
                f"{why} Unless that is meant, {fix}",
            )
            yield amber("bad-inputs", shift.use.stack, symptom, text, yields=True)


@rule(LEARNS, "", rank=171, kinds=["bad-inputs"], needs=[a_judged_loss])
def words_are_known(training: Training) -> Iterator[Cause]:
    for outcome in failures(training):
        texts = [one for batch in outcome.batches for one in batch.inputs[:1] if not one.rows.is_floating_point()]
        words = _inner_tokens(texts)
        if len(words) < 4 * limits.MANY_EXAMPLES or not _has_a_vocabulary(texts[0]):
            continue
        token, share = commonest(words)
        if share >= limits.NEARLY_ALL:
            why = (
                f"Padding aside, {share:.0%} of them have the id {token}, as when a tokenizer knows none of the words."
            )
            fix = "decode one batch and read it. Check the vocabulary's file, its language and its casing."
            yield explanation(
                outcome, Cause("bad-inputs", texts[0].stack, "nearly all its tokens are the same", why, fix)
            )


@rule("inputs", "", rank=154, kinds=["bad-inputs"], needs=[some_inputs])
def texts_begin_alike(training: Training) -> Iterator[Cause]:
    """Of a generation, only the first call is given the text from its start."""
    batches = training.run.glimpsed.batches
    taught = [on_host(one.rows) for batch in batches for one in batch.inputs if not one.rows.is_floating_point()]
    firsts = [first for rows in taught if rows.shape[1] > 2 for first in rows[:, 0].tolist()]
    if len(taught) != len(batches) or len(firsts) < limits.MANY_EXAMPLES or len(set(firsts)) > 1:
        return
    for use in (one for one in uses_of(training.run) if one.at_pass == training.run.pass_count):
        given = [on_host(ids) for one in use.evaluations[:1] if one.was_read for ids in one.masks[:1]]
        if given and firsts[0] not in given[0] and not any(numpy.isin(given[0][:, 0], rows).any() for rows in taught):
            why = f"Every training text begins with token {firsts[0]}. Here it is {given[0][0, 0]}, which is new."
            fix = "begin with the same start token, or the same prompt, as in training."
            cause = Cause("bad-inputs", use.stack, "they begin with another token", why, fix, yields=True)
            yield differing(on_purpose(cause), training)


def _has_a_vocabulary(given: Input) -> bool:
    return given.weight.value is not None and given.weight.value.shape[0] >= limits.MANY_FEATURES


def _inner_tokens(texts: list[Input]) -> Array:
    """Without each text's first and last token and their repeats, which are its marks and its padding."""
    inner = [numpy.zeros(0, int)]
    for rows in (on_host(one.rows) for one in texts if len(one.shape) == 2):
        starts, ends = ((side == side[:, :1]).cumprod(1) for side in (rows, rows[:, ::-1]))
        inner.append(rows[starts + ends[:, ::-1] == 0])
    return numpy.concatenate(inner)


def _untaught(shift: Shift) -> str:
    words = _inner_tokens(shift.given)
    new = words[~numpy.isin(words, shift.usual)]
    if len(new) < 2 * limits.MANY_EXAMPLES or len(shift.usual) < len(new):
        return ""
    token, share = commonest(new)
    share *= len(new) / len(words)
    why = f"{share:.0%} of the tokens here have the id {token}, which no training batch that was looked at had. "
    return f"{why}It may stand for words that the tokenizer does not know." * (share >= limits.UNSEEN_CLASSES)


def _other_counts(shift: Shift) -> str:
    """Two samples of one corpus differ too, so one half of training's is the yardstick for the other."""
    some, others = numpy.array_split(shift.usual, 2)
    if (size := min(len(others), len(shift.numbers))) < limits.MANY_EXAMPLES:
        return ""
    own, usual = (_unshared(each[:: len(each) // size][:size], some) for each in (shift.numbers, others))
    why = f"Their counts differ from training's in {own:.0%} of the tokens, where {usual:.0%} is normal. The "
    why += f"commonest here is {commonest(shift.numbers)[0]}, and there {commonest(shift.usual)[0]}."
    return why * (own >= usual + limits.OTHER_TOKENS)


def _unshared(ids: Array, others: Array) -> float:
    """The share of tokens that would have to change for the two to have each one equally often."""
    known, places = numpy.unique(numpy.concatenate([ids, others]), return_inverse=True)
    own, theirs = (numpy.bincount(part, minlength=len(known)) / len(part) for part in numpy.split(places, [len(ids)]))
    return float(numpy.abs(own - theirs).sum() / 2)


def _numbered_afresh(ids: Array) -> str:
    """A vocabulary that is made from these very texts gives each new word the next id. Padding may come between."""
    in_order = list(dict.fromkeys(ids.tolist()))
    is_counted_up = len(in_order) >= limits.MANY_EXAMPLES and (numpy.diff(in_order) == 1).mean() > limits.NEARLY_ALL
    return "Each new word has the next id, so the vocabulary was made anew from these texts." * bool(is_counted_up)
