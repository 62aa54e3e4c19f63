"""Each set of weights is a run of its own, and no run hides another."""

import pytest
import torch
from snippets import Snippet, colour

from gradviz.diagnosis.trace import Trace
from gradviz.tracing.training.runs import MAX_OPEN

pytestmark = pytest.mark.parametrize("light", [False, True], ids=["trace", "watch"])
TRAIN = """
x, y = torch.randn(16, 4), torch.arange(16) % 3
class Net(nn.Module):
    def __init__(self, fault=""):
        super().__init__()
        self.body, self.head, self.fault = nn.Linear(4, 8), nn.Linear(8, 3), fault
    def forward(self, x):
        hidden = self.body(x).detach() if self.fault == "detach" else self.body(x)  # detach
        return self.head(hidden).softmax(1) if self.fault == "wrong-loss" else self.head(hidden)  # wrong-loss
def train(model, steps=12, optimizer=None):
    optimizer = optimizer or torch.optim.SGD(model.parameters(), 0.0 if model.fault == "no-update" else 0.1)
    for _ in range(steps):
        if model.fault != "stale-gradient":
            optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()  # stale-gradient
        if model.fault != "no-step":
            optimizer.step()  # no-update
"""
FAULTS = ["detach", "wrong-loss", "stale-gradient", "no-update", "no-step"]


def traced(code, light, fault=""):
    snippet = Snippet((TRAIN + code).replace(f"# {fault.replace('no-step', 'stale-gradient')}\n", "# cause\n"))
    run = Trace(namespace={}, light=light)
    names = snippet.run(run)
    run.name_variables(names)
    assert snippet.error is None and run.recorder.record.fault is None
    return run, names, snippet.causes


def gist(diagnosis):
    return [(finding.kind, finding.line) for finding in diagnosis.findings]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("position", [0, 1, MAX_OPEN + 2])
def test_one_broken_model_in_a_sweep(fault, position, light):
    code = f"for at in range({MAX_OPEN + 3}): train(Net({fault!r} if at == {position} else ''))"
    run, _, (line,) = traced(code, light, fault)
    assert gist(diagnosis := run.diagnose()) == [(fault, line)], diagnosis
    assert f"run {position + 1} of {MAX_OPEN + 3}" in str(diagnosis)


def test_a_sweep_of_more_models_than_optimizers_are_remembered(light):
    run, _, (line,) = traced("for at in range(70): train(Net('detach' * (at == 3)), 8)", light, "detach")
    assert gist(run.diagnose()) == [("detach", line)]


def test_a_sound_sweep_is_green_and_has_the_last_models_history(light):
    run, _, _ = traced("for steps in (30, 20, 10): train(Net(), steps)", light)
    assert colour(run.diagnose()) == "green" and "4 tensors in 10 steps" in str(run.diagnose())
    assert list(*run.history().losses.values()) == list(range(1, 11))


@pytest.mark.parametrize("fault", ["", *FAULTS])
def test_models_that_take_turns_by_the_epoch_each_keep_their_own_steps(fault, light):
    code = f"""models = [Net({fault!r}), Net()]
optimizers = [torch.optim.SGD(one.parameters(), 0.0 if one.fault == "no-update" else 0.1) for one in models]
for epoch in range(4):
    for model, optimizer, steps in zip(models, optimizers, (10, 7)): train(model, steps, optimizer)"""
    run, names, _ = traced(code, light)
    assert [finding.kind for finding in run.diagnose().findings] == [fault] * bool(fault), run.diagnose()
    second = run.diagnose(wrt=names["models"][1])
    assert colour(second) == "green" and list(*second.history().losses.values()) == list(range(1, 29))


def test_two_runs_that_go_on_side_by_side(light):
    code = """models = [Net(), Net()]
optimizers = [torch.optim.SGD(one.parameters(), 0.1) for one in models]
for model, optimizer in zip(models, optimizers): train(model, 5, optimizer)
for _ in range(20):
    for model in models: model.zero_grad(); F.cross_entropy(model(x), y).backward()
    for optimizer in optimizers: optimizer.step()"""
    run, names, _ = traced(code, light)
    assert colour(run.diagnose()) == "green", run.diagnose()
    assert all("in 25 steps" in str(run.diagnose(wrt=model)) for model in names["models"])


def test_a_wrong_loss_in_one_of_two_models_of_one_loop(light):
    code = "models = [Net('wrong-loss'), Net()]\nfor _ in range(9):\n    for model in models: train(model, 1)"
    run, _, (line,) = traced(code, light, "wrong-loss")
    assert gist(run.diagnose()) == [("wrong-loss", line)]


@pytest.mark.parametrize("later", [1, MAX_OPEN + 1])
def test_a_question_goes_to_its_tensors_run(later, light):
    code = f"sound, cut = Net(), Net('detach')\ntrain(sound, 9); train(cut)\nfor _ in range({later}): train(Net())"
    run, names, (line,) = traced(code, light, "detach")
    for diagnosis in (run.diagnose(wrt=names["sound"]), run.diagnose(names["sound"].head.weight)):
        assert colour(diagnosis) == "green" and list(*diagnosis.history().losses.values()) == list(range(1, 10))
    assert gist(run.diagnose(wrt=names["cut"])) == gist(run.diagnose(names["cut"])) == [("detach", line)]


def test_the_loss_of_a_step_that_was_only_counted(light):
    code = """model = Net("detach")
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for _ in range(50):
    optimizer.zero_grad(); loss = F.cross_entropy(model(x), y); loss.backward(); optimizer.step()"""
    run, names, (line,) = traced(code, light, "detach")
    assert gist(run.diagnose(names["loss"], names["model"])) == [("detach", line)]


def test_a_plain_weight_in_the_outputs_place_is_asked_about(light):
    run, names, _ = traced("w = torch.ones(4, 1, requires_grad=True)\n(x @ w).sum().backward()", light)
    assert str(run.diagnose(names["w"])) == str(run.diagnose(wrt=names["w"])) and run.diagnose(names["w"]).ok


def test_copies_that_a_run_makes_of_its_own_weights_belong_to_it(light):
    code = """import copy
meta = Net()
for task in range(12):
    train(fast := copy.deepcopy(meta), 4)
    for slow, own in zip(meta.parameters(), fast.parameters()): slow.data += 0.5 * (own.data - slow.data)"""
    run, _, _ = traced(code, light)
    assert run.diagnose().ok and len(run.recorder.runs.open) == 1


def test_a_step_in_a_hook_that_keeps_zeros(light):
    code = """model = Net()
optimizers = {weight: torch.optim.SGD([weight], 0.1) for weight in model.parameters()}
def update(weight): optimizers[weight].step(); optimizers[weight].zero_grad(set_to_none=False)
for weight in model.parameters(): weight.register_post_accumulate_grad_hook(update)
before = model.head.weight.detach().clone()
for _ in range(12): F.cross_entropy(model(x), y).backward()"""
    run, names, _ = traced(code, light)
    assert not torch.equal(names["before"], names["model"].head.weight) and colour(run.diagnose()) == "green"


@pytest.mark.parametrize(
    "new_model",
    ["copy.deepcopy(base)", "base", "Net(); model.body = base.body.requires_grad_(False)"],
    ids=["copies", "the same weights", "one frozen backbone"],
)
def test_a_wrong_loss_in_the_middle_of_a_sweep_whose_models_share_something(new_model, light):
    code = f"""import copy
base = Net()
for fault in ("", "wrong-loss", ""):
    model = {new_model}
    model.fault = fault
    train(model, 30)"""
    run, _, (line,) = traced(code, light, "wrong-loss")
    assert gist(run.diagnose()) == [("wrong-loss", line)]


@pytest.mark.parametrize("faults", [("detach", ""), ("", "detach", "")], ids=["first", "middle"])
@pytest.mark.parametrize(
    "reset", ["model.load_state_dict(start)", "for layer in model.children(): layer.reset_parameters()", "pass"]
)
def test_a_cut_in_one_experiment_on_weights_that_are_used_again(faults, reset, light):
    """With no reset in sight it may be a first stage, so the verdict is amber. The watcher can miss a reset."""
    code = f"""model = Net()
start = {{name: tensor.clone() for name, tensor in model.state_dict().items()}}
for model.fault in {faults}:
    {reset}
    train(model, 40)"""
    run, _, (line,) = traced(code, light, "detach")
    diagnosis = run.diagnose()
    if diagnosis.ok:
        assert colour(diagnosis) == "amber" and (light or reset == "pass"), diagnosis
        assert line in [note.location.line for note in diagnosis.notes if note.location]
    else:
        assert gist(diagnosis) == [("detach", line)] and reset != "pass"


def test_one_experiment_on_the_same_weights_that_never_steps(light):
    code = 'model = Net()\nfor model.fault in ("", "", "no-step", ""):\n    train(model, 30)'
    assert [finding.kind for finding in traced(code, light)[0].diagnose().findings] == ["no-step"]


BY_HAND = """
body, head, probe = nn.Linear(4, 8), nn.Linear(8, 3), nn.Linear(8, 3)
def descend(modules, scores):
    for step in range(20):
        F.cross_entropy(scores(step), y).backward()
        with torch.no_grad():
            for weight in nn.ModuleList(modules).parameters():
                if weight.grad is not None:
                    weight -= 0.1 * weight.grad
                weight.grad = None
"""


@pytest.mark.parametrize(
    "second",
    [
        "descend([probe], lambda _: probe(body(x).detach()))",
        "descend([head], lambda _: head(body(x).detach()))",
        "with torch.no_grad(): features = body(x)\ndescend([probe], lambda _: probe(features))",
    ],
    ids=["a new head", "the same head", "stored features"],
)
def test_a_second_stage_by_hand_may_leave_the_first_ones_weights_alone(second, light):
    run, _, _ = traced(f"{BY_HAND}descend([body, head], lambda _: head(body(x)))\n{second}", light)
    assert colour(diagnosis := run.diagnose()) == "green", diagnosis


def test_a_weight_that_an_update_by_hand_still_looks_at_may_not_be_cut_off(light):
    first = "descend([body, head], lambda step: head(body(x).detach() if step else body(x)))  # cause\n"
    run, _, (line,) = traced(f"{BY_HAND}{first}descend([probe], lambda _: probe(body(x).detach()))", light)
    assert gist(diagnosis := run.diagnose()) == [("detach", line)], diagnosis


@pytest.mark.parametrize("fault", FAULTS)
def test_a_question_about_a_model_gets_all_that_its_run_shows(fault, light):
    run, names, (line,) = traced(f"train(broken := Net({fault!r})); train(sound := Net())", light, fault)
    assert gist(run.diagnose(wrt=names["broken"])) == [(fault, line)]
    assert colour(run.diagnose(wrt=names["sound"])) == "green"


def test_a_narrow_question_claims_no_more_than_it_checked(light):
    run, names, _ = traced("train(model := Net('stale-gradient'))", light)
    diagnosis = run.diagnose(wrt=[names["model"].head.weight, names["model"].head.bias])
    assert diagnosis.ok and "no fault" not in str(diagnosis)


def test_no_row_is_ticked_that_could_not_be_told_of_the_broken_run(light):
    code = "train(Net(), 50); train(model := Net(), 50, torch.optim.SGD(model.parameters(), 1e30))"
    run, names, _ = traced(code, light)
    assert names["model"].head.weight.isnan().all()
    assert not {"gradients arrive", "it learns"} & {one.name for one in run.diagnose().checks if one.status == "passed"}


@pytest.mark.parametrize("then", ["", "with torch.no_grad(): score = model(x).mean()"], ids=["made", "evaluated"])
def test_a_model_that_is_made_for_the_next_run_is_not_starved(then, light):
    code = "model = Net(); optimizer = torch.optim.SGD(model.parameters())\n"
    run, _, _ = traced(f"{code}F.cross_entropy(model(x), y).backward()\n{code}{then}", light)
    assert run.diagnose().ok, run.diagnose()


def test_a_saved_state_is_not_taken_for_the_output(light):
    run, _, _ = traced("import copy; state = copy.deepcopy(Net().state_dict())", light)
    assert [one.kind for one in run.diagnose().findings] == ["untraced"]


STEPS = """
model = Net()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for _ in range(12):
    F.cross_entropy(model(x), y).backward(){}
    for p in model.parameters(): {}
    optimizer.step()
"""


@pytest.mark.parametrize("clearing", ["p.grad.zero_()", "p.grad.data.zero_()", "p.grad = torch.zeros_like(p)"])
def test_gradients_that_are_cleared_by_hand_before_the_step(clearing, light):
    run, _, (line,) = traced(STEPS.format("", f"{clearing}  # cause"), light)
    assert gist(diagnosis := run.diagnose()) == [("no-step", line)], diagnosis


@pytest.mark.parametrize("clearing", ["p.grad.fill_(0)", "p.grad.mul_(0)"])
def test_gradients_that_are_overwritten_with_zeros_are_said_to_be_cleared(clearing, light):
    run, _, _ = traced(STEPS.format("", clearing), light)
    assert "its gradient is cleared before the step" in run.diagnose().findings[0].headline


@pytest.mark.parametrize("edit", ["p.grad.clamp_(-1, 1)", "p.grad = p.grad.clamp(-1, 1)", "p.grad = p.grad / 2"])
def test_an_edit_of_the_gradients_hides_no_missing_zero_grad(edit, light):
    run, _, (line,) = traced(STEPS.format("  # cause", edit), light)
    assert gist(diagnosis := run.diagnose()) == [("stale-gradient", line)], diagnosis
