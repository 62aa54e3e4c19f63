"""One diagnosis for several runs. A sound run does not make up for another."""

import dataclasses
from collections.abc import Sequence

from gradviz.data.finding import Finding, Remark
from gradviz.diagnosis.report import checklist
from gradviz.diagnosis.result import Diagnosis


def merged(diagnoses: Sequence[Diagnosis], *, numbered: bool = True) -> Diagnosis:
    """All findings. The pictures are those of the first run with a fault, else with a doubt, else of the last."""
    if len(diagnoses) == 1:
        return diagnoses[0]
    total = len(diagnoses)
    red = [at for at, one in enumerate(diagnoses) if not one.ok]
    amber = [at for at, one in enumerate(diagnoses) if one.verdict.partial]
    at = (*red, *amber, total - 1)[0]
    found: dict[object, tuple[Finding, list[int]]] = {}
    for number in red:
        for finding in diagnoses[number].findings:
            found.setdefault((finding.kind, finding.location), (finding, []))[1].append(number + 1)
    findings = tuple(
        dataclasses.replace(finding, remarks=(*finding.remarks, Remark(f"This is in {_listed(numbers)} of {total:,}.")))
        for finding, numbers in found.values()
    )
    findings = findings if numbered else tuple(finding for finding, _ in found.values())
    verdict = diagnoses[at].verdict
    if red:
        which = f"The notes and pictures are of run {at + 1:,}."
    elif amber:
        which = f"This is run {at + 1:,} of {total:,}. No fault was found in any of them."
    else:
        which = f"This is the last of {total:,} runs. Each was checked, and no fault was found."
    # What could not be told of a broken run does not hold just because it does of the others.
    untold = {check.name for number in red for check in diagnoses[number].checks if check.status == "skipped"}
    rows = (check for one in diagnoses for check in one.checks)
    checks = checklist.merged(check for check in rows if check.status != "passed" or check.name not in untold)
    notes = (Remark(which), *verdict.notes) if numbered else verdict.notes
    return diagnoses[at].saying(dataclasses.replace(verdict, findings=findings, notes=notes, checks=checks))


def _listed(numbers: list[int]) -> str:
    first, *others = dict.fromkeys(numbers)
    if len(others) > 3:
        return f"run {first:,} and {len(others):,} more"
    return f"runs {', '.join(map(str, [first, *others[:-1]]))} and {others[-1]}" if others else f"run {first:,}"
