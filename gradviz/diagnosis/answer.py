"""From evidence to a diagnosis: run every rule, weigh its causes against the program's intent, and report."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence

import numpy

from gradviz.data.finding import Finding, Verdict
from gradviz.diagnosis.cause import Cause
from gradviz.diagnosis.graph.evidence import Evidence
from gradviz.diagnosis.graph.question import Question
from gradviz.diagnosis.graph.training import Training
from gradviz.diagnosis.report.checklist import checklist
from gradviz.diagnosis.report.coverage import coverage_of
from gradviz.diagnosis.report.earlier_cells import followed_back
from gradviz.diagnosis.report.excuses import in_view_of_intent
from gradviz.diagnosis.report.ignoring import faulty_comments, unless_ignored
from gradviz.diagnosis.report.numbers import numbers_of_run
from gradviz.diagnosis.report.picture import Picture
from gradviz.diagnosis.report.precedence import root_causes
from gradviz.diagnosis.report.verdict import finding_of, grouped, nothing_checked, verdict_of
from gradviz.diagnosis.result import Diagnosis
from gradviz.diagnosis.rules.registry import all_rules

_MAX_LABELLED = 4


@numpy.errstate(all="ignore")  # a broken run is full of infinities, and the user may have made NumPy raise on those
def answer(evidence: Evidence, ignored: Collection[str] = ()) -> Diagnosis:
    training, names = Training(evidence), evidence.names
    skipped = {rule: rule.skipped_because(training) for rule in all_rules()}
    found = (cause for rule, reason in skipped.items() if not reason for cause in rule.causes(training))
    found = (cause for cause in found if not evidence.asks_everything or cause.subject or evidence.concerns(cause.wrt))
    causes = [unless_ignored(in_view_of_intent(followed_back(one, evidence), evidence), ignored) for one in found]
    coverage = coverage_of(evidence, training.questions)
    if "untraced" in ignored and not (causes or coverage.reached):
        causes = [nothing_checked(names).only("ignored")]
    roots = root_causes(causes)
    faults = [cause for cause in roots if cause.level == "fault"]
    picture = _picture(evidence, training.questions, faults)
    verdict = verdict_of(roots, coverage, names, picture.notes)
    checks = checklist(training, skipped, verdict.checks, causes, ignored, any_reached=bool(coverage.reached))
    verdict = dataclasses.replace(
        verdict, notes=(*faulty_comments(evidence.run, causes), *verdict.notes), checks=checks
    )
    return Diagnosis(
        verdict, picture.flow(), numbers_of_run(names, _found(evidence, faults, verdict), training.outcomes)
    )


def _found(evidence: Evidence, faults: list[Cause], verdict: Verdict) -> Iterator[tuple[Finding, list[Cause]]]:
    """The findings with their causes. It is lazy, since only a run that trained has a use for them."""
    for causes in grouped(faults):
        if (finding := finding_of(causes, evidence.names)) in verdict.findings:
            yield finding, causes


def _picture(evidence: Evidence, asked: Sequence[Question], faults: Sequence[Cause]) -> Picture:
    """The pass of the first fault, or else the last one."""
    latest = evidence.judged[-1:] or evidence.graphs[-1:]
    faults = [_with_its_pass(cause, evidence) for cause in faults]
    graph = next((cause.graph for cause in faults if cause.graph), latest[0] if latest else None)
    plain = list(dict.fromkeys(question.value for question in asked if not question.value.tensor.parameter))
    shown = [*(plain if len(plain) <= _MAX_LABELLED else ()), *(cause.wrt for cause in faults if cause.wrt)]
    labels = {value: evidence.names.of(value) for value in shown if not value.tensor.parameter}
    labels |= dict.fromkeys(graph.backward.outputs if graph else (), "output")
    return Picture(evidence.names, graph, faults, list(labels.items()), evidence.graphs)


def _with_its_pass(cause: Cause, evidence: Evidence) -> Cause:
    """Drawn beside another pass, an op and all before it would seem to get no gradient."""
    if cause.graph or cause.wrt or cause.op is None:
        return cause
    own = (graph for graph in evidence.judged if any(map(graph.routes.uncut, cause.op.outputs)))
    return dataclasses.replace(cause, graph=next(own, None))
