"""A finding: what happened to a gradient, where, why, and what to do."""

import difflib
import re
from dataclasses import dataclass
from typing import Literal, get_args

from gradviz.data.dependence import Dependence

Kind = Literal[
    "detach",
    "rewrap",
    "escape",
    "discrete",
    "first-order",
    "checkpoint",
    "no-grad",
    "frozen",
    "integer-input",
    "side-branch",
    "non-leaf",
    "unused",
    "in-place",
    "freed-graph",
    "hook",
    "zero-gradient",
    "non-finite",
    "no-derivative",
    "wrong-backward",
    "not-optimized",
    "no-step",
    "stale-gradient",
    "no-update",
    "misplaced-clip",
    "dead-term",
    "wrong-loss",
    "vanishing",
    "exploding",
    "leak",
    "bad-labels",
    "bad-inputs",
    "bad-model",
    "bad-rate",
    "wrong-mode",
    "wrong-weights",
    "wrong-metric",
    "untraced",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
#: The faults that a run can have while its gradients and its steps are sound.
OF_LEARNING: tuple[Kind, ...] = (
    *(kind for kind in KINDS if kind.startswith("bad-")),
    *("wrong-mode", "wrong-weights", "wrong-metric", "leak", "non-finite"),
)
#: The rows of the checklist for a loss that leaves its range, and for one that gets nowhere.
DIVERGENCE, LEARNS = "no divergence", "it learns"
#: In the order in which one run's status outweighs another's.
Status = Literal["failed", "doubtful", "ignored", "passed", "skipped"]


@dataclass(frozen=True)
class Location:
    """A line of source. In a notebook, `file` is the cell's name, such as `Cell In[3]`."""

    file: str
    line: int
    function: str = ""
    source: str = ""

    def __str__(self) -> str:
        name = re.split(r"[/\\]", self.file)[-1]
        return f"{name}:{self.line}"

    @property
    def brief(self) -> str:
        """`file:line`, with the package's name for a file such as `utils.py` inside one."""
        path = re.split(r"[/\\]", self.package_path)
        return path[-1] if len(path) == 1 or len(path[-1]) > 20 else f"{path[0]}/…/{path[-1]}"

    @property
    def package_path(self) -> str:
        """`file:line`, with the path inside the installed package where there is one."""
        parts = re.split(r"(?:site|dist)-packages[/\\]", self.file)
        return f"{parts[-1]}:{self.line}" if len(parts) > 1 else str(self)


@dataclass(frozen=True)
class Remark:
    """A sentence, with the line that it is about."""

    text: str
    location: Location | None = None


@dataclass(frozen=True)
class Finding:
    """One cause of a missing or useless gradient."""

    kind: Kind
    headline: str
    why: str
    fix: str
    confidence: Literal["certain", "likely"] = "certain"
    location: Location | None = None
    library: Location | None = None
    module: str | None = None
    affected: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()
    #: Of a leak, what depends on what.
    picture: Dependence | None = None

    @property
    def file(self) -> str | None:
        return self.location.file if self.location else None

    @property
    def line(self) -> int | None:
        return self.location.line if self.location else None

    @property
    def message(self) -> str:
        return f"{self.headline}. {self.why}"


@dataclass(frozen=True)
class Check:
    """One row of a verdict's checklist. `detail` says what was checked, what was found, or why it does not apply."""

    name: str
    status: Status
    detail: str


@dataclass(frozen=True)
class Verdict:
    """All that is said in words about one run: a headline, its findings, and notes that are no findings."""

    headline: str
    findings: tuple[Finding, ...] = ()
    notes: tuple[Remark, ...] = ()
    #: No fault was found, but some tensors could not be checked.
    partial: bool = False
    checks: tuple[Check, ...] = ()
    #: It has no finding, but its headline says what was seen to be wrong.
    alarming: bool = False

    @property
    def faulty_checks(self) -> set[str]:
        """The names of those with a finding or a doubt."""
        return {check.name for check in self.checks if check.status in ("failed", "doubtful")}


def no_such_kind(name: str) -> str:
    """What to tell someone who asks for a kind that there is not."""
    close = difflib.get_close_matches(name, KINDS, n=1)
    return f"There is no kind of finding {name!r}. " + (
        f"Did you mean {close[0]!r}?" if close else f"The kinds are: {', '.join(KINDS)}."
    )
