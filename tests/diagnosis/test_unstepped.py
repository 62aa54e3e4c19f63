"""Loops that take no step: they make their weights anew, or take their gradients from `autograd.grad`."""

import math
import re

import pytest
import torch
from snippets import colour

import gradviz

pytestmark = pytest.mark.parametrize("way", [gradviz.trace, gradviz.watch])


def made_anew(weight, loss, rate):
    loss.backward()
    return (weight - rate * weight.grad).detach().requires_grad_()


def in_place(weight, loss, rate):
    weight.data -= rate * torch.autograd.grad(loss, weight)[0]
    return weight


def functional(weight, loss, rate):
    return weight - rate * torch.autograd.grad(loss, weight)[0]


@pytest.mark.parametrize("update", [made_anew, in_place, functional])
@pytest.mark.parametrize(
    ("rate", "steps", "verdict"),
    [(0.1, 40, "green"), (-0.1, 40, "amber"), (1.5, 40, "amber"), (3, 40, "red"), (3, 90, "red")],
)
def test_a_loss_that_blows_up_is_not_green(way, update, rate, steps, verdict):
    weight = torch.zeros(3, requires_grad=True)
    with way() as run:
        for _ in range(steps):
            loss = (weight - torch.arange(3.0)).square().sum()
            weight = update(weight, loss, rate)
    assert verdict == ("green" if loss < 1e-3 else "amber" if math.isfinite(loss.item()) else "red")
    assert colour(diagnosis := run.diagnose()) == verdict, diagnosis
    assert [finding.kind for finding in diagnosis.findings] == ["exploding"] * (verdict == "red")
    assert "is not trained" not in str(diagnosis)


def fitted(way, update, rate, floor=0.0):
    weight = torch.zeros(3, requires_grad=True)
    with way() as run:
        for _ in range(60):
            loss = (weight - torch.arange(3.0)).square().sum() + floor
            weight = update(weight, loss, rate)
    return run.diagnose(), loss.item()


@pytest.mark.parametrize("update", [made_anew, in_place, functional])
@pytest.mark.parametrize("rate", [1e-7, 1e-4])
def test_a_loss_that_creeps_is_told_a_rate_that_learns(way, update, rate):
    diagnosis, loss = fitted(way, update, rate)
    assert loss > 4.8 and colour(diagnosis) == "amber", diagnosis
    assert "<svg" not in diagnosis._repr_html_()  # its graph is a chain of all its updates
    factor = int(re.search(r"Try\s+([\d,]+)\s+times", str(diagnosis))[1].replace(",", ""))
    diagnosis, loss = fitted(way, update, rate * factor)
    assert loss < 1 and colour(diagnosis) == "green", diagnosis


@pytest.mark.parametrize("update", [made_anew, in_place])
def test_a_loss_that_settles_on_a_high_floor_is_green_and_has_one_weight(way, update):
    diagnosis, loss = fitted(way, update, 0.02, floor=1000)
    assert loss < 1000.1 and colour(diagnosis) == "green", diagnosis
    assert str(diagnosis).startswith("The gradient reaches weight in 60") and "Note" not in str(diagnosis)


def test_a_table_of_derivatives_may_grow(way):
    with way() as run:
        for point in range(40):
            x = torch.tensor(float(point), requires_grad=True)
            x.exp().backward()
            assert x.grad.item() == pytest.approx(math.exp(point))
    assert colour(diagnosis := run.diagnose()) == "green", diagnosis


def test_a_loss_that_turns_nan_without_growing_is_not_green(way):
    weight = torch.ones(1, requires_grad=True)
    with way() as run:
        for _ in range(40):
            loss = weight.sqrt().sum()  # it passes 0 after about 30 updates
            weight = made_anew(weight, loss, 0.045)
    assert loss.isnan()
    diagnosis = run.diagnose()
    if way is gradviz.trace:
        (finding,) = diagnosis.findings
        assert finding.kind == "non-finite" and "sqrt()" in finding.headline
    else:  # that update is not recorded
        assert colour(diagnosis) == "amber" and "ends NaN or infinite" in str(diagnosis), diagnosis
