"""The baseline of a loss that weights, masks or shifts its errors, against a constant that plain autograd fits."""

import numpy
import pytest
import torch
import torch.nn.functional as F
from snippets import colour
from torch import nn

import gradviz

SIZE = 1024
random = torch.Generator().manual_seed(0)
X, NOISE = torch.randn(2, SIZE, 3, generator=random)
Y = X @ torch.tensor([[1.0], [2], [3]])
OFFSET, POSITIVE, YES = 2 * X[:, :1] + 3, (Y / 4).exp(), (Y > 1).float()
WEIGHTS = torch.rand(SIZE, 1, generator=random) * (1 + 4 * YES)
LABELS = (X[:, 0] > 0.5).long() + (X[:, 1] > 0).long()
ONE_HOT, OF_CLASSES = F.one_hot(LABELS, 3).float(), torch.tensor([1.0, 0.1, 10])


def each_class_loss(z, labels=LABELS):
    return F.cross_entropy(z, labels, reduction="none")


def each_binary_loss(p):
    return F.binary_cross_entropy_with_logits(p, YES, reduction="none")


OF_ONE_OUTPUT = {
    "shifted after": lambda p: (p - Y - 4).square().mean(),
    "shifted far": lambda p: (10 * p - Y - 100).square().mean(),
    "shifted and absolute": lambda p: (Y - p + 4).abs().mean(),
    "scaled and shifted": lambda p: ((p - Y) * 3 - 5).square().mean(),
    "two subtractions": lambda p: (p - Y - OFFSET).square().mean(),
    "subtracted first": lambda p: F.mse_loss(Y / 2 - p, Y),
    "residual": lambda p: F.mse_loss(Y / 2 + p, Y),
    "residual clamped": lambda p: F.mse_loss((Y / 2 + p).clamp(-5, 5), Y.clamp(-5, 5)),
    "residual flattened": lambda p: F.mse_loss((Y / 2 - p).double().view(-1), Y.double().view(-1)),
    "residual squashed": lambda p: F.mse_loss((Y / 2 + p).sigmoid(), Y.sigmoid()),
    "residual picked": lambda p: F.mse_loss((Y / 2 + p)[YES > 0], Y[YES > 0]),
    "prior and sigmoid": lambda p: F.binary_cross_entropy((X[:, 2:] * 2 + p).sigmoid(), YES),
    "residual in place": lambda p: F.l1_loss(p.add_(Y / 2), Y),
    "quantile": lambda p: torch.maximum(0.9 * (error := Y - p), -0.1 * error).mean(),
    "one-sided": lambda p: (10 * (Y - p).relu() + (p - Y).relu()).mean(),
    "weighted": lambda p: (WEIGHTS * (p - Y) ** 2).mean(),
    "weighted by argument": lambda p: F.mse_loss(p, Y, weight=WEIGHTS),
    "weighted before": lambda p: F.mse_loss(p * WEIGHTS, Y * WEIGHTS),
    "masked": lambda p: (YES * F.l1_loss(p, Y, reduction="none")).sum() / YES.sum(),
    "masked before": lambda p: F.mse_loss(p * YES, Y * YES),
    "filled before": lambda p: F.mse_loss(p.masked_fill(YES == 0, 0), Y * YES),
    "target where masked": lambda p: F.mse_loss(torch.where(YES > 0, p, Y), Y),
    "indexed after": lambda p: (p - Y)[YES > 0].square().mean(),
    "relative": lambda p: ((p - POSITIVE).abs() / POSITIVE).mean(),
    "logits weighted": lambda p: F.binary_cross_entropy_with_logits(p, YES, weight=1 + 9 * YES),
    "logits masked": lambda p: (each_binary_loss(p) * (Y > 0)).sum() / (Y > 0).sum(),
    "probabilities weighted": lambda p: F.binary_cross_entropy(p.sigmoid(), YES, weight=1 + 9 * YES),
    "probabilities masked before": lambda p: F.binary_cross_entropy(p.sigmoid() * (Y > 0), YES),
    "binary by hand weighted": lambda p: -(10 * (YES * F.logsigmoid(p)) + (1 - YES) * F.logsigmoid(-p)).mean(),
}
OF_THREE_OUTPUTS = {
    "classes weighted after": lambda z: (each_class_loss(z) * OF_CLASSES[LABELS]).mean(),
    "soft and weighted": lambda z: F.cross_entropy(z, ONE_HOT, weight=OF_CLASSES),
    "soft and masked": lambda z: (each_class_loss(z, ONE_HOT) * (LABELS > 0)).mean(),
    "one-hot weighted": lambda z: -(ONE_HOT * z.log_softmax(1) * OF_CLASSES).sum(1).mean(),
    "focal weighted": lambda z: (OF_CLASSES[LABELS] * (1 - (-(ce := each_class_loss(z))).exp()) ** 2 * ce).mean(),
    "residual cropped": lambda z: F.mse_loss((X + z)[..., None].permute(0, 2, 1)[..., 1:], 2 * X[:, None, 1:] + 3),
    "prior and log-softmax": lambda z: F.nll_loss((z + ONE_HOT * YES * 3).log_softmax(1), LABELS),
    "classes ruled out": lambda z: F.cross_entropy(z.masked_fill(ONE_HOT.roll(1, 1).bool(), -torch.inf), LABELS),
}
LOSSES = OF_ONE_OUTPUT | OF_THREE_OUTPUTS


def trained(outputs, inputs, loss):
    torch.manual_seed(1)
    model = nn.Linear(3, outputs)
    optimizer = torch.optim.Adam(model.parameters(), 0.3)
    with gradviz.watch() as run:
        for _ in range(100):
            optimizer.zero_grad()
            loss(model(inputs)).backward()
            optimizer.step()
    return run


def learns(run):
    return next(row.status for row in run.diagnose().checks if row.name == "it learns")


@pytest.mark.parametrize("name", LOSSES)
def test_only_a_model_that_uses_its_input_beats_the_baseline(name):
    loss, outputs = LOSSES[name], 1 if name in OF_ONE_OUTPUT else 3
    constant = torch.zeros(outputs, requires_grad=True)
    optimizer = torch.optim.Adam([constant], 0.3)
    for step in range(200):
        optimizer.param_groups[0]["lr"] = 0.3 * (1 - step / 200)
        optimizer.zero_grad()
        (best := loss(constant.expand(SIZE, outputs).clone())).backward()
        optimizer.step()
    blind = trained(outputs, NOISE, loss)
    assert blind.history().baselines == {"loss": pytest.approx(best.item(), rel=0.02)}
    assert colour(blind.diagnose()) != "green"
    assert learns(trained(outputs, X, loss)) == "passed"


TAUGHT = X / 8 + torch.tensor([2.0, 0, -1])
SOFT = {
    "distillation": lambda z, at: F.cross_entropy(z, TAUGHT[at].softmax(1)),
    "by hand": lambda z, at: -(TAUGHT[at].softmax(1) * z.log_softmax(1)).sum(1).mean(),
    "divergence": lambda z, at: F.kl_div(z.log_softmax(1), TAUGHT[at].softmax(1), reduction="batchmean"),
    "grey pixels": lambda z, at: F.binary_cross_entropy(z.sigmoid(), TAUGHT[at].sigmoid(), reduction="sum"),
    "weighted": lambda z, at: F.binary_cross_entropy_with_logits(z, TAUGHT[at].sigmoid(), pos_weight=OF_CLASSES),
    "smoothed": lambda z, at: F.cross_entropy(z, LABELS[at], label_smoothing=0.8),
}


@pytest.mark.parametrize("name", SOFT)
@pytest.mark.parametrize(("inputs", "expected"), [(X, "green"), (NOISE, "amber")], ids=["sound", "blind"])
def test_soft_targets_are_judged_above_their_own_entropy(name, inputs, expected):
    torch.manual_seed(1)
    model = nn.Linear(3, 3)
    optimizer = torch.optim.Adam(model.parameters(), 0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 200)
    with gradviz.watch() as run:
        for at in torch.randint(SIZE, (200, 64)):
            optimizer.zero_grad()
            SOFT[name](model(inputs[at]), at).backward()
            optimizer.step()
            schedule.step()
    assert colour(diagnosis := run.diagnose()) == expected, diagnosis
    assert learns(run) != "skipped"


def test_large_steps_that_reach_the_entropy_are_not_said_to_leave_the_loss_standing():
    torch.manual_seed(0)
    model, taught = nn.Sequential(nn.Linear(3, 64), nn.ReLU(), nn.Linear(64, 3)), (X / 6).softmax(1)
    optimizer = torch.optim.SGD(model.parameters(), 3.0)
    with gradviz.watch() as run:
        for _ in range(200):
            optimizer.zero_grad()
            F.cross_entropy(model(X), taught).backward()
            optimizer.step()
    assert (model(X).softmax(1) - taught).abs().mean() < 0.01
    assert colour(diagnosis := run.diagnose()) == "green", diagnosis


def test_the_loss_of_a_perfect_prediction_is_given():
    run = trained(3, NOISE, lambda z: SOFT["distillation"](z, ...))
    entropy = torch.distributions.Categorical(logits=TAUGHT).entropy().mean()
    assert f"a perfect one {entropy:.3g}" in " ".join(str(run.diagnose()).split())


@pytest.mark.parametrize(
    "own", [lambda p: p * (p > 0), lambda p: p + (p.clamp(min=0) - p).detach()], ids=["mask", "straight through"]
)
def test_a_constant_is_not_given_what_the_model_decided(own):
    run = trained(1, X, lambda p: F.mse_loss(own(p), Y.relu()))
    assert run.history().baselines == {"loss": pytest.approx(Y.relu().var(correction=0).item(), rel=1e-3)}


def test_a_loss_that_a_constant_can_lower_without_end_is_not_judged():
    def loss(z):
        kept = each_class_loss(z[:, :3])
        return (kept - 0.01 * each_class_loss(z[:, 3:], LABELS.roll(1))).mean()

    assert learns(trained(6, X, loss)) == "skipped"


def test_infinite_scores_raise_nothing_where_numpy_is_strict():
    with numpy.errstate(all="raise"):
        assert colour(trained(3, NOISE, LOSSES["classes ruled out"]).diagnose()) != "green"


def test_the_mask_is_the_one_of_its_time():
    mask = YES.clone()
    run = trained(1, NOISE, lambda p: F.mse_loss(p * mask, Y * mask))
    mask.fill_(1)
    expected = Y[YES > 0].var(correction=0) * YES.mean()
    assert run.history().baselines == {"loss": pytest.approx(expected.item(), rel=1e-3)}


@pytest.mark.parametrize("spelling", ["by example", "by column"])
def test_the_weights_of_many_classes_are_no_rewards(spelling):
    labels, weights = (X[:, 0] * 2 + 3).clamp(0, 5).long(), torch.arange(1.0, 7) ** 2
    losses = {
        "by example": lambda z: (each_class_loss(z, labels) * weights[labels]).mean(),
        "by column": lambda z: -(F.one_hot(labels) * z.log_softmax(1) * weights).sum(1).mean(),
    }
    mass = labels.bincount() * weights / SIZE
    run = trained(6, NOISE, losses[spelling])
    assert run.history().baselines == {
        "loss": pytest.approx(-(mass * (mass / mass.sum()).log()).sum().item(), rel=0.01)
    }
    assert colour(run.diagnose()) == "amber"


@pytest.mark.parametrize(
    "loss",
    [
        lambda p: ((p - Y.where(YES > 0, -999)).square() * YES).mean(),
        lambda p: (1e4 * p + 1e5 - (1e4 * Y + 1e5)).square().mean(),
    ],
    ids=["a filler that is masked", "outputs that are scaled up"],
)
def test_large_targets_are_not_blamed_if_the_model_need_not_reach_them(loss):
    assert colour(diagnosis := trained(1, NOISE, loss).diagnose()) == "amber", diagnosis
    assert "classes" not in str(diagnosis)


@pytest.mark.parametrize("target", [X * 3 / 3, X + torch.tensor([0.1, 0.7, 1.3])], ids=["identity", "shift"])
def test_a_residual_that_is_meant_to_be_constant_is_not_judged(target):
    assert learns(trained(3, X, lambda z: F.mse_loss(X + z, target))) == "skipped"


@pytest.mark.parametrize("size", [(), (3,)])
def test_an_offset_that_is_fitted_alone_is_no_constant_prediction(size):
    offset, target = torch.zeros(size, requires_grad=True), X + 2 + 0.1 * NOISE
    with gradviz.watch() as run:
        for _ in range(60):
            F.mse_loss(X + (2 * offset).expand_as(X), target).backward()
            with torch.no_grad():
                offset -= 0.02 * offset.grad
                offset.grad = None
    assert run.history().baselines == {"loss": pytest.approx(target.var(0, correction=0).mean().item(), rel=1e-3)}
    assert learns(run) == "passed"


def test_a_residual_model_with_large_inputs_is_told_to_scale_its_targets_too():
    raw = 300 * X
    (finding,) = trained(3, raw, lambda z: F.mse_loss(raw + z, raw + NOISE)).diagnose().findings
    assert finding.kind == "bad-inputs" and "targets too" in finding.fix


def test_a_residual_model_has_to_beat_a_plain_constant_too():
    run = trained(1, X, lambda p: F.mse_loss(9 * NOISE[:, :1] + p, Y))
    assert run.history().baselines == {"loss": pytest.approx(Y.var(correction=0).item(), rel=1e-3)}
    assert colour(run.diagnose()) != "green"
