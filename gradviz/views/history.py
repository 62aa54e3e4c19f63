"""The Plotly figure of a training run: layers by steps, under the loss and the learning rate."""

import itertools
import math
import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import plotly.graph_objects as go

from gradviz.data.run import Curve, Marker, RunNumbers
from gradviz.views.any_theme import CLEAR, INK
from gradviz.views.heatmap import CONFIG
from gradviz.views.history_cells import Data, cell_traces, colour_axis, spaced
from gradviz.views.history_rows import MAX_ROWS, METRICS, OF_WEIGHTS, HistoryRow, rows_of, steps_of
from gradviz.views.history_still import still_html
from gradviz.views.plot_text import AT_THE_EDGE, plain
from gradviz.views.scales import SPECIAL, Limits
from gradviz.views.text import shortened

_RED = "#e5383b"
_GRID, _TINT = "rgba(128,128,128,.2)", "rgba(128,128,128,.08)"
_COLOURS = ("#3b82d6", "#e8871a", "#1b9e6e", "#a866d9", "#b5835a", "#17b0c4", "#9aa522", "#d9739f")
_DASHED = {"color": _RED, "width": 1, "dash": "4px,3px"}
_NO_TOOLS = ("select2d", "lasso2d", "sendChartToCloud")
#: Heights in pixels.
_LOSS, _RATE, _GAP, _HEADING, _AXIS, _KEY, _LINE = 120, 46, 16, 20, 40, 24, 15
_MAX_LOSSES, _MAX_RATES, _MAX_FINDINGS = 8, 4, 6
_LABEL_LENGTH, _LINE_LENGTH = 40, 88
#: These faults leave the gradients as they should be, and show in the updates.
_SEEN_IN_UPDATES = ("not-optimized", "no-step", "no-update", "bad-rate")
#: These are about a layer only where its units are dead.
_SEEN_IN_UNITS, _MOSTLY = ("bad-rate", "bad-model"), 0.5


@dataclass(frozen=True)
class _Run:
    """One column of the figure. `suffix` ends the names of its axes."""

    numbers: RunNumbers
    title: str
    rows: list[HistoryRow]
    suffix: str

    @property
    def losses(self) -> tuple[Curve, ...]:
        """Under `watch()` a term may be known in the first steps alone, and would only stretch the axis."""
        terms = (one for one in self.numbers.terms if 4 * max(one.steps, default=0) >= self.numbers.step_count)
        return (*self.numbers.losses, *terms)[:_MAX_LOSSES]

    @property
    def baselines(self) -> list[tuple[str, Curve]]:
        """Each with the label of its loss."""
        numbers, ends = self.numbers, (1, max(self.numbers.step_count, 2))
        name = "best constant" if len(numbers.losses) == 1 else "best constant for {}"
        drawn = (curve.label for curve in self.losses if curve.label in numbers.baselines)
        return [(label, Curve(name.format(label), ends, (numbers.baselines[label],) * 2)) for label in drawn]

    @property
    def rates(self) -> tuple[Curve, ...]:
        return self.numbers.rates[:_MAX_RATES]

    @property
    def markers(self) -> tuple[Marker, ...]:
        return self.numbers.markers[:_MAX_FINDINGS]


def telling_metric(numbers: RunNumbers) -> str:
    """The metric in which the first finding shows."""
    for marker in numbers.markers[:1]:
        dead, spreads = (numbers.activations.get(metric, {}) for metric in ("dead_units", "activation_std"))
        shares = (share or 0 for name in marker.names for share in dead.get(name, ()))
        if marker.kind in _SEEN_IN_UNITS and max(shares, default=0) > _MOSTLY:
            return "dead_units"
        if marker.kind == "bad-model" and spreads.keys() & marker.names:
            return "activation_std"
        if marker.kind in _SEEN_IN_UPDATES:
            return "update_ratio"
    return "grad_norm"


def mime_bundle(figure: Data, *, still: bool = True) -> Data:
    """What Plotly's renderer for this kind of notebook shows. In JupyterLab that is data alone, with no script.

    Other readers, such as nbconvert, take the `still` image.
    """
    # JupyterLab resizes the plot itself, and a responsive one then loses its height.
    config = CONFIG | {"responsive": False}
    bundle = dict(go.Figure(figure, _validate=False)._repr_mimebundle_(validate=False, config=config))
    return {"text/html": still_html(figure)} | bundle if still else bundle


def figure_data(
    runs: Sequence[RunNumbers],
    metric: str,
    titles: Sequence[str] = ("",),
    *,
    by: str = "layer",
    module: str | None = None,
    limits: Limits | None = None,
) -> Data:
    """One run, or two side by side on the same scales, as plain data. The first trace is the first run's cells."""
    columns = [
        _Run(numbers, title, rows_of(numbers, metric, by, module), suffix)
        for numbers, title, suffix in zip(runs, titles, ("", "2"), strict=False)
    ]
    losses, rates = (
        [curve for run in columns for curve in run.losses],
        [curve for run in columns for curve in run.rates],
    )
    colours = dict(zip(dict.fromkeys(curve.label for curve in losses + rates), itertools.cycle(_COLOURS)))
    colours |= {
        curve.label: colours[label] if len(run.baselines) > 1 else INK
        for run in columns
        for label, curve in run.baselines
    }
    losses += [curve for run in columns for _, curve in run.baselines]
    count = max(len(run.rows) for run in columns)
    cells = max(min(28 * count, 240), 13 * count if count <= 4 * MAX_ROWS else 13 * MAX_ROWS, 170)
    rate_starts = cells + _HEADING + _GAP // 2
    loss_starts = rate_starts + (_RATE + _GAP) * bool(rates)
    height = loss_starts + _LOSS if losses else loss_starts

    def domain(start: int, size: int) -> list[float]:
        return [start / height, (start + size) / height]

    traces: list[Data] = []
    layout: Data = {"shapes": [], "annotations": []}
    same_rows = len({tuple(row.label for row in run.rows) for run in columns}) == 1
    panels = ["y3"] * bool(losses) + ["y4"] * bool(rates)
    finding_numbers = itertools.count(1)
    spans = [[0.0, 1.0]] if len(runs) == 1 else [[0.0, 0.485], [0.515, 1.0]]
    for run, across in zip(columns, spans, strict=True):
        x, y = f"x{run.suffix}", f"y{run.suffix}"
        own = [trace | {"yaxis": y} for trace in cell_traces(run.rows, steps_of(run.numbers, metric), metric)]
        own += [trace | {"yaxis": "y3"} for trace in _loss_traces(run, losses, colours)]
        own += [_line(curve, colours, "dot") | {"yaxis": "y4"} for curve in run.rates]
        own += [_finding_line(marker.step, len(run.rows)) | {"yaxis": y} for marker in run.markers]
        own += [trace | {"yaxis": y} for trace in _finding_traces(run, finding_numbers)]
        for marker in run.markers:
            line = {"type": "line", "xref": x, "x0": marker.step, "x1": marker.step, "y0": 0, "y1": 1, "line": _DASHED}
            layout["shapes"] += [line | {"yref": f"{panel} domain"} for panel in panels]
        traces += [trace | {"xaxis": x} for trace in own]
        layout[f"xaxis{run.suffix}"] = _step_axis(run.numbers) | {"domain": across, "anchor": y}
        layout[f"yaxis{run.suffix}"] = _row_axis(run, same_rows) | {"domain": domain(0, cells), "anchor": x}
        heading = shortened(run.title, 40) or f"{METRICS[metric].capitalize()} of each {by}, first {by} at the top"
        layout["annotations"].append(_text(f"<b>{plain(heading)}</b>", across[0], cells / height, "bottom", 12))
    if losses:
        layout["yaxis3"] = _curve_axis("loss", losses) | {"domain": domain(loss_starts, _LOSS)}
    if rates:
        layout["yaxis4"] = _rate_axis(rates) | {"domain": domain(rate_starts, _RATE)}
    _name_each_once(traces)

    lines = _caption(columns, metric)
    below = _AXIS + _KEY * any(trace.get("legend") for trace in traces)
    layout["annotations"].append(_text("<br>".join(lines), 0, -below / height, "top", 11))
    key_length = sum(min(len(label), _LABEL_LENGTH) + 9 for label in colours)
    top, bottom = 30 + 20 * math.ceil(key_length / _LINE_LENGTH), below + _LINE * len(lines) + 8
    scale = colour_axis([row for run in columns for row in run.rows], metric, limits)
    scale["colorbar"] |= {"y": 0, "yanchor": "bottom", "len": cells / height, "ypad": 0}
    scale["colorbar"] |= {} if same_rows else AT_THE_EDGE
    key = {"orientation": "h", "x": 0, "bgcolor": CLEAR}
    layout |= {
        "template": {},
        "height": top + height + bottom,
        "margin": {"l": 10, "r": 10, "t": top, "b": bottom},
        "font": {"size": 11, "color": INK},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": _TINT,
        "modebar": {"bgcolor": CLEAR, "color": "#999", "activecolor": _COLOURS[0], "remove": _NO_TOOLS},
        "hoverlabel": {"align": "left"},
        "coloraxis": scale,
        "showlegend": True,
        "legend": key | {"y": 1 + 4 / height, "yanchor": "bottom"},
        "legend2": key | {"y": -(_AXIS - 4) / height, "yanchor": "top", "itemclick": False, "itemdoubleclick": False},
    }
    return {"data": traces, "layout": layout}


def _step_axis(numbers: RunNumbers) -> Data:
    last = max(numbers.step_count, numbers.steps[-1])
    ticks = {"dtick": 1} if last < 8 else {}
    axis = {
        "title": {"text": "step", "standoff": 4, "font": {"size": 11}},
        "range": [0.5, last + 0.5],
        "tickformat": ",d",
    }
    return axis | {"showgrid": False, "zeroline": False, "ticks": "outside", "ticklen": 3} | ticks


def _row_axis(run: _Run, same_rows: bool) -> Data:
    """Positions stand for the rows, since Plotly would merge equal labels, and read some as numbers or dates."""
    labels = [plain(label) for label in _short_labels([row.label for row in run.rows])]
    axis = {"type": "category", "range": [len(labels) - 0.5, -0.5], "showgrid": False, "zeroline": False}
    axis |= {"automargin": True, "ticks": "", "ticklabelstandoff": 10, "tickfont": {"size": 10}}
    if len(labels) <= 4 * MAX_ROWS:
        axis |= {"tickmode": "array", "tickvals": list(range(len(labels))), "ticktext": labels}
    else:
        axis |= {"labelalias": {str(at): label for at, label in enumerate(labels)}}
    if run.suffix:
        axis |= {"matches": "y", "showticklabels": False} if same_rows else {"side": "right"}
    return axis


def _short_labels(labels: list[str]) -> list[str]:
    """Long labels lose the outer modules that they all share, and then their middle."""
    if max(map(len, labels), default=0) > _LABEL_LENGTH:
        shared = os.path.commonprefix(labels).rfind(".") + 1  # noqa: RUF071  (these are no paths)
        labels = [label[shared:] for label in labels]
    half = _LABEL_LENGTH // 2
    return [label if len(label) <= _LABEL_LENGTH else f"{label[: half + 2]}…{label[3 - half :]}" for label in labels]


def _finite(curves: Sequence[Curve]) -> list[float]:
    return [value for curve in curves for value in curve.values if math.isfinite(value)]


def _curve_axis(title: str, curves: Sequence[Curve]) -> Data:
    values = _finite(curves)
    positive = [value for value in values if value > 0]
    wide = bool(positive) and min(values) >= 0 and max(positive) > 100 * min(positive)
    axis = {
        "title": {"text": title, "standoff": 6, "font": {"size": 11}},
        "anchor": "x",
        "automargin": True,
        "exponentformat": "e",
    }
    axis |= {"gridcolor": _GRID, "zerolinecolor": _GRID, "tickfont": {"size": 10}, "nticks": 5}
    if wide:
        decades = math.log10(max(positive)) - math.log10(min(positive))
        axis |= {"type": "log", "dtick": math.ceil(decades / 4), "tickformat": ".3~g"}
    return axis


def _rate_axis(rates: Sequence[Curve]) -> Data:
    """Linear and from 0, where schedules start and end."""
    top = max(_finite(rates), default=0.0)
    axis = _curve_axis("learning<br>rate", ()) | {"range": [-0.15 * (top or 1), 1.15 * (top or 1)]}
    return axis | {"tickvals": [0, top], "ticktext": ["0", f"{top:.3g}"]}


def _line(curve: Curve, colours: dict[str, str], dash: str = "solid", width: float = 1.6) -> Data:
    values = [value if math.isfinite(value) else None for value in curve.values]
    name = plain(shortened(curve.label, _LABEL_LENGTH))
    return {
        "type": "scatter",
        "x": list(curve.steps),
        "y": [value and float(f"{value:.6g}") for value in values],
        "mode": "lines" if sum(value is not None for value in values) > 2 else "lines+markers",
        "line": {"color": colours[curve.label], "width": width, "dash": dash},
        "name": name,
        "legendgroup": plain(curve.label),
        "showlegend": True,
        "hovertemplate": _template_text(curve.label) + "<br>step %{x:,d}: %{y:.4~g}<extra></extra>",
    }


def _template_text(text: str) -> str:
    """In a hover template, Plotly also reads `%{...}`."""
    return "<br>".join(map(plain, textwrap.wrap(text, 60))).replace("%", "&#37;")


def _loss_traces(run: _Run, every_loss: Sequence[Curve], colours: dict[str, str]) -> list[Data]:
    """The losses and their terms. Where one is not finite, the cells' symbol for that stands at the top."""
    whole = len(run.numbers.losses)
    # A term that makes up nearly all of its loss would hide it, so the losses are drawn last and named first.
    traces = [_line(curve, colours, width=1) for curve in run.losses[whole:]]
    traces += [_line(curve, colours) | {"legendrank": 1} for curve in run.losses[:whole]]
    traces += [_line(curve, colours, "dash") | {"mode": "lines"} for _, curve in run.baselines]
    points = (point for curve in run.losses for point in zip(curve.steps, curve.values, strict=True))
    broken = spaced(sorted(step for step, value in points if not math.isfinite(value)), run.numbers.step_count / 24)
    if broken:
        name, colour, symbol, _ = SPECIAL["non-finite"]
        trace: Data = {"type": "scatter", "x": broken, "y": [max(_finite(every_loss), default=0)] * len(broken)}
        trace |= {"mode": "markers", "name": name, "legend": "legend2", "showlegend": True}
        trace |= {"marker": {"symbol": symbol, "size": 6, "color": colour, "line": {"width": 1, "color": "#555"}}}
        traces.append(trace | {"hovertemplate": f"step %{{x:,d}}: the loss is {name}<extra></extra>"})
    return traces


def _finding_traces(run: _Run, numbers: Iterator[int]) -> list[Data]:
    """A numbered disc on the first row that a finding is about, or on the top row, and a dot on its others.

    A disc that covers another takes over its number.
    """
    traces: list[Data] = []
    for marker, number in zip(run.markers, numbers, strict=False):
        first, *rest = [at for at, row in enumerate(run.rows) if set(marker.names).intersection(row.names)] or [0]
        near = (trace for trace in traces if abs(trace["x"][0] - marker.step) <= run.numbers.step_count / 40)
        taken = {trace["y"][0]: trace["text"][0] for trace in near}
        label = f"{taken[first]},{number}" if first in taken else str(number)
        traces.append(_finding_trace(marker, label, [first, *(at for at in rest if at not in taken)]))
    return traces


def _finding_trace(marker: Marker, label: str, about: Sequence[int]) -> Data:
    text = f"<b>{marker.kind}</b>, step {marker.step:,}<br>{_template_text(_without_backticks(marker.headline))}"
    sizes = [13 + 3 * len(label)] + [7] * (len(about) - 1)
    return {
        "type": "scatter",
        "x": [marker.step] * len(about),
        "y": about,
        "mode": "markers+text",
        "text": [label] + [""] * (len(about) - 1),
        "textfont": {"color": "#fff", "size": 10},
        "marker": {"size": sizes, "color": _RED, "opacity": 1, "line": {"width": 1, "color": "#fff"}},
        "cliponaxis": False,
        "showlegend": False,
        "hovertemplate": text + "<extra></extra>",
    }


def _without_backticks(headline: str) -> str:
    return re.sub("`([^`]+)`", r"\1", headline)


def _finding_line(step: int, rows: int) -> Data:
    """A trace, since a shape would be drawn over the finding's number."""
    line = {"type": "scatter", "x": [step, step], "y": [0, rows - 1], "mode": "lines", "line": _DASHED}
    return line | {"showlegend": False, "hoverinfo": "skip"}


def _name_each_once(traces: Sequence[Data]) -> None:
    named = set()
    for trace in traces:
        if trace.get("showlegend"):
            entry = trace.get("legendgroup", trace["name"])
            trace["showlegend"] = entry not in named
            named.add(entry)


def _caption(columns: Sequence[_Run], metric: str) -> list[str]:
    """The findings by number, then what the picture thins or leaves out."""
    lines, notes = [], []
    for number, marker in enumerate((marker for run in columns for marker in run.markers), 1):
        text = f"{marker.kind}, from step {marker.step:,}: {_without_backticks(marker.headline)}"
        wrapped = textwrap.wrap(text, _LINE_LENGTH, max_lines=2, placeholder=" …")
        lines += [f'<span style="color:{_RED}"><b>{number}</b></span>  {plain(wrapped[0])}', *map(plain, wrapped[1:])]
    for run in columns:
        numbers = run.numbers
        sampled = f"Activations are measured in {len(steps_of(numbers, metric)):,} of {numbers.step_count:,} steps."
        left_out = {
            "losses and terms": len(numbers.losses) + len(numbers.terms) - len(run.losses),
            "learning rates": len(numbers.rates) - len(run.rates),
            "findings": len(numbers.markers) - len(run.markers),
        }
        own = [
            *(numbers.notes if metric in OF_WEIGHTS else [sampled]),
            *(f"Not drawn: {count} more of the {what}." for what, count in left_out.items() if count),
        ]
        notes += [f"{run.title}: {note}" if run.title else note for note in own]
    return lines + [plain(line) for note in notes for line in textwrap.wrap(note, _LINE_LENGTH)]


def _text(text: str, x: float, y: float, anchor: str, size: int) -> Data:
    place = {"xref": "paper", "yref": "paper", "x": x, "y": y, "xanchor": "left", "yanchor": anchor}
    return {"text": text, **place, "showarrow": False, "align": "left", "font": {"size": size}}
