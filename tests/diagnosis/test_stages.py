"""Training that comes in stages: each is judged by its own losses, rate and baseline."""

import copy

import pytest
import torch
import torch.nn.functional as F
from snippets import colour
from torch import nn

import gradviz

pytestmark = pytest.mark.parametrize("way", [gradviz.trace, gradviz.watch])
X, NOISE = torch.randn(2, 256, 4, generator=torch.Generator().manual_seed(0))
Y = X @ torch.tensor([[1.0], [-2], [0.5], [1]])


@pytest.fixture
def model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 1))


def fit(model, rate, y=Y, x=X, steps=60, weights=None):
    optimizer = torch.optim.SGD(weights or model.parameters(), rate)
    for _ in range(steps):
        optimizer.zero_grad()
        (loss := F.mse_loss(model(x), y)).backward()
        optimizer.step()
    return loss.item()


@pytest.mark.parametrize("rates", [(0.05, 0.02, 0.01), (0.05, 1e-6), (1e-6, 0.05), (*[0.05] * 6, 1e-6, 0.05)])
def test_a_sweep_that_resets_one_model(way, model, rates):
    first, ends = copy.deepcopy(model.state_dict()), []
    with way() as run:
        for rate in rates:
            model.load_state_dict(first)
            ends.append(fit(model, rate))
    diagnosis = run.diagnose()
    assert [end > 0.9 * Y.var() for end in ends] == [rate == 1e-6 for rate in rates]
    if 1e-6 in rates:
        assert "raise the learning rate from 1e-06" in diagnosis.findings[0].fix, diagnosis
        first_step = 60 * rates.index(1e-6) + 1
        assert f"from step {first_step} to {first_step + 59}. After 60 steps" in diagnosis.findings[0].why
        assert f"bad-rate, from step {first_step}:" in run.history().heatmap().to_json()
    else:
        assert colour(diagnosis) == "green", diagnosis


def test_fine_tuning_on_a_harder_task_is_no_climb(way, model):
    harder = 2 * X[:, :1] + 1.5 * NOISE[:, :1]
    with way() as run:
        easy = fit(model, 0.05, steps=100)
        model[2] = nn.Linear(16, 1)
        hard = fit(model, 0.05, harder, steps=100)
    assert 20 * easy < hard < harder.var() / 2
    assert colour(diagnosis := run.diagnose()) == "green", diagnosis


def test_a_new_optimizer_in_each_epoch_begins_no_stage(way, model):
    with way() as run:
        for _ in range(5):
            fit(model, 1e-6, steps=12)
    assert "After 60 steps" in run.diagnose().findings[0].why


def test_stages_that_are_too_short_to_judge_are_judged_together(way, model):
    first = copy.deepcopy(model.state_dict())
    with way() as run:
        for rate, scale in ((1e-5, 1), (2e-5, 1.2), (3e-5, 1.4)):
            model.load_state_dict(first)
            fit(model, rate, scale * Y, steps=30)
    assert colour(run.diagnose()) != "green"


def test_a_line_may_sit_a_stage_out(way, model):
    with way() as run:
        fit(model, 0.05)
        optimizer = torch.optim.SGD(model.parameters(), 0.03)
        for _ in range(60):
            optimizer.zero_grad()
            F.mse_loss(model(X), -Y).backward()
            optimizer.step()
        fit(model, 0.04)
    assert colour(diagnosis := run.diagnose()) == "green", diagnosis


def test_a_gentle_start_with_no_reset_is_no_failed_experiment(way, model):
    with way() as run:
        fit(model, 1e-5)
        fit(model, 0.05)
    assert colour(diagnosis := run.diagnose()) == "green", diagnosis


def test_clients_that_take_turns_are_not_held_to_their_own_constants(way, model):
    shares = Y[:, 0].argsort().chunk(4)
    with way() as run:
        for _ in range(2):
            shared = copy.deepcopy(model.state_dict())
            for rows in shares:
                model.load_state_dict(shared)
                fit(model, 0.002, Y[rows], X[rows], steps=40)
    assert "stage" not in str(run.diagnose())


def test_a_second_stage_that_cuts_off_what_its_optimizer_holds(way, model):
    with way() as run:
        fit(model, 0.05)
        head = nn.Linear(1, 1)
        fit(lambda x: head(model(x).detach()), 0.01, weights=[*model.parameters(), *head.parameters()])
    assert [one.kind for one in run.diagnose().findings] == ["detach"]


def test_a_model_of_anothers_residuals_has_its_own_baseline(way, model):
    with way() as run:
        fit(model, 0.05)
        left = Y - model(X).detach()
        fit(nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 1)), 1e-4, left)
    assert [one.kind for one in run.diagnose().findings] == ["bad-rate"]
    assert run.history().baselines == {"loss": pytest.approx(left.var(correction=0).item(), rel=1e-3)}


def test_a_backbone_may_be_tried_on_the_next_stages_data(way, model):
    other = 5 - X
    with way() as run:
        fit(model, 0.05)
        with torch.no_grad():
            before = F.mse_loss(model(other), Y).item()
        model.requires_grad_(False)
        model[2] = nn.Linear(16, 1)
        fit(model, 0.002, x=other, steps=30, weights=list(model[2].parameters()))
    assert before > Y.var()
    assert colour(diagnosis := run.diagnose()) == "amber" and "Unless that is the test" in str(diagnosis), diagnosis


def test_a_students_optimizer_that_holds_the_teacher(way, model):
    with way() as run:
        fit(model, 0.05)
        student, optimizer = nn.Linear(4, 1), torch.optim.SGD(model.parameters(), 0.05)
        for _ in range(20):
            with torch.no_grad():
                taught = model(X)
            optimizer.zero_grad()
            F.mse_loss(student(X), taught).backward()
            optimizer.step()
    (finding,) = run.diagnose().findings
    assert finding.headline.endswith("the optimizer holds another model's weights")


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_search_for_the_rate_is_no_failure_if_training_follows(way, model, by_hand):
    labels = (Y > 0).float()
    searched = copy.deepcopy(model)
    with way() as run:
        optimizer = None if by_hand else torch.optim.SGD(searched.parameters())
        for rate in torch.logspace(-3, 2.2, 60).tolist():
            searched.zero_grad()
            (loss := F.binary_cross_entropy_with_logits(searched(X), labels)).backward()
            if optimizer:
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()
            for weight in searched.parameters() if by_hand else ():
                weight.data -= rate * weight.grad
        fit(model, 0.05)
    assert loss > 0.7 and colour(diagnosis := run.diagnose()) == "green", diagnosis
