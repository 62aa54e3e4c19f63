"""Put causes into words: one finding per root cause, notes on what was excused, and the headline."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence

from gradviz.data.finding import Check, Finding, Remark, Verdict
from gradviz.diagnosis.cause import Cause, Level
from gradviz.diagnosis.graph.names import Names
from gradviz.diagnosis.report.checklist import ARRIVAL
from gradviz.diagnosis.report.coverage import Coverage, record_notes
from gradviz.diagnosis.rules.gradients.unrecorded import RECORD_EVERY_STEP
from gradviz.diagnosis.wording import and_more, count, library_location_of, location_of, module_name
from gradviz.tracing.record.entries import CallStack, Op
from gradviz.tracing.record.run import Run

_MAX_NOTES = 4
_NOTHING_CHECKED = Cause(
    "untraced",
    CallStack(),
    "no trainable tensor was seen to get a gradient",
    "The traced code ran no backward pass in this thread and process, or what that reached was made elsewhere.",
    "put the forward and the backward pass inside the trace, or name the output and the tensors to diagnose.",
    subject="nothing",
    symptom="was checked",
    check=ARRIVAL,
    likely=True,
)
_NO_CELL_CHECKED = dataclasses.replace(
    _NOTHING_CHECKED,
    why="No cell has run backward() on a trainable tensor since `%gradviz on`.",
    fix="run the cells that compute the loss and call backward, or name a result: `%gradviz loss, wrt=model`.",
)


def grouped(causes: Iterable[Cause]) -> list[list[Cause]]:
    groups: dict[object, list[Cause]] = {}
    for cause in causes:
        groups.setdefault((cause.kind, cause.group or cause.stack.line), []).append(cause)
    return list(groups.values())


def finding_of(group: list[Cause], names: Names) -> Finding:
    # A dropped branch is best shown where it ends.
    cause = max(group, key=lambda c: c.op.index if c.op else 0) if group[0].kind == "unused" else group[0]
    values = {one.wrt.tensor: one.wrt for one in (cause, *group) if one.wrt}
    affected = tuple(dict.fromkeys(map(names.of, values.values())))
    # These two blame a line that has nothing to do with the module of their op.
    by_op = cause.op and cause.kind not in ("untraced", "freed-graph")
    module = cause.stack.module or (cause.op.stack.module if cause.op and by_op else None)
    missed = cause.kind == "untraced" and _ran_unrecorded(cause.op, names.run)
    return Finding(
        kind=cause.kind,
        headline=f"{cause.subject or (affected[0] if affected else 'the output')} {cause.symptom}: {cause.what}",
        why=cause.why,
        fix=RECORD_EVERY_STEP if missed else cause.fix,
        confidence="likely" if all(one.likely for one in group) or names.record.fault else "certain",
        location=location_of(cause.stack),
        library=library_location_of(cause.stack),
        module=module_name(module, names.record) if module else None,
        affected=affected,
        remarks=_merged(cause.remarks),
        picture=cause.picture,
    )


def verdict_of(causes: Sequence[Cause], coverage: Coverage, names: Names, notes: Sequence[Remark]) -> Verdict:
    """Its `checks` are only the findings and doubts, each under its row's name."""
    real = [cause for cause in causes if cause.level == "fault" and not cause.fallback]
    fallbacks = [cause for cause in causes if cause.level == "fault" and cause.fallback]
    faults = real or fallbacks[:1]
    # A tensor that has a finding needs no excuse.
    blamed = {cause.wrt.tensor for cause in faults if cause.wrt}
    excused = [cause for cause in causes if cause.level != "fault" and not (cause.wrt and cause.wrt.tensor in blamed)]
    doubts = [*_remarks(excused, "doubt", names), *((ARRIVAL, doubt) for doubt in coverage.doubts)]
    if not (faults or coverage.reached or doubts):
        if any(cause.level == "ignored" for cause in causes):
            doubts = [(ARRIVAL, Remark("No tensor got a good gradient, for a reason that is ignored."))]
        else:  # what would be normal beside a model that learns is not alone
            faults = [cause for cause in excused if cause.level == "note" and cause.wrt] or [nothing_checked(names)]
            excused = []
    groups = sorted(grouped(faults), key=lambda group: (_is_vague(group), _is_a_librarys_choice(group)))
    findings = tuple(finding_of(group, names) for group in groups)
    intended = [remark for _, remark in _remarks(excused, "note", names)]
    asides = [remark for _, remark in (*doubts, *_remarks(excused, "aside", names))]
    shown = {note.location for note in intended} | {finding.location for finding in findings}
    shown |= {location_of(cause.stack) for cause in causes if cause.level == "ignored"}
    all_notes = (
        *(() if findings else asides),
        *(_as_note(cause) for cause in fallbacks[:1] if real),
        *coverage.notes,
        *intended[:_MAX_NOTES],
        *[note for note in notes if note.location not in shown][:_MAX_NOTES],
        *record_notes(names.record),
    )
    partial = not findings and bool(doubts)
    doubted = {cause.wrt.tensor for cause in excused if cause.level == "doubt" and cause.wrt}
    headline = findings[0].headline if findings else _all_clear(coverage, len(doubted), partial, names)
    telling = next((one.headline for one in excused if partial and one.level == "doubt" and one.headline), "")
    checks = (
        *(Check(group[0].check, "failed", _summary(one)) for group, one in zip(groups, findings, strict=True)),
        *(Check(cause.check, "failed", _as_note(cause).text) for cause in fallbacks[:1] if real),
        *(Check(name, "doubtful", doubt.text) for name, doubt in doubts),
    )
    return Verdict(telling or headline, findings, tuple(dict.fromkeys(all_notes)), partial, checks, bool(telling))


def nothing_checked(names: Names) -> Cause:
    return _NO_CELL_CHECKED if names.record.of_cells else _NOTHING_CHECKED


def _summary(finding: Finding) -> str:
    return f"{finding.headline}{f' ({finding.location})' if finding.location else ''}."


def _ran_unrecorded(op: Op | None, run: Run) -> bool:
    """A notebook's recorder is awake again by the end of each cell."""
    turned_up = op is not None and op.origin == "unknown"
    return run.resting or (run.record.of_cells and run.light_steps > 0 and turned_up)


def _is_vague(group: list[Cause]) -> bool:
    return group[0].kind == "untraced" and not group[0].subject


def _is_a_librarys_choice(group: list[Cause]) -> bool:
    """As an adapter freezes the model under it, which matters only once the adapter is frozen too."""
    return group[0].kind == "frozen" and group[0].stack.library is not None


def _merged(remarks: Iterable[Remark]) -> tuple[Remark, ...]:
    """Each line is shown once."""
    runs = itertools.groupby(dict.fromkeys(remarks), lambda remark: remark.location)
    return tuple(Remark(" ".join(remark.text for remark in run), location) for location, run in runs)


def _all_clear(coverage: Coverage, doubted: int, partial: bool, names: Names) -> str:
    reached, unchecked = coverage.reached, coverage.unchecked + doubted
    if not reached:
        return "No gradient could be checked"
    what = names.of(reached[0]) if len(reached) == 1 else count(len(reached), "tensor")
    if unchecked:
        return f"The gradient reaches {what}, but {unchecked:,} more could not be checked"
    if partial:
        return f"The gradient reaches {what}, but not everything could be checked"
    ending = "" if len(reached) == 1 or not coverage.of_everything else ", and no fault was found in the traced code"
    return f"The gradient reaches {what} in {coverage.duration}{ending}"


def _as_note(cause: Cause) -> Remark:
    return Remark(f"Also, {cause.subject} {cause.symptom}.", location_of(cause.stack))


def _remarks(causes: Sequence[Cause], level: Level, names: Names) -> list[tuple[str, Remark]]:
    """One for each sentence of this level, with its row of the checklist. Notes are also kept apart by their line."""
    groups: dict[object, list[Cause]] = {}
    for cause in (cause for cause in causes if cause.level == level):
        groups.setdefault((cause.text, level == "note" and (cause.group or cause.stack.line)), []).append(cause)
    remarks = []
    for group in groups.values():
        finding, cause = finding_of(group, names), group[0]
        name = f"{finding.affected[0]}{and_more(len(finding.affected))} " if finding.affected else ""
        remarks.append((cause.check, Remark(name + cause.text, finding.location)))
    return remarks
