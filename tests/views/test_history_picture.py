"""The picture of a training run, drawn from runs that plain PyTorch measured."""

import base64
import dataclasses
import json
import math
import re
from xml.etree import ElementTree

import pandas
import pytest
import torch
from IPython.utils.capture import capture_output
from plain_runs import Stack, trained
from playwright.sync_api import expect
from plotly.colors import sample_colorscale, unlabel_rgb
from torch import nn

from gradviz import GradvizError
from gradviz.data.run import Curve, Marker, RunNumbers
from gradviz.diagnosis.history import History
from gradviz.diagnosis.live import LivePicture
from gradviz.views.page import asset

PLOTLY = "application/vnd.plotly.v1+json"
NO_RUN = RunNumbers((), 0, {}, {}, {})


def labels(figure, axis="yaxis"):
    return list(figure.layout[axis].ticktext)


def rows(figure):
    return dict(zip(labels(figure), map(list, figure.data[0].customdata), strict=True))


def filled(figure, words):
    """The (row, step) of the cells that are marked with these words."""
    fill = next(trace for trace in figure.data if trace.type == "heatmap" and words in trace.hovertemplate)
    return {(row, step) for row, line in enumerate(fill.z) for step, cell in zip(fill.x, line, strict=True) if cell}


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors]).double()


def with_names(names):
    table = dict.fromkeys(names, (1.0,))
    return History(RunNumbers((1,), 1, table, table, table))


@pytest.mark.parametrize("zero_bias", [False, True])
def test_a_row_is_its_layer_as_one_tensor(zero_bias):
    model, norms, ratios = Stack(2, torch.tanh), [], []
    layer = model.blocks[1]
    if zero_bias:
        nn.init.zeros_(layer.bias)

    def measure(before):
        old = flat([before["blocks.1.weight"], before["blocks.1.bias"]])
        norms.append(flat(weight.grad for weight in layer.parameters()).norm().item())
        ratios.append(((flat(layer.parameters()) - old).norm() / old.norm()).item())

    history = History(trained(model, 5, after=measure))
    assert labels(history.heatmap()) == ["blocks.0", "blocks.1", "head"]
    assert rows(history.heatmap())["blocks.1"] == pytest.approx(norms, rel=1e-3)
    assert list(history.heatmap().data[0].z[1]) == pytest.approx([math.log10(norm) for norm in norms], abs=0.006)
    # While the bias is all zeros it has no ratio, and the row is the weight's.
    assert rows(history.heatmap("update_ratio"))["blocks.1"][zero_bias:] == pytest.approx(ratios[zero_bias:], rel=1e-3)
    if zero_bias:
        first = history.update_ratio["blocks.1.weight"][0]
        assert rows(history.heatmap("update_ratio"))["blocks.1"][0] == pytest.approx(first, rel=1e-3)


def test_layers_are_told_from_their_parameters_names():
    model = nn.ModuleDict({"rnn": nn.LSTM(2, 2), "attn": nn.MultiheadAttention(2, 1)})
    history = with_names(["w", "bias", "cls.token", *dict(model.named_parameters())])
    assert labels(history.heatmap()) == [
        "w",
        "bias",
        "cls.token",
        "rnn.ih_l0",
        "rnn.hh_l0",
        "attn.in_proj",
        "attn.out_proj",
    ]
    assert labels(history.heatmap(by="parameter", module="out_proj")) == ["attn.out_proj.weight", "attn.out_proj.bias"]


def test_many_layers_are_grouped_by_module_and_a_module_can_be_opened():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 4, batch_first=True), 20)
    history = with_names(dict(encoder.named_parameters()))
    assert labels(history.heatmap()) == [f"layers.{at}" for at in range(20)]
    assert len(labels(history.heatmap(module="layers.1"))) == 6


def test_a_long_stack_joins_neighbours_and_loses_no_gradient():
    model = Stack(130, torch.tanh, residual=True)
    drawn = rows(History(trained(model, 1)).heatmap())
    assert list(drawn)[:2] == ["blocks.0 … 2", "blocks.3 … 5"]
    whole = flat(weight.grad for weight in model.parameters()).norm().item()
    assert math.hypot(*(values[0] for values in drawn.values())) == pytest.approx(whole, rel=1e-3)


def test_none_and_zero_are_marked_at_uneven_steps():
    model = Stack(3, torch.relu)
    model.blocks[0].requires_grad_(False)
    nn.init.constant_(model.blocks[1].bias, -100)
    nn.init.ones_(model.blocks[2].bias)
    steps = [1, 2, 3, 10, 20]
    figure = History(trained(model, 25, measured=steps.__contains__)).heatmap()
    assert list(figure.data[0].x) == steps
    assert figure.layout.xaxis.range == (0.5, 25.5)
    assert filled(figure, "None") == {(0, step) for step in steps}
    assert filled(figure, "exactly 0") == {(1, step) for step in steps}
    assert [set(line) == {None} for line in figure.data[0].z] == [True, True, False, False]


def test_a_diverging_run_keeps_its_start_readable_and_marks_the_rest():
    marker = Marker("exploding", "Training diverges", 2, ("blocks.1.bias", "head.weight"))
    history = History(trained(Stack(3, torch.relu, residual=True), 20, rate=1, markers=(marker,)))
    figure = history.heatmap()
    head = dict(zip(history.steps, history.grad_norm["head.weight"], strict=True))
    broken = [step for step, norm in head.items() if not math.isfinite(norm)]
    assert broken
    assert [step for row, step in sorted(filled(figure, "NaN")) if row == 3] == broken
    scale = figure.layout.coloraxis
    assert scale.cmin <= math.log10(head[1]) < scale.cmax
    lost = [step for step, loss in history.losses["loss"].items() if not math.isfinite(loss)]
    assert [list(trace.x) for trace in figure.data if "the loss is NaN" in (trace.hovertemplate or "")] == [lost]
    assert figure.layout.yaxis3.type == "log"
    (finding,) = (trace for trace in figure.data if trace.type == "scatter" and trace.text)
    assert (finding.x, finding.y) == ((2, 2), (1, 3))


def test_no_finding_hides_the_number_of_another():
    head, both = ("head.weight",), ("blocks.0.weight", "head.weight")
    markers = [Marker("exploding", "", step, names) for step, names in ((1, head), (1, both), (1, ()), (3, ()))]
    figure = History(trained(Stack(1), 3, markers=tuple(markers))).heatmap()
    discs = [(trace.text[0], trace.y) for trace in figure.data if trace.type == "scatter" and trace.text]
    assert discs == [("1", (1,)), ("2", (0,)), ("2,3", (0,)), ("4", (0,))]


def test_a_late_blow_up_does_not_take_the_colours_from_the_run_before_it():
    table = {"w": (*[0.1, 0.2] * 20, 1e10, 1e30)}
    scale = History(RunNumbers(tuple(range(1, 43)), 42, table, table, table)).heatmap().layout.coloraxis
    assert scale.cmax - scale.cmin <= 5
    assert scale.colorbar.ticktext[-1] == "≥ 1e4"


def test_two_runs_share_one_scale_that_spans_a_vanishing_gradient():
    plain, residual = History(trained(Stack(20), 3)), History(trained(Stack(20, torch.tanh, residual=True), 5))
    figure = plain.heatmap(beside=residual, titles=("plain", "residual"))
    cells = [trace for trace in figure.data if trace.type == "heatmap"]
    assert [(trace.coloraxis, trace.xaxis, len(trace.x)) for trace in cells] == [
        ("coloraxis", "x", 3),
        ("coloraxis", "x2", 5),
    ]
    powers = [power for trace in cells for line in trace.z for power in line]
    scale = figure.layout.coloraxis
    assert (scale.cmin, scale.cmax) == pytest.approx((min(powers), max(powers)), abs=0.006)
    assert scale.cmax - scale.cmin > 15
    assert figure.layout.yaxis2.showticklabels is False
    other = plain.heatmap(beside=History(trained(Stack(1), 2)), limits=(1e-4, 1))
    assert (labels(other, "yaxis2"), other.layout.yaxis2.side) == (["blocks.0", "head"], "right")
    assert (other.layout.coloraxis.cmin, other.layout.coloraxis.colorbar.ticktext.count("≤ 0.0001")) == (-4, 1)


def test_the_curves_are_the_runs_own():
    history = History(trained(Stack(1), 4))
    curves = {trace.name: trace for trace in history.heatmap().data if trace.type == "scatter"}
    for label, values in (history.losses | history.terms | history.learning_rates).items():
        assert dict(zip(curves[label].x, curves[label].y, strict=True)) == pytest.approx(values, rel=1e-5)
    assert curves["loss"].yaxis == curves["penalty"].yaxis != curves["SGD"].yaxis


def test_a_term_that_is_known_only_at_the_start_does_not_stretch_the_axis():
    numbers = trained(Stack(1), 40)
    stub = Curve("stub", (1, 2), (1e-6, 1e-5))
    figure = History(dataclasses.replace(numbers, terms=(*numbers.terms, stub))).heatmap()
    assert {trace.name for trace in figure.data} & {"penalty", "stub"} == {"penalty"}
    assert "Not drawn: 1 more of the losses and terms" in figure.to_json()


def test_the_csv_holds_every_number(tmp_path):
    model = Stack(2)
    model.blocks[0].requires_grad_(False)
    history = History(trained(model, 6, measured=lambda step: step % 2))
    table = pandas.read_csv(history.save(tmp_path / "run.csv"))
    wide = table.pivot(index="step", columns=["quantity", "name"], values="value")
    assert list(wide.index) == history.steps == [1, 3, 5]
    assert list(wide["grad_norm", "head.bias"]) == pytest.approx(history.grad_norm["head.bias"], rel=1e-12)
    assert list(wide["update_ratio", "head.weight"]) == pytest.approx(history.update_ratio["head.weight"], rel=1e-9)
    assert wide["term", "penalty"].to_dict() == pytest.approx(history.terms["penalty"], rel=1e-9)
    assert wide["grad_norm", "blocks.0.weight"].isna().all()
    assert '"\'=1+1"' in with_names(["=1+1"]).save(tmp_path / "run.csv").read_text()
    assert repr(history) == "<History: 6 parameters over 6 steps (3 measured)>"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "norm"}, "grad_norm, update_ratio"),
        ({"by": "weight"}, "layer, parameter"),
        ({"beside": "run"}, r"other\.history\(\)"),
        ({"beside": History(NO_RUN)}, "No training step"),
        ({"titles": ("a", "b")}, "one title for each run"),
        ({"module": "block"}, r"blocks\.0, head"),
        ({"module": nn.ReLU()}, "not a ReLU"),
        ({"limits": (0, 1)}, "two positive numbers"),
        ({"limits": 3}, "two positive numbers"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(GradvizError, match=message):
        History(trained(Stack(1), 1)).heatmap(**options)


def test_a_history_with_no_steps_says_so(tmp_path):
    history = History(NO_RUN)
    for action in (history.heatmap, lambda: history.save(tmp_path / "run.html")):
        with pytest.raises(GradvizError, match="No training step"):
            action()
    assert not list(tmp_path.iterdir())
    assert "No training step" in history._repr_mimebundle_()["text/plain"]


def test_a_cell_shows_data_alone_in_the_metric_that_shows_the_finding(in_jupyterlab):
    numbers = trained(Stack(3, torch.relu, residual=True), 20, rate=1)
    bundle = History(numbers)._repr_mimebundle_()
    assert list(bundle) == ["text/html", PLOTLY, "text/plain"] and "<script" not in bundle["text/html"]
    assert len(json.dumps(bundle, allow_nan=False)) < 50_000
    assert "Gradient norm" in json.dumps(bundle)
    stuck = dataclasses.replace(numbers, markers=(Marker("no-update", "Weights never change", 1),))
    assert "Update / weight" in json.dumps(History(stuck)._repr_mimebundle_())


def still_of(numbers):
    image = History(numbers)._repr_mimebundle_()["text/html"]
    return ElementTree.fromstring(base64.b64decode(re.search('base64,([^"]*)', image)[1]))


def test_the_still_image_has_each_cell_in_its_place_and_colour_and_names_stay_text(in_jupyterlab):
    name = "</text><b>$x$ &lt;"
    table = {name: (1.0, 0.01, None), "head": (0.0, 100.0, math.nan)}
    marker = Marker("exploding", "`w` grows", 3, ("head",))
    losses = (Curve("loss", (1, 2, 3), (0.0, 1e-9, math.inf)),)
    still = still_of(RunNumbers((1, 2, 3), 3, table, table, table, losses, markers=(marker,)))
    texts = {text.text: (float(text.get("x")), float(text.get("y"))) for text in still.findall("{*}text")}
    assert "1  exploding, from step 3: w grows" in texts

    def colour(row, step):
        x, y = texts[step][0], texts[row][1]
        boxes = ((path, map(float, re.findall(r"[\d.]+", path.get("d")))) for path in still.findall("{*}path"))
        return [path.get("fill") for path, (x0, y0, x1, y1, _) in boxes if x0 < x < x1 and y0 < y < y1][-1]

    for cell, share in (((name, "1"), 0.5), ((name, "2"), 0.0), (("head", "2"), 1.0)):
        assert unlabel_rgb(colour(*cell)) == pytest.approx(unlabel_rgb(sample_colorscale("Viridis", share)[0]), abs=4)
    assert [colour(name, "3"), colour("head", "1"), colour("head", "3")] == ["#9e9e9e", "#f3efe4", "#ff4fd8"]


@pytest.mark.parametrize(("steps", "rate"), [(1, 0.0), (3, 0.0), (40, 5.0)])
def test_the_still_image_of_a_flat_or_diverging_run_has_only_finite_places(in_jupyterlab, steps, rate):
    still = still_of(trained(Stack(3, torch.relu, residual=True), steps, rate=rate))
    places = " ".join(value for element in still.iter() for value in element.attrib.values())
    assert still.findall("{*}polyline") and not re.search(r"\b(nan|inf)\b", places)


@pytest.mark.browser
def test_the_page_works_offline_and_names_stay_text(browser, tmp_path):
    name = "</script><b>$x$ &lt; %{x}"
    table = {f"{name}.weight": (0.5, 0.25, math.nan), "2020-01-01": (None, 0.0, 1.0)}
    curve, marker = Curve(name, (1, 2, 9), (3.0, 2.0, 1.0)), Marker("exploding", name, 9, (f"{name}.weight",))
    numbers = RunNumbers((1, 2, 9), 9, table, table, table, (curve,), markers=(marker,), notes=(name,))
    page, requests, errors = browser.new_page(viewport={"width": 1024, "height": 900}), [], []
    page.on("request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or requests.append(request))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(History(numbers).save(tmp_path / "run.html").as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    plot = page.locator(".js-plotly-plot").first
    expect(plot.locator(".ytick text")).to_have_text([name, "2020-01-01"])
    expect(plot.locator(".legendtext")).to_have_text([name])
    expect(plot.locator(".annotation-text").last).to_contain_text(f"exploding, from step 9: {name}{name}")
    as_in_jupyterlab = """plot => {
        plot.classList.add("jp-RenderedPlotly");
        plot.style.setProperty("--jp-content-font-color1", "rgb(1, 2, 3)");
    }"""
    plot.evaluate(as_in_jupyterlab)
    plot.page.add_style_tag(content=asset("figures.css"))
    for words, colour in ((".ytick text", "1, 2, 3"), (".legendtext", "1, 2, 3"), (".textpoint text", "255, 255, 255")):
        expect(plot.locator(words).first).to_have_css("fill", f"rgb({colour})")

    def hover(panel, across, down, text):
        """Plotly drops a move that follows another too closely, so this moves until the label is there."""
        frame = plot.locator(f".draglayer .{panel} .nsewdrag").bounding_box()
        for nudge in range(100):
            page.mouse.move(frame["x"] + across * frame["width"] + nudge % 2, frame["y"] + down * frame["height"])
            page.wait_for_timeout(100)
            if plot.locator(".hovertext").all_text_contents() == [text]:
                return
        pytest.fail(f"{plot.locator('.hovertext').all_text_contents()} is not {text}")

    hover("xy", 0.4, 0.25, f"{name}step 2gradient norm: 0.25")
    hover("xy3", 1.5 / 9, 0.5, f"{name}step 2: 2")
    assert (requests, errors) == ([], [])
    page.close()


@pytest.mark.parametrize("cost", [0.001, 0.3])
def test_the_live_picture_is_one_output_drawn_seldom(as_in_a_kernel, cost):
    numbers, now, drawn = trained(Stack(1), 3), [0.0], []

    def present():
        drawn.append(now[0])
        now[0] += cost
        return numbers

    live = LivePicture(present, clock=lambda: now[0])
    with capture_output() as captured:
        for _ in range(3000):
            now[0] += 0.01
            live.tick()
        live.finish()
    assert 4 <= len(drawn) <= 2 * now[0] + 2
    assert (len(drawn) - 2) * cost < 0.04 * now[0]
    assert [output.update for output in captured.outputs] == [False] + [True] * (len(drawn) - 1)
    assert len({output.transient["display_id"] for output in captured.outputs}) == 1
    assert PLOTLY in captured.outputs[-1].data


def test_the_live_picture_never_ends_a_run(as_in_a_kernel):
    live = LivePicture(lambda: 1 / 0)
    with pytest.warns(UserWarning, match="ZeroDivisionError") as warned:
        live.tick()
        live.finish()
    assert len(warned) == 1


def test_the_live_picture_does_nothing_outside_a_notebook():
    asked = []
    live = LivePicture(lambda: asked.append(1))
    live.tick()
    live.finish()
    assert not asked
