"""What `diagnose()` returns."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradviz.data.finding import DIVERGENCE, LEARNS, OF_LEARNING, Check, Finding, Remark, Verdict
from gradviz.data.flow import Flow
from gradviz.data.run import RunNumbers
from gradviz.diagnosis.history import History
from gradviz.diagnosis.live import in_notebook, is_drawn_live
from gradviz.views import page, text
from gradviz.views.history_files import history_html

if TYPE_CHECKING:
    from gradviz.views.graph import Graph


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The findings of one question, root cause first. It holds no tensors."""

    _verdict: Verdict
    _flow: Flow = field(compare=False)
    _numbers: RunNumbers = field(default=RunNumbers((), 0, {}, {}, {}), compare=False)

    @property
    def ok(self) -> bool:
        """Whether there are no findings."""
        return not self.findings

    @property
    def findings(self) -> list[Finding]:
        return list(self._verdict.findings)

    @property
    def notes(self) -> list[Remark]:
        """Cuts that starve no tensor, what looks intended, and the limits of this answer."""
        return list(self._verdict.notes)

    @property
    def checks(self) -> list[Check]:
        """What was checked, and with what result."""
        return list(self._verdict.checks)

    @property
    def verdict(self) -> Verdict:
        return self._verdict

    def saying(self, verdict: Verdict, *, graph: bool = True) -> "Diagnosis":
        """This diagnosis in other words, with or without its graph."""
        return dataclasses.replace(self, _verdict=verdict, _flow=self._flow if graph else Flow(()))

    def outdated(self, headline: str, notes: Sequence[Remark]) -> "Diagnosis":
        """An amber verdict in place of this one, whose checks no longer hold."""
        checks = tuple(
            Check(check.name, "doubtful", f"{headline}.") for check in self.checks if check.status != "skipped"
        )
        return self.saying(Verdict(headline, (), tuple(notes), True, checks), graph=False)

    def in_words_only(self) -> "Diagnosis":
        return Diagnosis(self._verdict, Flow(()))

    def graph(self, module: str | None = None) -> "Graph":
        """The graph by module, or the ops of one module."""
        from gradviz.views.graph import Graph

        return Graph(self._flow, module)

    def history(self) -> History:
        """The numbers of each training step, with the findings marked."""
        return History(self._numbers)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML page that works offline."""

        def html() -> str:
            below = history_html(self._numbers) if self._trained else ""
            return page.standalone(self._verdict, graph=self.graph(), below=below)

        return page.write(path, {".html": html})

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        findings = [
            {**dataclasses.asdict(finding), "file": finding.file, "line": finding.line, "message": finding.message}
            for finding in self.findings
        ]
        notes = [dataclasses.asdict(note) for note in self.notes]
        verdict = {"ok": self.ok, "partial": self._verdict.partial, "headline": self._verdict.headline}
        return {**verdict, "findings": findings, "notes": notes, "checks": [*map(dataclasses.asdict, self.checks)]}

    def __repr__(self) -> str:
        return text.verdict_text(self._verdict)

    def _repr_html_(self) -> str:
        from gradviz.views.kept import AllOpen, with_download

        fragment = page.fragment(self._verdict, graph=AllOpen(self.graph()) if self._graph_tells else None)
        return with_download(fragment, self._numbers if self._trained else None)

    @property
    def _graph_tells(self) -> bool:
        """A fault in what a run learns shows in its history, which a sound graph would only push out of view."""
        if self._trained:
            kinds = {one.kind for one in self.findings}
            is_elsewhere = self._verdict.alarming or (bool(kinds) and kinds.issubset(OF_LEARNING))
        else:  # a loop with no steps has no history, and its graph is a chain of all its updates
            is_elsewhere = self._verdict.faulty_checks in ({DIVERGENCE}, {LEARNS})
        return bool(self._flow.steps) and (not is_elsewhere or any(one.mark for one in self._flow.steps))

    @property
    def _trained(self) -> bool:
        return len(self._numbers.steps) > 1

    @property
    def _ipython_display_(self) -> Callable[[], None] | None:
        """A Plotly figure needs an output of its own. With no history to draw, IPython asks for the HTML."""
        return self._display_with_history if self._trained and in_notebook() else None

    def _display_with_history(self) -> None:
        from IPython.display import display

        display({"text/html": self._repr_html_(), "text/plain": repr(self)}, raw=True)
        if not is_drawn_live(self._numbers):
            display(self.history()._repr_mimebundle_(), raw=True)
