"""Whether a run learns: the baseline and the activations against plain PyTorch, and verdicts on whole programs."""

import copy
import gc
import json
import math
import weakref
from unittest.mock import ANY

import pytest
import rates
import torch
import torch.nn.functional as F
import transformers
from programs import REPORTS, each, programs_in
from snippets import colour
from torch import nn

import gradviz
from gradviz.data.finding import OF_LEARNING
from gradviz.tracing.glimpses.step import StepGlimpse
from gradviz.views.history import telling_metric

pytestmark = pytest.mark.filterwarnings("ignore")
each_way = pytest.mark.parametrize("way", [gradviz.trace, gradviz.watch])
#: The faults of these lie where torch cannot see them, or in a run that is too short to judge.
MISSED = (
    "annotations_half_wrong",
    "file_lists_unsorted",
    "source_used_as_target",
    "three_steps_in_all",
)
#: One of the later reports for each check that no other test here has.
LATER = (
    "blue_first_at_test_time",
    "not_lowercased_after_loading",
    "inference_images_poor",
    "captions_only_padding",
    "text_reader_gives_blanks",
    "losses_jump_at_cycle_peak",
    "no_unchosen_examples",
    "force_term_with_zero_weight",
    "skipgram_objective_minimised",
    "unet_cannot_overfit",
    "other_output_each_launch",
    "worse_one_image_at_a_time",
    "one_scene_at_a_time",
    "last_layer_renamed_for_inference",
    "padding_without_attention_mask",
    "backbone_never_thawed",
    "softmax_over_one_channel",
    "other_task_prompt_in_use",
    "outcome_among_the_columns",
    "holes_in_depth_maps",
    "badinputs_vocabulary_built_again",
    "vocabulary_file_garbled",
    "batch_norm_averages_too_slow",
    "belief_maps_all_empty",
    "each_file_numbers_its_classes",
    "half_decoder_black_images",
    "rare_emotion_never_predicted",
    "adapter_file_of_one_kilobyte",
)
TRIED = ("bad-", "wrong-mode", "other")


def diagnosis_of(function):
    with gradviz.watch() as run:
        function()
    assert run.recorder.record.fault is None
    return run.diagnose()


@pytest.mark.slow
@each(one for one in REPORTS if one.kinds[0].startswith(TRIED) and not one.path.stem.endswith(MISSED))
def test_a_report_gets_its_kind_and_line(program):
    program.assert_blamed(diagnosis_of(program.load()["broken"]))


@pytest.mark.slow
@each(programs_in("lookalikes"))
def test_what_only_looks_like_a_fault_gets_no_finding(program, request):
    if program.labels.get("IS_ACCUSED"):
        request.applymarker(pytest.mark.xfail(strict=True, reason="it gets a likely finding"))
    diagnosis = diagnosis_of(program.load()["healthy"])
    assert diagnosis.ok and (colour(diagnosis) == "green" or program.labels.get("MAY_BE_AMBER")), diagnosis


def data(size=512):
    torch.manual_seed(0)
    x = torch.randn(size, 16)
    return x, (x[:, 0] > 0.5).long() + (x[:, 1] > 0).long()


def mlp(*middle, outputs=3):
    return nn.Sequential(nn.Linear(16, 32), *(middle or [nn.ReLU()]), nn.Linear(32, outputs))


def fit(model, x, y, loss=F.cross_entropy, *, steps=60, rate=0.02, batch=64, shuffle=True, kind=torch.optim.Adam):
    optimizer = kind(model.parameters(), rate)
    for step in range(steps):
        rows = torch.randperm(len(x))[:batch] if shuffle else (torch.arange(batch) + step * batch) % len(x)
        optimizer.zero_grad()
        (value := loss(model(x[rows]), y[rows])).backward()
        optimizer.step()
    return value.item()


def focal(logits, y):
    each = F.cross_entropy(logits, y, reduction="none")
    return ((1 - (-each).exp()) ** 0.5 * each).mean()


def binary_by_hand(logits, y):
    p = logits.sigmoid()
    return -(y * p.log() + (1 - y) * (1 - p).log()).mean()


def masked(logits, y):
    return (F.cross_entropy(logits, y, reduction="none") * (y > 0)).sum() / (y > 0).sum()


ON_CLASSES = {
    "cross entropy": F.cross_entropy,
    "weighted": lambda z, y: F.cross_entropy(z, y, weight=torch.tensor([1.0, 0.2, 5.0])),
    "smoothed sum": lambda z, y: 3 * F.cross_entropy(z, y, label_smoothing=0.2, reduction="sum"),
    "ignoring": lambda z, y: F.nll_loss(z.log_softmax(1), y, ignore_index=1),
    "masked": masked,
    "focal": focal,
    "gathered": lambda z, y: -z.log_softmax(-1).gather(1, y[:, None]).mean(),
    "indexed": lambda z, y: -z.softmax(1)[torch.arange(len(y)), y].log().mean(),
    "one-hot": lambda z, y: -(F.one_hot(y, 3) * z.log_softmax(1)).sum(1).mean(),
    "scattered": lambda z, y: F.cross_entropy(z, torch.zeros(len(y), 3).scatter_(1, y[:, None], 1.0)),
    "soft": lambda z, y: F.cross_entropy(z, F.one_hot(y, 3).float()),
    "minus first": lambda z, y: (-F.one_hot(y, 3) * z.log_softmax(1)).sum(1).mean(),
    "log-sum-exp": lambda z, y: (z.logsumexp(1) - z.gather(1, y[:, None])[:, 0]).mean(),
    "log-softmax by hand": lambda z, y: -(z - z.exp().sum(-1).log().unsqueeze(-1))[range(len(y)), y].mean(),
    "clamped": lambda z, y: -z.softmax(1).clamp(min=1e-9)[torch.arange(len(y)), y].log().mean(),
    "categorical": lambda z, y: -torch.distributions.Categorical(logits=z).log_prob(y).mean(),
    "margin": F.multi_margin_loss,
}
ON_NUMBERS = {
    "squared": F.mse_loss,
    "absolute by hand": lambda z, y: (y * 3 - z).abs().mean(),
    "root": lambda z, y: (z - y).square().mean().sqrt(),
    "logits": lambda z, y: F.binary_cross_entropy_with_logits(z, y, pos_weight=torch.tensor(4.0)),
    "binary by hand": binary_by_hand,
    "binary with two minuses": lambda z, y: (-y * F.logsigmoid(z) - (1 - y) * F.logsigmoid(-z)).mean(),
    "hinge": lambda z, y: (1 - z * (2 * y - 1)).clamp(min=0).mean(),
    "dice": lambda z, y: 1 - 2 * ((p := z.softmax(1)) * y).sum() / (p.sum() + y.sum()),
    "cosine": lambda z, y: 1 - F.cosine_similarity(z, y).mean(),
    "normal": lambda z, y: -torch.distributions.Normal(z, 1.0).log_prob(y).mean(),
    "distance": lambda z, y: F.pairwise_distance(z, y).mean(),
}


each_loss = pytest.mark.parametrize("name", [*ON_CLASSES, *ON_NUMBERS])


def loss_and_data(name):
    x, y = data(256)
    return (ON_CLASSES[name], x, y) if name in ON_CLASSES else (ON_NUMBERS[name], x, F.one_hot(y, 3).float())


@each_loss
def test_a_run_that_does_not_learn_is_not_green_however_its_loss_is_written(name):
    loss, x, y = loss_and_data(name)
    diagnosis = diagnosis_of(lambda: fit(mlp(), x, y, loss, steps=45, batch=256, rate=1e-5))
    assert diagnosis.findings[0].kind == "bad-rate" and "too low" in str(diagnosis)


@pytest.mark.parametrize(
    "loss",
    [
        lambda z, y: -torch.distributions.Categorical(logits=z).log_prob(y).mul(torch.rand(len(y))).mean(),
        lambda z, y: (z.logsumexp(1) - z[range(len(y)), y])[z.argmax(1) != y].sum(),
        lambda z, y: (z.logsumexp(1) - z.max(1).values).mean(),
        lambda z, y: F.gaussian_nll_loss(z[:, 0], y.float(), z[:, 1].exp()),
    ],
    ids=["rewards", "its own mistakes", "no targets", "no floor"],
)
def test_no_constant_is_fitted_where_it_would_mislead(loss):
    diagnosis = diagnosis_of(lambda: fit(mlp(), *data(256), loss, steps=45, batch=256, rate=1e-5))
    assert row(diagnosis, "it learns").status == "skipped"


@each_loss
def test_the_baseline_is_what_a_fitted_constant_gets(name):
    loss, x, y = loss_and_data(name)
    constant = torch.full((3,), 0.1, requires_grad=True)
    optimizer = torch.optim.Adam([constant], 0.03)
    for _ in range(300):
        optimizer.zero_grad()
        (best := loss(constant.expand(256, 3), y)).backward()
        optimizer.step()
    with gradviz.watch() as run:
        fit(mlp(), x, y, loss, steps=45, batch=256)
    assert run.history().baselines == {"loss": pytest.approx(best.item(), rel=0.04)}
    assert colour(run.diagnose()) == "green", run.diagnose()


@each_way
def test_activations_are_those_that_hooks_see(way):
    x, y = data()
    model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(True), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 3))
    with torch.no_grad():
        model[0].bias[:12], model[2].bias[:8] = -9, 9
    twin, seen = copy.deepcopy(model), {1: [], 3: []}
    for at in seen:
        twin[at].register_forward_hook(lambda _, __, out, at=at: seen[at].append(out) or out.retain_grad())
    fit(twin, x, y, steps=130, shuffle=False)
    with way() as run:
        fit(model, x, y, steps=130, shuffle=False)
    assert all(map(torch.equal, model.parameters(), twin.parameters()))
    history = run.history()
    for at, flat in ((1, lambda out: out == 0), (3, lambda out: out.abs() >= 0.99)):
        tables = (history.dead_units, history.activation_std, history.activation_grad)
        rows = zip(history.steps, *(table[f"model.{at - 1}"] for table in tables), strict=True)
        measured = [row for row in rows if row[1] is not None]
        assert measured[0][0] == 1 and measured[-1][0] > 80 and len(measured) < 25
        for step, *numbers in measured:
            out = seen[at][step - 1]
            expected = flat(out).all(0).float().mean(), out.std(correction=0), out.grad.norm()
            assert numbers == pytest.approx([float(one) for one in expected], rel=1e-4), step
    assert "model.4" not in history.dead_units and colour(run.diagnose()) == "green"
    figure = history.heatmap("dead_units")
    assert figure.data[0].z[0][0] == pytest.approx(12 / 32, abs=0.01) and len(figure.data[0].x) == len(measured)
    assert [trace.y[0] for trace in figure.data if trace.name == "best constant"] == [
        pytest.approx(history.baselines["loss"], rel=1e-4)
    ]


def dead_at_the_start(model):
    nn.init.constant_(model[0].bias[1:], -20)
    return model


def started_with(spread, model):
    for weight in model.parameters():
        nn.init.normal_(weight, std=spread * (weight.dim() > 1))
    return model


def deep():
    return mlp(nn.ReLU(), *(one for _ in range(2) for one in (nn.Linear(32, 32), nn.ReLU())))


def sorted_by_class(x, y):
    return x[y.argsort()], y[y.argsort()]


#: The kind, words of the finding, the run, and the run with the printed fix.
FAULTS = {
    "high rate": (
        "bad-rate",
        "lower the learning rate from 0.8 to 0.08",
        lambda x, y: fit(
            mlp(nn.ReLU(), nn.Linear(32, 32), nn.ReLU()), x.abs() + 1, x[:, 0].abs().long().clamp(max=2), rate=0.8
        ),
        lambda x, y: fit(
            mlp(nn.ReLU(), nn.Linear(32, 32), nn.ReLU()),
            x.abs() + 1,
            x[:, 0].abs().long().clamp(max=2),
            rate=0.008,
            steps=300,
        ),
    ),
    "low rate": (
        "bad-rate",
        "raise the learning rate from 1e-05 to 0.001",
        lambda x, y: fit(mlp(), x, y, rate=1e-5),
        lambda x, y: fit(mlp(), x, y, rate=1e-3, steps=100),
    ),
    "large inputs": (
        "bad-inputs",
        "too large",
        lambda x, y: fit(mlp(nn.Tanh()), x * 30 + 5000, y),
        lambda x, y: fit(mlp(nn.Tanh()), x, y),
    ),
    "large targets": (
        "bad-labels",
        "too large",
        lambda x, y: fit(mlp(outputs=1), x, 1e5 + 1e3 * x[:, :1], F.mse_loss),
        lambda x, y: fit(mlp(outputs=1), x, x[:, :1], F.mse_loss),
    ),
    "dead units": (
        "bad-model",
        "97% of the relu units",
        lambda x, y: fit(dead_at_the_start(mlp(outputs=16)), x, x, F.mse_loss),
        lambda x, y: fit(mlp(outputs=16), x, x, F.mse_loss),
    ),
    "small first weights": (
        "bad-model",
        "first weights are too small",
        lambda x, y: fit(started_with(1e-4, deep()), x, y, kind=torch.optim.SGD, rate=0.2),
        lambda x, y: fit(deep(), x, y, kind=torch.optim.SGD, rate=0.2, steps=150),
    ),
    "large first weights": (
        "bad-model",
        "first weights are too large",
        lambda x, y: fit(started_with(3, deep()), x, y, rate=0.003),
        lambda x, y: fit(deep(), x, y, rate=0.003),
    ),
    "out of reach": (
        "bad-model",
        "never above 1",
        lambda x, y: fit(nn.Sequential(mlp(outputs=1), nn.Tanh()), x, 5 + x[:, :1], F.mse_loss),
        lambda x, y: fit(mlp(outputs=1), x, 5 + x[:, :1], F.mse_loss),
    ),
    "sorted": (
        "bad-labels",
        "sorted by class",
        lambda x, y: fit(mlp(), *sorted_by_class(x, y), batch=16, shuffle=False),
        lambda x, y: fit(mlp(), *sorted_by_class(x, y), batch=16),
    ),
    "all ignored": (
        "bad-labels",
        "ignores every label",
        lambda x, y: fit(mlp(), x, y * 0 - 100),
        lambda x, y: fit(mlp(), x, y),
    ),
    "no probabilities": (
        "bad-labels",
        "range from 0 to 255",
        lambda x, y: fit(mlp(outputs=1), x, 255.0 * (x[:, :1] > 0), F.binary_cross_entropy_with_logits),
        lambda x, y: fit(mlp(outputs=1), x, 1.0 * (x[:, :1] > 0), F.binary_cross_entropy_with_logits),
    ),
}


@each_way
@pytest.mark.parametrize("name", FAULTS)
def test_a_failure_is_explained_and_its_fix_learns(name, way):
    kind, words, broken, fixed = FAULTS[name]
    with way() as run:
        broken(*data())
    first = run.diagnose().findings[:1]
    assert [one.kind for one in first] == [kind] and words in f"{first[0].message} {first[0].fix}", run.diagnose()
    diagnosis = diagnosis_of(lambda: fixed(*data()))
    assert colour(diagnosis) == "green" and row(diagnosis, "it learns").status == "passed", diagnosis


def row(diagnosis, name):
    return next(check for check in diagnosis.checks if check.name == name)


def test_no_row_is_ticked_beside_a_finding_of_its_kind():
    x, y = data()
    diagnosis = diagnosis_of(lambda: fit(mlp(), x / 1e4, y, rate=0.002))
    assert diagnosis.findings[0].kind == "bad-inputs" and row(diagnosis, "it learns").status == "failed"
    assert (row(diagnosis, "inputs").status, row(diagnosis, "labels").status) == ("skipped", "passed")


def test_an_unexplained_failure_is_amber_and_a_short_run_is_skipped():
    x, y = data(20_000)
    diagnosis = diagnosis_of(lambda: fit(mlp(), x, y.flip(0), rate=0.003, steps=100))
    assert colour(diagnosis) == "amber" and "does not learn" in diagnosis.to_dict()["headline"]
    assert "one batch" in row(diagnosis, "it learns").detail
    short = diagnosis_of(lambda: fit(mlp(), x, y.flip(0), steps=20))
    assert colour(short) == "green" and row(short, "it learns").status == "skipped"


def test_a_run_that_learns_little_with_a_dead_layer_is_amber():
    x, _ = data()
    diagnosis = diagnosis_of(lambda: fit(dead_at_the_start(mlp(outputs=2)), x, x[:, :2], F.mse_loss, steps=100))
    assert colour(diagnosis) == "amber" and "97% of the relu units" in diagnosis.notes[0].text, diagnosis


def test_a_gradient_that_updates_a_weight_by_hand_is_no_input():
    (x, y), model = data(20_000), mlp()
    with gradviz.watch() as run:
        for rows in torch.arange(12_800).split(128):
            model.zero_grad()
            (1e-3 * F.cross_entropy(model(x[rows]), y.flip(0)[rows])).backward()
            for weight in model.parameters():
                weight.data.add_(weight.grad, alpha=-100)
    assert colour(run.diagnose()) == "amber", run.diagnose()


def test_a_run_that_learns_little_with_large_steps_is_amber():
    x, _ = data(20_000)
    y = (x[:, 0] + 1.3 * torch.randn(len(x)) > 0).long()
    slow, fast = (diagnosis_of(lambda rate=rate: fit(mlp(), x, y, rate=rate, batch=512)) for rate in (0.01, 0.18))
    assert colour(slow) == "green" and colour(fast) == "amber" and "large steps" in fast.to_dict()["headline"], fast


def test_the_steps_of_a_few_small_weights_are_not_large():
    x, _ = data(20_000)
    model = nn.Linear(1, 1)
    nn.init.constant_(model.weight, 1e-3)
    diagnosis = diagnosis_of(lambda: fit(model, x[:, :1], 0.5 * x[:, :1] + x[:, 1:2], F.mse_loss, rate=0.05, batch=512))
    assert colour(diagnosis) == "green", diagnosis


def test_a_tied_embedding_keeps_its_own_activations():
    model = nn.Sequential(nn.Embedding(9, 4), nn.Linear(4, 9, bias=False))
    model[1].weight, ids = model[0].weight, torch.arange(9)
    spread = float(model[0](ids).std(correction=0))
    with gradviz.watch() as run:
        fit(model, ids, ids, steps=3)
    assert run.history().activation_std["model.0"][0] == pytest.approx(spread)


def test_a_compiled_model_is_held_to_the_baseline_too():
    x, y = data(20_000)
    model = torch.compile(mlp(), backend="eager")
    assert "does not learn" in str(diagnosis_of(lambda: fit(model, x, y.flip(0), rate=0.003, steps=100)))


def test_targets_that_are_shifted_twice():
    config = transformers.GPT2Config(vocab_size=20, n_embd=16, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)

    def train(shift):
        model = transformers.GPT2LMHeadModel(config)
        optimizer = torch.optim.Adam(model.parameters(), 0.01)
        for _ in range(12):
            ids = (torch.randint(19, (8, 1)) + torch.arange(12)) % 19 + 1
            optimizer.zero_grad()
            model(ids[:, :-1], labels=ids[:, shift : 11 + shift]).loss.backward()
            optimizer.step()

    assert "shifted twice" in str(diagnosis_of(lambda: train(1))) and diagnosis_of(lambda: train(0)).ok


def test_a_loss_that_leaves_out_the_first_prediction_is_not_shifted_twice():
    ids = (torch.randint(19, (64, 1)) + torch.arange(12)) % 19
    model = nn.Sequential(nn.Embedding(19, 8), nn.Linear(8, 19))

    def loss(logits, ids):
        return F.cross_entropy(logits[:, 1:-1].flatten(0, 1), ids[:, 2:].flatten())

    assert diagnosis_of(lambda: fit(model, ids, ids, loss, steps=12)).ok


@pytest.mark.parametrize(("unknown", "expected"), [(19, "amber"), (3, "green")])
def test_a_token_in_use_that_training_never_had(unknown, expected):
    def scored():
        ids, model = torch.randint(19, (256, 8)), nn.Sequential(nn.EmbeddingBag(20, 8), nn.Linear(8, 2))
        fit(model, ids, (ids < 2).any(1).long())
        return model(ids.masked_fill(ids > 13, unknown)).argmax(1).tolist()

    assert colour(diagnosis_of(scored)) == expected


@pytest.mark.parametrize(("stays_at_zero", "kinds"), [(False, []), (True, ["exploding"])])
def test_a_huge_gradient_in_the_first_step_alone_is_no_fault(stays_at_zero, kinds):
    (x, y), model, token = data(), mlp(), nn.Parameter(torch.zeros(16))
    optimizer = torch.optim.Adam([*model.parameters(), token], 0.02)
    with gradviz.watch() as run:
        for _ in range(30):
            optimizer.zero_grad()
            given = token - token.detach() if stays_at_zero else token
            F.cross_entropy(model(x + F.layer_norm(given, (16,), eps=1e-14)), y).backward()
            optimizer.step()
    assert [finding.kind for finding in run.diagnose().findings] == kinds


class AlwaysDrops(nn.Module):
    def forward(self, x):
        return F.dropout(x.relu(), 0.2)


class DropsPaths(nn.Module):
    def forward(self, x):
        return x.relu() * (x.new_empty(len(x), 1).bernoulli_(0.9) if self.training else 0.9)


def reloaded(model, rename):
    other = mlp()
    other.load_state_dict({rename + name: one for name, one in model.state_dict().items()}, strict=False)
    return other


def enlarged(model):
    """The norm that follows its first layer undoes this."""
    for weight in (model := copy.deepcopy(model))[0].parameters():
        weight.data *= 1e6
    return model


USES = {
    "dropout": ("wrong-mode", nn.Dropout(), lambda m, x, y: m(x).argmax(1), lambda m, x, y: m.eval()(x).argmax(1)),
    "by hand": ("wrong-mode", DropsPaths(), lambda m, x, y: m(x).argmax(1), lambda m, x, y: m.eval()(x).argmax(1)),
    "functional dropout": ("wrong-mode", AlwaysDrops(), lambda m, x, y: m.eval()(x).argmax(1), None),
    "scale": ("bad-inputs", nn.ReLU(), lambda m, x, y: m(x * 255).argmax(1), lambda m, x, y: m(x).argmax(1)),
    "keys": (
        "wrong-weights",
        nn.ReLU(),
        lambda m, x, y: reloaded(m, "module.")(x).argmax(1),
        lambda m, x, y: reloaded(m, "")(x).argmax(1),
    ),
    "never loaded": (
        "wrong-weights",
        nn.ReLU(),
        lambda m, x, y: (m(x).argmax(1), m.state_dict(), mlp()(x).argmax(1)),
        lambda m, x, y: (m.state_dict(), mlp()(x).argmax(1), m(x).argmax(1)),
    ),
    "classes": (
        "bad-labels",
        nn.ReLU(),
        lambda m, x, y: m(x).argmax(1) == (y + 1) % 3,
        lambda m, x, y: m(x).argmax(1) == y,
    ),
    "overflow": (
        "non-finite",
        nn.LayerNorm(32),
        lambda m, x, y: enlarged(m).half()(x.half()).argmax(1),
        lambda m, x, y: enlarged(m).bfloat16()(x.bfloat16()).argmax(1),
    ),
    "missing values": (
        "bad-inputs",
        nn.ReLU(),
        lambda m, x, y: m(x.index_fill(1, torch.tensor(3), math.nan)).argmax(1),
        lambda m, x, y: m(x.index_fill(0, torch.arange(100), math.nan)).argmax(1),
    ),
    "scale, with good answers": ("bad-inputs", nn.ReLU(), lambda m, x, y: m(x * 255).argmax(1) == y, None),
    "broadcast": (
        "wrong-metric",
        nn.ReLU(),
        lambda m, x, y: m(x).argmax(1, keepdim=True) == y,
        lambda m, x, y: m(x).argmax(1) == y,
    ),
}


@each_way
@pytest.mark.parametrize("name", USES)
def test_a_fault_in_use(name, way):
    kind, middle, broken, fixed = USES[name]
    for use, kinds in ((broken, [kind]), (fixed, []))[: 1 + bool(fixed)]:
        x, y = data()
        with way() as run:
            fit(model := mlp(middle.train()), x, y)
            use(model, x, y)
        assert [finding.kind for finding in run.diagnose().findings] == kinds, run.diagnose()


def epochs(validate, *, train_mode=True):
    (x, y), model = data(), mlp(nn.ReLU(), nn.Dropout(0.1))
    optimizer = torch.optim.Adam(model.parameters(), 0.02)

    def run_batch(rows, learn):
        loss = F.cross_entropy(model(x[rows]), y[rows])
        if learn:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return loss.item()

    for _ in range(6):
        if train_mode:
            model.train()
        for rows in torch.randperm(384).split(32):
            run_batch(rows, True)
        validate(model, lambda learn: [run_batch(rows, learn) for rows in torch.arange(384, 512).split(64)])


@each_way
def test_steps_in_eval_mode(way):
    def diagnose(learn, **options):
        with way() as run:
            epochs(lambda model, validate: model.eval() and validate(learn), **options)
        return run.diagnose()

    assert colour(sound := diagnose(False)) == "green", sound
    (leak,) = diagnose(True).findings
    assert leak.kind == "leak" and "From steps 13 and 27," in leak.why
    forgotten = diagnose(False, train_mode=False)
    assert colour(forgotten) == "amber" and "in eval mode" in forgotten.to_dict()["headline"], forgotten


@each_way
def test_a_forgotten_train_comes_before_the_divergence_that_it_causes(way):
    def train(back):
        (x, y), model = data(), mlp(nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, 32), nn.BatchNorm1d(32), nn.ReLU())
        optimizer = torch.optim.SGD(model.parameters(), 0.7, momentum=0.9)
        with way() as run:
            for step in range(60):
                model.train(model.training or back or step % 20 == 0)
                optimizer.zero_grad()
                F.cross_entropy(model(x), y).backward()
                optimizer.step()
                if step % 20 == 2:
                    with torch.no_grad():
                        model.eval()(x)
        return run.diagnose()

    assert [finding.kind for finding in train(back=False).findings] == ["wrong-mode"]
    assert train(back=True).ok


@each_way
@pytest.mark.parametrize(
    ("keep", "kinds"),
    [
        (lambda state: state, ["wrong-weights"]),
        (dict, ["wrong-weights"]),
        (lambda state: {name: one.cpu() for name, one in state.items()}, ["wrong-weights"]),
        (copy.deepcopy, []),
    ],
)
def test_a_best_state_that_is_no_copy(keep, kinds, way):
    (x, y), model = data(), mlp()
    with way() as run:
        fit(model, x, y, steps=30)
        best, before = keep(model.state_dict()), model(x).detach()
        fit(model, x, y, steps=30)
        model.load_state_dict(best)
    assert torch.equal(model(x), before) == (not kinds)
    assert [finding.kind for finding in run.diagnose().findings] == kinds


def test_other_inputs_beside_the_usual_ones_have_an_amber_headline():
    def train():
        x, y = data()
        fit(model := mlp(), x, y)
        with torch.no_grad():
            model(x).argmax(1)
            model(x + 1).argmax(1)

    diagnosis = diagnosis_of(train)
    assert colour(diagnosis) == "amber" and "used on other inputs" in diagnosis.to_dict()["headline"], diagnosis
    assert "with <code># gradviz: ignore[bad-inputs]</code>" in diagnosis._repr_html_()


def test_a_model_that_is_useless_where_it_is_last_scored_is_amber():
    def scored(*targets):
        (x, _), model = data(), mlp(outputs=1)
        fit(model, x, x[:, :1], F.mse_loss)
        with torch.no_grad():
            F.mse_loss(model(x), x[:, targets[0], None])
            F.mse_loss(model(x), x[:, targets[1], None])

    assert "no better than a constant" in diagnosis_of(lambda: scored(1, 2)).to_dict()["headline"]
    assert colour(diagnosis_of(lambda: scored(0, 2))) == colour(diagnosis_of(lambda: scored(0, 0))) == "green"


@each_way
def test_eval_is_not_advised_on_a_line_that_training_runs_too(way):
    def validate(_, batches):
        with torch.no_grad():
            batches(False)

    with way() as run:
        epochs(validate)
    (finding,) = run.diagnose().findings
    assert finding.kind == "wrong-mode" and "before this line" not in finding.fix
    assert "torch.arange(384, 512)" in finding.remarks[0].location.source


def test_weights_that_all_start_at_zero_are_blamed_where_they_are_set():
    def train():
        for weight in (model := mlp()).parameters():
            nn.init.zeros_(weight)
        fit(model, *data())

    assert diagnosis_of(train).findings[0].location.source == "nn.init.zeros_(weight)"


def likelihood(logits, y):
    return logits.log_softmax(1).gather(1, y[:, None]).mean()


@each_way
@pytest.mark.parametrize(
    "loss",
    [
        likelihood,
        lambda logits, y: -F.cross_entropy(logits, y),
        lambda logits, y: (F.one_hot(y, 3) * logits.log_softmax(1)).sum(1).mean(),
        lambda logits, y: F.cross_entropy(logits, y) / -2,
    ],
)
def test_a_loss_with_its_sign_reversed(loss, way):
    with way() as run:
        fit(mlp(), *data(), loss)
    assert [(one.kind, one.headline) for one in run.diagnose().findings] == [
        ("wrong-loss", "the loss rewards wrong answers: its sign is reversed")
    ]
    assert colour(diagnosis_of(lambda: fit(mlp(), *data(), lambda *both: -loss(*both)))) == "green"


def test_a_loss_may_be_climbed_on_purpose():
    (x, y), trained = data(), mlp()
    fit(trained, x, y)

    def maximising(weights, rate):
        return torch.optim.Adam(weights, rate, maximize=True)

    assert diagnosis_of(lambda: fit(trained, x, y, likelihood, steps=15, rate=0.002)).ok
    assert colour(diagnosis_of(lambda: fit(mlp(), x, y, likelihood, kind=maximising))) == "green"


def test_a_loss_with_no_targets_that_falls_without_end():
    def agreement(sign):
        return lambda out, _: sign * F.logsigmoid((out[:, :4] * out[:, 4:]).sum(1)).mean()

    def density(out, y):
        return -torch.distributions.Normal(out[:, 0], out[:, 1].exp()).log_prob(0.01 * y).mean()

    far_off, runs_off, floored, below_zero = (
        diagnosis_of(
            lambda loss=loss, steps=steps: fit(
                mlp(outputs=8), *data(), loss, rate=0.005 if steps > 60 else 0.002, steps=steps
            )
        )
        for loss, steps in ((agreement(1), 100), (agreement(1), 60), (agreement(-1), 100), (density, 100))
    )
    assert [one.kind for one in far_off.findings] == ["wrong-loss"]
    assert colour(runs_off) == "amber" and "falls without end" in runs_off.to_dict()["headline"], runs_off
    assert colour(floored) == colour(below_zero) == "green"


@pytest.mark.parametrize(("rate", "steps"), [(0.003, 200), (0.03, 100), (0.3, 100)])
def test_a_penalty_with_the_wrong_sign_is_blamed_and_not_what_saturates_or_overflows(rate, steps):
    def trained(sign):
        def loss(out, y):
            divergence = 0.5 * (out[:, 3:].exp() - out[:, 3:] - 1).sum(1).mean()
            return F.mse_loss(out[:, :3].sigmoid(), F.one_hot(y, 3).float()) + sign * divergence

        return diagnosis_of(lambda: fit(mlp(outputs=6), *data(), loss, rate=rate, steps=steps))

    (finding,) = trained(-1).findings
    assert finding.kind == "wrong-loss" and "a penalty must not" in finding.fix
    assert rate > 0.1 or colour(trained(1)) == "green"


def test_every_kind_of_learning_is_tried():
    assert {kind for kind, *_ in (*FAULTS.values(), *USES.values())} == set(OF_LEARNING) - {"leak"}


def test_skipped_steps_and_survived_nan_losses_are_counted():
    (x, y), model, scaler = data(), mlp(), torch.amp.GradScaler("cpu")
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    first = float(torch.autograd.grad(F.cross_entropy(logits := model(x), y), logits)[0].norm())
    with gradviz.watch() as run:
        for step in range(80):
            optimizer.zero_grad()
            loss = F.cross_entropy(model(x), y)
            scaler.scale(loss * (math.inf if step in (40, 50, 60) else 1)).backward()
            scaler.step(optimizer)
            scaler.update()
    assert "skipped 3 steps" in str(run.diagnose()) and "NaN or infinite in 3 steps" in str(run.diagnose())
    history = run.history()
    assert history.activation_grad["model.2"][0] == pytest.approx(first, rel=1e-4)
    assert history.baselines["loss"] == pytest.approx(float(-(p := y.bincount() / 512) @ p.log()), rel=0.02)


def test_an_overflow_in_float16_mentions_bfloat16():
    w = torch.full((2,), 300.0, dtype=torch.float16, requires_grad=True)
    with gradviz.trace() as run:
        (w * w).square().sum().backward()
    assert "bfloat16" in run.diagnose().findings[0].fix


ODD = {
    "sparse": lambda x, w: torch.sparse.mm(x.to_sparse(), w),
    "complex": lambda x, w: (x.cfloat() @ w.cfloat()).abs(),
    "nested": lambda x, w: F.linear(torch.nested.as_nested_tensor([x[:9], x[9:]], layout=torch.jagged), w.T).values(),
    "half": lambda x, w: (x.bfloat16() @ w.bfloat16()).relu(),
    "empty": lambda x, w: torch.cat([(x[:0] @ w).relu(), x @ w]),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_tensors_never_crash_a_measurement(name):
    def train():
        (x, y), w = data(32), nn.Parameter(torch.randn(16, 3))
        optimizer = torch.optim.Adam([w], 0.1)
        for _ in range(45):
            optimizer.zero_grad()
            F.cross_entropy(ODD[name](x, w), y).backward()
            optimizer.step()
        return w

    with gradviz.watch() as run:
        watched = train()
    assert torch.equal(watched, train()) and run.recorder.record.fault is None and run.diagnose().ok


def test_evaluation_gives_the_same_bits_and_nothing_stays_behind():
    def program():
        x, y = data()
        layer = nn.TransformerEncoderLayer(16, 2, 16, batch_first=True)
        model = nn.Sequential(nn.Unflatten(1, (1, 16)), layer, nn.Flatten(), nn.Linear(16, 3))
        fit(model, x, y, steps=20)
        with torch.no_grad():
            return model.eval()(x), torch.get_rng_state(), weakref.ref(model), weakref.ref(x)

    call, plain = nn.Module.__call__, program()
    with gradviz.watch() as run:
        *results, model, x = program()
    gc.collect()
    assert all(map(torch.equal, results, plain)) and model() is None and x() is None and nn.Module.__call__ is call
    assert row(run.diagnose(), "evaluation").status == "passed"


def test_what_is_kept_is_bounded_and_stays_out_of_what_is_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("gradviz.tracing.glimpses.schedule.MAX_BYTES", 20_000)
    x, _ = data()
    x[:, 0] = 1.2345678
    with gradviz.watch() as run:
        fit(mlp(outputs=16), x, x, F.mse_loss, steps=200)
    diagnosis = run.diagnose()
    assert sum(batch.tail.nbytes for batch in run.recorder.run.glimpsed.batches) <= 20_000
    assert colour(diagnosis) == "green" and run.history().baselines
    assert "1.23456" not in diagnosis.save(tmp_path / "page.html").read_text() + json.dumps(diagnosis.to_dict())


def test_a_line_that_has_ended_is_not_waited_for_again(monkeypatch):
    glimpsed, finish = [], StepGlimpse.let_go
    monkeypatch.setattr(StepGlimpse, "let_go", lambda self: glimpsed.append(self) or finish(self))
    (x, y), model = data(), mlp()
    with gradviz.watch():
        F.mse_loss(model(x), x[:, :3]).backward()
        fit(model, x, y, steps=500)
    assert 10 < len(glimpsed) < 100


@pytest.mark.slow
@each(one for one in programs_in("later_reports") if one.path.stem.endswith(LATER))
def test_a_later_report_gets_its_kind_and_line_and_its_fix_none(program):
    program.assert_blamed(diagnosis_of(program.load()["broken"]))
    assert diagnosis_of(program.load()["fixed"]).ok


@each_way
@pytest.mark.parametrize(("beside_the_right_ones", "kinds"), [(False, ["bad-labels"]), (True, [])])
def test_labels_of_other_rows_in_use(beside_the_right_ones, kinds, way):
    x, y = data()
    with way() as run:
        fit(model := mlp(), x, y, steps=150)
        if beside_the_right_ones:
            (model(x).argmax(1) == y).sum()
        (model(x).argmax(1) == y.flip(0)).sum()
    assert [finding.kind for finding in run.diagnose().findings] == kinds, run.diagnose()


def test_a_model_that_only_memorised_is_not_told_that_its_test_labels_are_off():
    def train():
        (x, y), model = data(), nn.Sequential(nn.Linear(16, 256), nn.ReLU(), nn.Linear(256, 3))
        fit(model, x[:256], (y := y.flip(0))[:256], steps=200, batch=256)
        return model(x[256:]).argmax(1) == y[256:]

    diagnosis = diagnosis_of(train)
    assert diagnosis.ok and "at chance in use" in diagnosis.to_dict()["headline"], diagnosis


def test_running_statistics_that_lag_are_mended_by_renewing_them():
    def scored(*, renews):
        (x, y), model = data(), mlp(nn.BatchNorm1d(32, momentum=1e-4), nn.ReLU())
        fit(model, x := x + 5, y)
        if renews:
            torch.optim.swa_utils.update_bn([x], model)
        return model.eval()(x).argmax(1) == y

    assert "update_bn" in diagnosis_of(lambda: scored(renews=False)).findings[0].fix
    assert colour(diagnosis_of(lambda: scored(renews=True))) == "green"


@pytest.mark.parametrize(("tracks", "expected"), [(False, "amber"), (True, "green")])
def test_a_batch_norm_with_no_running_statistics_is_amber(tracks, expected):
    def scored():
        (x, y), model = data(), mlp(nn.BatchNorm1d(32, track_running_stats=tracks), nn.ReLU())
        fit(model, x, y)
        return model.eval()(x).argmax(1) == y

    assert colour(diagnosis_of(scored)) == expected


def test_a_rate_that_is_raised_by_hand_is_the_one_to_lower():
    def train():
        (x, y), model = data(), deep()
        optimizer = torch.optim.Adam(model.parameters(), 0.01)
        for step in range(90):
            optimizer.param_groups[0]["lr"] = 0.01 if step < 45 else 5.0
            optimizer.zero_grad()
            F.cross_entropy(model(x), y).backward()
            optimizer.step()

    first = diagnosis_of(train).findings[0]
    assert "raised from 0.01 to 5" in first.message and "rate from 5," in first.fix, first


@pytest.mark.parametrize(("freezes", "expected"), [(False, "amber"), (True, "green")])
def test_a_flag_on_a_module_freezes_nothing(freezes, expected):
    def train():
        model = mlp()
        model[0].requires_grad = False
        model[0].requires_grad_(not freezes)
        fit(model, *data())

    assert colour(diagnosis_of(train)) == expected


def test_a_load_that_leaves_a_useless_model_is_blamed():
    def scored(source):
        x, y = data()
        fit(model := mlp(), x, y)
        other = mlp()
        other.load_state_dict(source(model).state_dict())
        return other(x).argmax(1) == y

    assert [one.kind for one in diagnosis_of(lambda: scored(lambda _: mlp())).findings] == ["wrong-weights"]
    assert colour(diagnosis_of(lambda: scored(lambda model: model))) == "green"


def test_a_state_that_is_written_to_and_loaded_is_a_restoration():
    def train():
        (x, y), model = data(), mlp()
        fit(model, x, y, steps=20)
        best = copy.deepcopy(model.state_dict())
        fit(model, x, y, steps=20)
        state = model.state_dict()
        for name, tensor in best.items():
            state[name][...] = tensor
        model.load_state_dict(state)

    assert diagnosis_of(train).ok


@pytest.mark.parametrize(("name", "metric"), [("large first weights", "activation_std"), ("dead units", "dead_units")])
def test_the_picture_opens_on_the_evidence(name, metric):
    assert telling_metric(diagnosis_of(lambda: FAULTS[name][2](*data()))._numbers) == metric


@pytest.mark.parametrize("spoiled", [0, 4])
def test_a_batch_whose_labels_are_all_ignored_leaves_the_baseline_as_it_is(spoiled):
    (x, y), calls = data(), iter(range(60))
    with gradviz.watch() as run:
        fit(mlp(), x, y, lambda z, y: F.cross_entropy(z, y * 0 - 100 if next(calls) == spoiled else y), batch=512)
    assert run.history().baselines["loss"] == pytest.approx(float(-(p := y.bincount() / 512) @ p.log()), rel=0.02)


def test_an_empty_text_in_use_is_no_trouble():
    class Bag(nn.Embedding):
        def forward(self, ids, mask=None):
            return super().forward(ids).sum(1)

    ids, model = F.pad(torch.randint(2, 9, (64, 5)), (1, 0), value=1), Bag(9, 2)
    ids[::2, -2:] = 0

    def masked_model(given):
        return model(given, (given > 0).long())

    masked_model.parameters = model.parameters
    with gradviz.watch() as run:
        fit(masked_model, ids, (ids == 3).any(1).long())
        with torch.no_grad():
            model(ids[:, :0]).argmax(1)
    assert run.diagnose().ok and run.recorder.record.fault is None


class Layered(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.drop, self.last = nn.Linear(16, 32), nn.Dropout(), nn.Linear(32, 3)

    def forward(self, x):
        for part in x.chunk(2):
            self.first(part)
        return self.last(self.drop(self.first(x).relu())).log_softmax(1)


@each_way
@pytest.mark.parametrize("calls", [1, 5])
@pytest.mark.parametrize("name", ["dropout", "scale", "classes", "broadcast"])
def test_a_direct_call_of_forward_is_judged_as_a_call_of_the_model(name, calls, way):
    def verdict(use, *, is_direct):
        (x, y), model = data(), Layered()
        call = model.forward if is_direct else model
        optimizer = torch.optim.Adam(model.parameters(), 0.02)
        with way() as run:
            for _ in range(45):
                optimizer.zero_grad()
                F.nll_loss(call(x), y).backward()
                optimizer.step()
            model.train(name == "dropout" and use is broken)
            with torch.no_grad():
                for rows in torch.arange(512).chunk(calls):
                    use(call, x[rows], y[rows])
        return [(finding.kind, finding.line) for finding in run.diagnose().findings]

    kind, _, broken, _ = USES[name]
    assert verdict(broken, is_direct=True) == verdict(broken, is_direct=False) == [(kind, ANY)]
    assert verdict(USES["classes"][3], is_direct=True) == []


def test_a_model_that_has_only_learned_the_frequencies_yet_is_not_told_to_lower_its_rate():
    def train(rate):
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
        model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=128, **sizes))
        ids = 10 + (torch.randint(8, (512, 1)) + torch.arange(10)) % 8
        masked = torch.rand(512, 10) < 0.3

        def logits(given):
            return model(given).logits.transpose(1, 2)

        logits.parameters = model.parameters
        return fit(logits, ids.masked_fill(masked, 4), ids.masked_fill(~masked, -100), steps=45, rate=rate, batch=8)

    assert train(3e-4) > train(3e-3)
    diagnosis = diagnosis_of(lambda: train(3e-3))
    assert colour(diagnosis) == "amber" and "does not learn" in str(diagnosis)


@pytest.mark.parametrize(
    ("name", "optimizer", "power", "advice"),
    [("MLP", "SGD", -3, "raise"), ("regression", "Adam", -5, "raise"), ("transformer", "Adam", 0, "lower")],
)
def test_advice_on_the_rate_leads_to_one_that_learns(name, optimizer, power, advice):
    share, said = rates.trained(name, optimizer, power, rates.LABELS)
    assert share > rates.LEARNED and said == advice
    share, said = rates.trained(name, optimizer, power + (2 if advice == "raise" else -2), rates.LABELS)
    assert share < rates.LEARNED and said == "green"


def test_units_that_die_of_random_labels_do_not_accuse_the_rate():
    assert rates.trained("deep MLP", "Adam", -2, rates.LABELS[torch.randperm(1797)])[1] == "amber"


GATE = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])


def fit_a_gate(model, answers, seed, loss=F.mse_loss):
    """Until nothing moves. Whether the first weight's gradient is then exactly zero."""
    torch.manual_seed(seed)
    model = model()
    optimizer = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(600):
        optimizer.zero_grad()
        loss(model(GATE), torch.tensor(answers)[:, None]).backward()
        optimizer.step()
    return not next(model.parameters()).grad.any()


def test_a_gradient_that_fades_to_exactly_zero_at_a_minimum_is_no_fault():
    ended_at_zero = []
    for seed in range(6):
        with gradviz.watch() as run:
            ended_at_zero.append(fit_a_gate(lambda: nn.Linear(2, 1), [0.0, 0, 0, 1], seed))
        assert colour(run.diagnose()) == "green", run.diagnose()
    assert any(ended_at_zero)


@pytest.mark.parametrize("seed", range(3))
def test_a_model_whose_minimum_is_the_constant_is_not_blamed_on_its_rate_or_its_gradient(seed):
    def linear():
        return nn.Sequential(nn.Linear(2, 8), nn.Linear(8, 1), nn.Sigmoid())

    diagnosis = diagnosis_of(lambda: fit_a_gate(linear, [0.0, 1, 1, 0], seed))
    assert "no nonlinearity" in diagnosis.findings[0].headline


@pytest.mark.parametrize(
    "loss",
    [
        lambda w: (w**2 - 6 * w + 11).sum(),
        lambda w: (w[0] - torch.tensor([1.0, 3, 2, 5])).square().mean(),
        lambda w: (1 - w[0]) ** 2 + (w[1] - w[0] ** 2) ** 2,
        lambda w: (w[[0, 0, 1, 1]] - torch.tensor([1.0, 3, 2, 5])).abs().mean(),
    ],
    ids=["paths cancel", "broadcast", "each term is 0", "looked up"],
)
def test_a_line_search_that_has_arrived_gets_no_finding(loss):
    for seed in range(3):
        torch.manual_seed(seed)
        w = torch.randn(2, requires_grad=True)
        with gradviz.watch() as run:
            optimizer = torch.optim.LBFGS([w], line_search_fn="strong_wolfe")
            for _ in range(50):
                optimizer.step(lambda w=w, o=optimizer: (o.zero_grad(), (value := loss(w)).backward(), value)[2])
        assert w.grad.abs().max() < 1e-3 and run.diagnose().ok, run.diagnose()


def test_a_trained_model_whose_loss_wavers_near_zero_has_not_climbed_back():
    x, model = torch.randn(32, 4), nn.Linear(4, 1)
    y = model(x).detach()
    with gradviz.watch() as run:
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
        for step in range(100):
            optimizer.zero_grad()
            F.mse_loss(model(x), y + 1e-3 * abs(step / 50 - 1) * torch.randn_like(y)).backward()
            optimizer.step()
    assert colour(run.diagnose()) == "green", run.diagnose()


@pytest.mark.parametrize("added", [-50, -1.5, 2, 50])
@pytest.mark.parametrize("loss", [F.cross_entropy, F.binary_cross_entropy_with_logits, F.mse_loss])
def test_a_constant_added_to_the_loss_is_not_held_against_the_model(loss, added):
    x = torch.randn(64, 4)
    y = F.one_hot(x[:, :3].argmax(1)).float()

    def train(rate):
        model = nn.Linear(4, 3)
        optimizer = torch.optim.Adam(model.parameters(), rate)
        for _ in range(80):
            optimizer.zero_grad()
            (loss(model(x), y) + added).backward()
            optimizer.step()

    assert colour(diagnosis_of(lambda: train(0.02))) == "green"
    stuck = diagnosis_of(lambda: train(1e-5))
    assert [finding.kind for finding in stuck.findings] == ["bad-rate"] * (added > 0)
    assert "passed" not in [check.status for check in stuck.checks if check.name == "it learns"]


@pytest.mark.parametrize(
    "term",
    [
        lambda scores, y: (scores - F.one_hot(y, 3)).abs().sum(),
        lambda scores, y: -(scores.log_softmax(1) * F.one_hot(y, 3)).sum(),
        lambda scores, y: -scores.log_softmax(1).gather(1, y[:, None]).sum(),
        lambda scores, y: -scores.softmax(1)[torch.arange(len(y)), y].log().sum(),
        lambda scores, y: F.cross_entropy(scores, y, reduction="sum"),
    ],
)
@pytest.mark.parametrize("is_empty", [lambda step: step > 40, lambda step: step < 5, lambda step: step % 2])
def test_a_term_whose_mask_selects_nothing_in_some_batches(term, is_empty):
    def train():
        model = nn.Linear(4, 3)
        optimizer = torch.optim.Adam(model.parameters(), 0.02)
        for step in range(80):
            x = torch.randn(32, 4)
            scores, y, chosen = model(x), x[:, :3].argmax(1), torch.arange(32) < (0 if is_empty(step) else 8)
            optimizer.zero_grad()
            (F.cross_entropy(scores, y) + 0.01 * term(scores[chosen], y[chosen])).backward()
            optimizer.step()

    assert colour(diagnosis := diagnosis_of(train)) == "green", diagnosis


def from_scratch(weights, loss, rate, steps=200):
    for weight in weights:
        weight.requires_grad_()
    for _ in range(steps):
        loss().backward()
        with torch.no_grad():
            for weight in weights:
                weight -= rate * weight.grad
                weight.grad.zero_()


def line_from_scratch(rate):
    x, w, b = torch.linspace(0, 2, 30), torch.tensor(-1.0), torch.tensor(-0.5)
    from_scratch([w, b], lambda: (w * x + b - (2 * x + 1)).square().mean(), rate)


def regression_from_near_zero(rate):
    w, b = 0.01 * torch.randn(2, 1), torch.zeros(1)

    def loss():
        x = torch.randn(10, 2)
        return (x @ w + b - (x @ torch.tensor([[2.0], [-3.4]]) + 4.2)).square().mean() / 2

    from_scratch([w, b], loss, rate)


def examples_in_columns(rate):
    x, w = torch.randn(8, 64), torch.randn(3, 8)
    y = F.one_hot(x[:3].argmax(0)).T.float()
    from_scratch([w], lambda: -(y * (w @ x).softmax(0).log()).sum() / 64, 10 * rate)


@pytest.mark.parametrize("train", [line_from_scratch, regression_from_near_zero, examples_in_columns])
def test_a_model_of_plain_tensors_is_judged(train):
    sound = diagnosis_of(lambda: train(0.05))
    assert colour(sound) == "green" and row(sound, "it learns").status == "passed"
    assert "After 200 steps" in (slow := str(diagnosis_of(lambda: train(3e-5)))) and "rate is too low" in slow


def test_an_attack_on_a_frozen_model_is_not_judged():
    model, x, noise = mlp().requires_grad_(False), torch.randn(32, 16), torch.zeros(32, 16)
    y = model(x).argmax(1)
    diagnosis = diagnosis_of(lambda: from_scratch([noise], lambda: F.cross_entropy(model(x + noise), y), -1))
    assert colour(diagnosis) == "green" and row(diagnosis, "it learns").status == "skipped"


def test_a_model_with_no_input_need_not_beat_a_constant():
    tosses, logit = (torch.rand(200) < 0.7).float(), torch.zeros(1)
    coin = torch.distributions.Bernoulli
    diagnosis = diagnosis_of(lambda: from_scratch([logit], lambda: -coin(logits=logit).log_prob(tosses).mean(), 1))
    assert logit.sigmoid().item() == pytest.approx(tosses.mean().item(), abs=1e-3)
    assert colour(diagnosis) == "green", diagnosis


def test_a_loss_that_climbs_part_of_the_way_back_is_not_said_to_have_learned_nothing():
    (program,) = (one for one in programs_in("lookalikes") if "curriculum_of_growing_noise" in one.path.name)
    diagnosis = diagnosis_of(program.load()["healthy"])
    assert colour(diagnosis) == "amber"
    assert "ends with a higher loss" in str(diagnosis) and "does not learn" not in str(diagnosis)


def attack(model, x, y):
    x = x.clone()
    for _ in range(20):
        x.requires_grad = True
        F.cross_entropy(model(x), y).backward()
        moved = x + 0.02 * x.grad.sign()
        x = moved.detach()


def train_a_head(model, x, y):
    head = torch.eye(3, requires_grad=True)
    for _ in range(45):
        F.cross_entropy(model(x) @ head, y).backward()
        head.data -= 0.5 * head.grad
        head.grad = None


@each_way
@pytest.mark.parametrize("freeze", [torch.Tensor.detach, lambda weight: weight.data], ids=["detach", "data"])
@pytest.mark.parametrize("then", [attack, train_a_head])
def test_plain_weights_that_were_trained_may_then_be_held_fixed(way, freeze, then):
    x, weight = torch.randn(64, 8), torch.randn(8, 3) / 3
    y = x[:, :3].argmax(1)
    with way() as run:
        from_scratch([weight], lambda: F.cross_entropy(x @ weight, y), 0.5, steps=45)
        then(freeze(weight).__rmatmul__, x, y)
    assert colour(diagnosis := run.diagnose()) == "green", diagnosis


@each_way
def test_an_attack_may_make_a_new_input_at_each_step(way):
    model, x = mlp().eval().requires_grad_(False), torch.randn(32, 16)
    with way() as run:
        attack(model, x, model(x).argmax(1))
    assert colour(diagnosis := run.diagnose()) == "green", diagnosis


@each_way
def test_plain_weights_that_are_still_updated_must_not_be_cut_off(way):
    x, weight, head = torch.randn(64, 8), torch.randn(8, 3) / 3, torch.eye(3)
    y = x[:, :3].argmax(1)
    with way() as run:
        from_scratch([weight], lambda: F.cross_entropy(x @ weight, y), 0.5, steps=45)
        head.requires_grad_()
        for _ in range(45):
            F.cross_entropy((x @ weight).detach() @ head, y).backward()
            for one in (weight, head):
                one.data -= 0.5 * one.grad
                one.grad.zero_()
    assert [finding.kind for finding in run.diagnose().findings] == ["detach"]


def with_decay(kind, decay):
    return lambda weights, rate: kind(weights, rate, weight_decay=decay)


@pytest.mark.parametrize(
    ("kind", "rate", "decay"),
    [
        (torch.optim.SGD, 0.1, 0.9),
        (torch.optim.SGD, 0.1, 5e4),
        (torch.optim.Adam, 0.01, 1),
        (torch.optim.AdamW, 0.01, 50),
    ],
)
def test_a_weight_decay_that_is_too_strong(kind, rate, decay):
    def run(decay):
        return diagnosis_of(lambda: fit(mlp(), *data(), rate=rate, steps=150, kind=with_decay(kind, decay)))

    (finding,) = run(decay).findings
    assert finding.headline.endswith("the weight decay is too strong") and "weight_decay=" in finding.location.source
    assert colour(run(0)) == "green"


@pytest.mark.parametrize(("rate", "noise"), [(0.01, True), (1e3, False)], ids=["random labels", "a huge rate"])
def test_a_usual_weight_decay_is_not_blamed(rate, noise):
    x, y = data(8192)
    y = y[torch.randperm(len(y))] if noise else y
    diagnosis = diagnosis_of(lambda: fit(mlp(), x, y, rate=rate, steps=200, kind=with_decay(torch.optim.Adam, 1e-3)))
    assert colour(diagnosis) != "green" and not any("decay" in one.headline for one in diagnosis.findings)


def test_a_tiny_decay_that_empties_unused_rows_is_not_blamed():
    x, y = torch.randint(50, (8192,), generator=torch.Generator().manual_seed(0)), data(8192)[1]
    model = nn.Sequential(nn.Embedding(5000, 16), nn.Linear(16, 3))
    diagnosis = diagnosis_of(lambda: fit(model, x, y, steps=200, kind=with_decay(torch.optim.Adam, 1e-5)))
    assert colour(diagnosis) == "amber" and "label" in str(diagnosis)


def test_a_question_about_one_layer_gets_the_rate_that_harmed_another():
    model, (x, _) = mlp(nn.ReLU(), nn.Linear(32, 32), nn.ReLU()), data()
    with gradviz.watch() as run:
        fit(model, x.abs() + 1, x[:, 0].abs().long().clamp(max=2), rate=0.8)
    assert {run.diagnose(wrt=layer).findings[0].kind for layer in model[::2]} == {"bad-rate"}


@pytest.mark.parametrize(("signal", "expected"), [(0.7, "amber"), (0, "red")])
def test_scores_that_rank_a_rare_class_are_learning(signal, expected):
    x, _ = data(20_000)
    y = torch.bernoulli((signal * x[:, :1] - 2.8).sigmoid())
    loss = F.binary_cross_entropy_with_logits
    assert colour(diagnosis_of(lambda: fit(mlp(outputs=1), x, y, loss, steps=200, rate=0.005, batch=256))) == expected


@pytest.mark.parametrize(("every", "expected"), [(80, "amber"), (3, "red")])
def test_a_rate_that_falls_to_nothing_once_the_loss_is_low_is_only_a_doubt(every, expected):
    x, _ = data()
    y, model = x[:, :1] + 0.15 * torch.randn(len(x), 1), nn.Linear(16, 1)
    with gradviz.watch() as run:
        optimizer = torch.optim.SGD(model.parameters(), 0.05)
        schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.1)
        for step in range(1, 800):
            optimizer.zero_grad()
            F.mse_loss(model(x), y).backward()
            optimizer.step()
            if step % every == 0:
                schedule.step()
    assert colour(diagnosis := run.diagnose()) == expected and "The rate fell" in str(diagnosis), diagnosis
    assert "after every batch" not in " ".join(str(diagnosis).split())


def test_an_autoencoder_may_be_shown_outliers():
    x = data()[0][:, :2] @ torch.randn(2, 16)
    model = mlp(outputs=16)
    with gradviz.watch() as run:
        fit(model, x, x, F.mse_loss)
        with torch.no_grad():
            usual = F.mse_loss(model(x), x).item()
            odd = F.mse_loss(model(far := 8 * torch.randn(64, 16) + 5), far).item()
    assert odd > 100 * usual and colour(run.diagnose()) == "amber"


def test_the_checklist_does_not_claim_eval_mode_of_sampled_dropout():
    model, (x, y) = mlp(nn.ReLU(), nn.Dropout(0.1)), data()
    with gradviz.watch() as run:
        fit(model, x, y)
        with torch.no_grad():
            spread = torch.stack([model(x) for _ in range(30)]).std(0).mean()
    assert spread > 0 and run.diagnose().ok and "training mode" in row(run.diagnose(), "evaluation").detail


@pytest.mark.parametrize(("reduce", "expected"), [(torch.sum, "amber"), (lambda kl: kl.mean() / 10, "green")])
def test_a_penalty_that_outweighs_the_reconstruction_is_not_taken_for_a_high_rate(reduce, expected):
    x = data()[0][:, :2] @ torch.randn(2, 16)
    encoder, decoder = mlp(outputs=4), nn.Linear(2, 16)
    with gradviz.watch() as run:
        optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], 0.005)
        for _ in range(150):
            mean, log_variance = encoder(x).chunk(2, 1)
            error = F.mse_loss(decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp()), x)
            optimizer.zero_grad()
            (error + reduce((mean**2 + log_variance.exp() - 1 - log_variance) / 2)).backward()
            optimizer.step()
    assert (error > 0.9 * x.var(0).mean()) == (expected == "amber")
    assert colour(diagnosis := run.diagnose()) == expected, diagnosis
    assert ("outweigh" in str(diagnosis)) == (expected == "amber")
