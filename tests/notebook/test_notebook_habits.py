"""`%gradviz on` under what learners do: loops with a line missing, steps split over cells, sweeps and other magics."""

import gc
import weakref

import pytest
from sample_cells import BUILD, is_green, loop, place

SOUND = loop("encoder(x)", 20)
BACKWARD = "(head(encoder(x)) - y).square().mean().backward()"
BY_HAND = "w, x = torch.randn(4, 1, requires_grad=True), torch.randn(16, 4)"
REBIND = """for _ in range(2):
    (x @ w).square().mean().backward()
    with torch.no_grad():
        w = w - 0.1 * w.grad"""


@pytest.mark.parametrize("before", [[], [SOUND], [SOUND, BUILD]], ids=["first", "edited", "second model"])
def test_a_loop_that_has_lost_its_backward(watched, before):
    watched.quietly(*before)
    finding = watched.run(SOUND.replace("loss.backward()", "pass")).finding
    assert "no backward() ran" in finding.headline and (finding.file, finding.line) == (watched.place(), 5)
    assert not watched.why().ok
    watched.quietly(SOUND)
    assert is_green(watched.why())


def test_an_interrupted_loop_that_has_lost_its_step(watched):
    cell = loop("encoder(x)", 300).replace("optimizer.step()", "if _ == 200: raise KeyboardInterrupt")
    assert watched.run(cell).finding.kind == "no-step"


def test_a_step_in_one_cell_that_is_never_taken(watched):
    unders = [watched.run(f"optimizer.zero_grad()\n{BACKWARD}") for _ in range(8)]
    assert [under.finding.kind for under in unders if under.diagnoses] == ["no-step"]


@pytest.mark.parametrize("position", [0, 5])
@pytest.mark.parametrize(("layer", "kind"), [("nn.Softmax(1)", "zero-gradient"), ("Cut()", "detach")])
def test_one_broken_model_in_a_sweep(watched, position, layer, kind):
    watched.quietly(
        "class Cut(nn.Linear):\n    def __init__(self): super().__init__(1, 1)\n"
        "    def forward(self, h): return super().forward(h.detach())",
        "def train(model):\n    own = torch.optim.SGD(model.parameters(), 0.05)\n    for _ in range(60):\n"
        "        own.zero_grad(); (model(x) - y).square().mean().backward(); own.step()",
    )
    sweep = f"for at in range(6): train(nn.Sequential(nn.Linear(4, 1), {layer} if at == {position} else nn.Identity()))"
    assert watched.run(sweep).finding.kind == kind


def test_a_cell_that_clears_the_gradients_mends_a_step_that_is_split_over_cells(watched):
    unders = [watched.run(cell) for cell in [BACKWARD, "optimizer.step()"] * 3]
    assert unders[-1].finding.kind == "stale-gradient"
    watched.quietly(*["optimizer.zero_grad()", BACKWARD, "optimizer.step()"] * 3)
    assert is_green(watched.why())


def test_an_update_by_hand_in_a_cell_of_its_own(watched):
    watched.quietly(BY_HAND)
    cells = ["(x @ w).square().mean().backward()", "with torch.no_grad(): w -= 0.1 * w.grad"] * 5
    assert [under.finding.kind for under in map(watched.run, cells) if under.diagnoses] == ["stale-gradient"]


def test_a_loop_that_steps_the_optimizer_of_the_model_before(watched):
    watched.quietly(SOUND, "other = nn.Linear(4, 1)\nown = torch.optim.SGD(other.parameters())")
    (finding,) = watched.run(SOUND.replace("head(encoder(x))", "other(x)")).diagnoses[0].findings
    assert finding.kind == "no-step" and "optimizer.step()" in [remark.location.source for remark in finding.remarks]


def test_a_schedule_is_drawn_with_a_model_that_never_runs(watched):
    watched.quietly(
        SOUND,
        "dummy = torch.optim.SGD(nn.Linear(1, 1).parameters())\nrates = torch.optim.lr_scheduler.StepLR(dummy, 5)\n"
        "for _ in range(30): dummy.step(); rates.step()",
    )
    assert watched.why().ok


def test_a_probe_is_trained_by_hand_on_a_finished_models_features(watched):
    watched.quietly(
        SOUND,
        "with torch.no_grad(): features = encoder(x)",
        "probe = nn.Linear(8, 1)\nfor _ in range(20):\n    probe.zero_grad()\n"
        "    (probe(features) - y).square().mean().backward()\n    with torch.no_grad():\n"
        "        for p in probe.parameters(): p -= 0.01 * p.grad",
    )


def test_a_look_at_the_grad_of_a_tensor_that_is_newer_than_the_last_backward(watched):
    watched.quietly(SOUND, "u = torch.ones(3, requires_grad=True); print(u.grad)")
    assert "made after the last backward()" in watched.why().findings[0].headline


def test_the_same_mistake_in_another_cell_is_explained_again(watched):
    for identity in ("first", "second"):
        watched.quietly(BY_HAND)
        assert watched.run(REBIND, identity).finding.kind == "no-grad"


def test_a_weight_that_is_bound_anew_after_its_gradient_was_zeroed(watched):
    watched.quietly(
        BY_HAND, "(x @ w).sum().backward()\nw.grad.zero_();", "with torch.no_grad():\n    w = w - 0.1 * w.grad"
    )
    assert "update in place" in watched.run("(x @ w).sum().backward()").finding.fix


@pytest.mark.parametrize("magic", ["%%time", "%%capture", "%%time\n"])
@pytest.mark.parametrize("body", [loop("encoder(x).detach()"), "pass\npass\nencoder(x).detach().sum().backward()"])
def test_a_line_under_another_magic_is_named_by_its_cell(watched, magic, body):
    watched.quietly("%%time\nunrelated = 1")
    finding = watched.run(f"{magic}\n{body}").finding
    assert place(finding) == ("detach", watched.place(), 4 + magic.count("\n"))
    assert "encoder(x).detach()" in finding.location.source


def test_a_function_from_an_earlier_timed_cell_and_a_timed_line(watched):
    watched.quietly("%%time\ndef embed():\n    return encoder(x).detach()", "%%time\ndef other():\n    return x + 1")
    assert place(watched.run(f"%%time\n{loop('embed()')}").finding) == ("detach", watched.place(2), 3)
    watched.quietly("pass\n%time features = encoder(x).data")
    assert place(watched.run(loop()).finding) == ("detach", watched.place(1), 2)


def test_a_model_that_is_dropped_after_an_error_is_freed(watched):
    watched.quietly("other = nn.Linear(4, 1)")
    weight = weakref.ref(watched["other"].weight)
    assert watched.run("other(x).detach().sum().backward()").diagnoses
    watched.quietly("del other")
    gc.collect()
    assert weight() is None


WEIGHTS = "w, b = torch.randn(4, 3, requires_grad=True), torch.zeros(3, requires_grad=True)"
DESCENT = """for _ in range(20):
    (x @ w + b - y).square().mean().backward()
    with torch.no_grad():
        for p in weights: p -= 0.1 * p.grad; p.grad.zero_()"""
GAN = """maker, critic = nn.Linear(4, 4), nn.Linear(4, 1)
makers, critics = (torch.optim.Adam(model.parameters()) for model in (maker, critic))"""
CRITICS_TURN = "critic.zero_grad(); (critic({}).exp() - critic(x)).mean().backward(); critics.step()"
MAKERS_TURN = "maker.zero_grad(); (-critic({})).mean().backward(); makers.step()"


def test_an_update_by_hand_that_leaves_a_weight_out(watched):
    watched.quietly(WEIGHTS, "weights = [w]\nx.requires_grad_(); y.requires_grad_();")
    finding = watched.run(DESCENT).finding
    assert (finding.kind, finding.line, finding.affected) == ("not-optimized", 4, ("b",))


def test_a_plain_weight_that_the_optimizer_lacks(watched):
    watched.quietly(WEIGHTS, "optimizer = torch.optim.SGD([w])")
    finding = watched.run(SOUND.replace("head(encoder(x))", "x @ w + b")).finding
    assert (finding.kind, finding.affected) == ("not-optimized", ("b",))


def test_weights_that_are_made_again_while_their_list_is_not(watched):
    watched.quietly(WEIGHTS, "weights = [w, b]", DESCENT, WEIGHTS)
    assert "make the list of weights again" in watched.run(DESCENT).finding.fix
    watched.quietly("weights = [w, b]", DESCENT)


def test_a_failed_grad_call_after_another(watched):
    watched.quietly("t = torch.tensor(2.0, requires_grad=True)")
    assert watched.run("torch.autograd.grad((t**3).detach(), t)").finding.kind == "detach"
    assert watched.run("(g,) = torch.autograd.grad(t**3, t)\ntorch.autograd.grad(g, t)").finding.kind == "first-order"


def test_a_fake_that_is_detached_for_both_losses_gets_one_finding_and_a_fix_that_works(watched):
    def rounds(fake, for_critic):
        lines = ("for _ in range(9):", f"fake = {fake}", CRITICS_TURN.format(for_critic), MAKERS_TURN.format("fake"))
        return "\n    ".join(lines)

    watched.quietly(GAN)
    (finding,) = watched.run(rounds("maker(x).detach()", "fake")).diagnoses[0].findings
    assert finding.kind == "detach" and "only where it goes into the other loss" in finding.fix
    watched.quietly(rounds("maker(x)", "fake.detach()"))


def test_a_gan_with_a_cell_for_each_player(watched):
    turns = (CRITICS_TURN.format("maker(x).detach()"), MAKERS_TURN.format("maker(x)"))
    watched.quietly(GAN, *(f"for _ in range(20): {turn}" for turn in turns))
    assert is_green(watched.why())


def test_a_loss_that_is_left_from_the_model_before(watched):
    watched.quietly("loss = head(encoder(x)).sum()", BUILD)
    assert "after the output was computed" in watched.run("loss.backward(); optimizer.step()").finding.headline


def test_an_error_that_the_cell_catches_is_its_own_business(watched):
    watched.quietly("try: encoder(x).detach().sum().backward()\nexcept RuntimeError: pass")


def test_a_pooler_that_is_not_used_is_no_fault_and_a_whole_encoder_is(watched):
    watched.quietly(
        "import transformers\nsizes = dict(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)\n"
        "bert, ids = transformers.BertModel(transformers.BertConfig(vocab_size=9, **sizes)), torch.randint(9, (16, 3))"
        "\n"
        "optimizer = torch.optim.Adam([*bert.parameters(), *head.parameters()])",
        loop("bert(ids)[0][:, 0]"),
    )
    assert "pooler" in str(watched.why())
    assert watched.run(loop("(bert(ids), torch.ones(16, 8))[1]")).finding.kind == "unused"


def test_a_kept_diagnosis_goes_once_the_line_that_it_blames_is_edited(book):
    book.quietly(BUILD, "features = encoder(x).detach()")
    assert not book.run(f"%%gradviz\n{loop()}").diagnoses[0].ok
    book.quietly("features = encoder(x)")
    assert book.why().ok and "has been edited" in str(book.why())


PLAIN_WEIGHTS = "w, b = torch.randn(4, 1, requires_grad=True), torch.zeros(1, requires_grad=True)\nweights = [w, b]"
PLAIN_LOOP = """for _ in range(60):
    loss = (x @ w + b - y).square().mean()
    for p in weights: p.grad = None
    loss.backward()
    for p in weights: p.data -= 0.1 * p.grad
print(loss.item())"""


def test_a_weight_that_an_edit_drops_is_not_blamed_on_the_earlier_print(watched):
    watched.quietly(PLAIN_WEIGHTS)
    made = watched.place()
    assert not watched.run(PLAIN_LOOP, "train").diagnoses
    finding = watched.run(PLAIN_LOOP.replace(" + b", ""), "train").finding
    assert place(finding) == ("unused", made, 1) and finding.affected == ("b",)


def test_an_update_by_hand_over_an_outdated_list(watched):
    watched.quietly(PLAIN_WEIGHTS, "w = torch.randn(4, 1, requires_grad=True)")
    finding = watched.run(PLAIN_LOOP).finding
    assert (finding.kind, finding.affected) == ("unused", ("weights[0]",))


def test_backward_on_a_result_of_unrecorded_steps(watched):
    tested = loop("encoder(x)", 60) + "\n    with torch.no_grad():\n        test = head(encoder(x)).mean()\n"
    assert not watched.run(tested + "print(loss.item())", "train").diagnoses
    finding = watched.run("test.backward()").finding
    assert "torch.no_grad()" in finding.why and finding.line == 7 and "%gradviz on" not in finding.fix


def test_an_image_that_is_tuned_through_a_frozen_model(watched):
    tune = "image = x.clone(){}\nown = torch.optim.Adam([image])\nfor _ in range(9):\n"
    tune += "    own.zero_grad(); encoder({}).square().mean().backward(); own.step()"
    watched.quietly("del optimizer", "encoder.requires_grad_(False)", tune.format(".requires_grad_()", "image"))
    unmarked, unused = tune.format("", "image"), tune.format(".requires_grad_()", "x")
    findings = [
        watched.run(cell, "tune").finding for cell in (unmarked, unused, f"encoder.requires_grad_()\n{unmarked}")
    ]
    assert [(one.kind, *one.affected) for one in findings] == [
        ("frozen", "image"),
        ("unused", "image"),
        ("frozen", "image"),
    ]


TWO_PLAYERS = """for _ in range(12):
    fake = encoder(x)
    head.zero_grad(); head(fake.detach()).square().mean().backward(); critic.step()
    encoder.zero_grad(); (head(fake) - 1).square().mean().backward(); maker.step()"""


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        ("maker.step()", "pass", ["no-step"]),
        (".square().mean().backward(); c", ".exp().relu_().sum().backward(); c", ["in-place"]),
    ],
)
def test_an_edit_of_a_loop_with_two_optimizers(watched, old, new, kinds):
    watched.quietly(
        "del optimizer", "critic, maker = (torch.optim.Adam(model.parameters()) for model in (head, encoder))"
    )
    assert not watched.run(TWO_PLAYERS, "train").diagnoses
    [diagnosis] = watched.run(TWO_PLAYERS.replace(old, new), "train").diagnoses
    assert [finding.kind for finding in diagnosis.findings] == kinds, diagnosis


def test_a_clip_that_raises_for_want_of_gradients(watched):
    clip = "\nnn.utils.clip_grad_value_(encoder.parameters(), 1)"
    assert place(watched.run("head(encoder(x).detach()).sum().backward()" + clip).finding) == (
        "detach",
        watched.place(),
        1,
    )


def test_the_fix_for_a_state_in_a_tuple_works(watched):
    watched.quietly("cell = nn.RNNCell(4, 4)")
    cell = "state = (x,)\nfor _ in range(3):\n    for s in state: s.detach()\n"
    cell += "    state = (cell(x, state[0]),)\n    state[0].sum().backward()"
    [diagnosis] = watched.run(cell, "train").diagnoses
    assert "does nothing here" in str(diagnosis)
    fixed = watched.run(cell.replace("for s in state: s.detach()", diagnosis.findings[0].fix.split("`")[1]), "train")
    assert not fixed.diagnoses and fixed.error is None


def test_a_mended_update_whose_weight_was_not_made_again(watched):
    watched.quietly(BY_HAND)
    assert "old code" not in str(watched.run(REBIND, "train").diagnoses[0])
    assert "old code" in str(watched.run(REBIND.replace("w = w -", "w -="), "train").diagnoses[0])


def test_an_attack_on_many_images_is_green(watched):
    attack = "for _ in range(15):\n    image = x.clone().requires_grad_()\n    encoder.zero_grad()\n"
    watched.quietly(
        "del optimizer\nkept = []",
        attack + "    head(encoder(image)).square().sum().backward()\n    kept += [image + image.grad.sign()]",
    )
    assert is_green(watched.why()) and "Note" not in str(watched.why())


def test_a_functions_own_model_is_not_taken_for_an_earlier_one(book):
    book.quietly(BUILD, "def fit():\n    encoder = nn.Linear(4, 8)\n    head(encoder(x).detach()).sum().backward()")
    assert book.run("%%gradviz\nfit()").finding.headline.startswith("the other encoder.weight")


def test_features_of_a_model_that_was_built_again(book):
    book.quietly(BUILD, "features = encoder(x).detach()", "encoder = nn.Linear(4, 8)")
    assert "made from the earlier encoder" in str(book.run("%%gradviz\nhead(features).sum().backward()").diagnoses[0])


@pytest.mark.parametrize("data", ["y = 0.7 * x[:, :1] + 0.3", "x.requires_grad_()\ny = 0.7 * x[:, :1] + 0.3"])
def test_a_long_loop_with_no_backward_is_not_blamed_on_its_data(watched, data):
    watched.quietly(data)
    finding = watched.run(loop("encoder(x)", 100).replace("loss.backward()", "pass")).finding
    assert "no backward() ran" in finding.headline and (finding.file, finding.line) == (watched.place(), 5)


CLOSURE = """fit = torch.optim.LBFGS(head.parameters())
def closure():
    fit.zero_grad()
    loss = (head(features) - y).square().mean()
    loss.backward()
    return loss
for _ in range(40): fit.step(closure)"""


def test_a_line_search_that_has_converged_and_one_with_no_backward(watched):
    watched.quietly("del optimizer\nfeatures = torch.randn(16, 8)", CLOSURE, "for _ in range(40): fit.step(closure)")
    assert place(watched.run(CLOSURE.replace("loss.backward()", "pass")).finding) == ("unused", watched.place(), 4)


def test_training_on_after_the_loss_has_reached_zero(watched):
    fit = "for _ in range(300):\n    (w * t - 2 * t).square().mean().backward()\n"
    fit += "    with torch.no_grad(): w -= 0.05 * w.grad\n    w.grad.zero_()"
    watched.quietly("w, t = torch.tensor(0.0, requires_grad=True), torch.tensor([1.0, 2, 3, 4])", fit, fit + "  # more")
    assert "nothing left to learn" in str(watched.why())
    watched.quietly("w = torch.tensor(0.0, requires_grad=True)")
    assert watched.run(fit.replace("2 * t", "w * t")).finding.kind == "zero-gradient"


def test_an_edit_that_trains_the_average_in_place_of_the_model(watched):
    watched.quietly("import copy\nema, optimizer = copy.deepcopy(encoder), torch.optim.SGD(encoder.parameters(), 0.1)")
    train = "for _ in range(40):\n    optimizer.zero_grad(); encoder(x).square().mean().backward(); optimizer.step()\n"
    train += "    for p, q in zip(ema.parameters(), encoder.parameters()): p.data = 0.9 * p.data + 0.1 * q.data"
    assert not watched.run(train, "train").diagnoses
    [diagnosis] = watched.run(train.replace("encoder(x)", "ema(x)"), "train").diagnoses
    assert "call it in place of its copy" in diagnosis.findings[0].fix


def test_an_optimizer_that_is_made_before_each_folds_model(watched):
    folds = "for fold in range(4):\n    own = torch.optim.Adam(head.parameters())\n    head = nn.Linear(4, 1)\n"
    folds += "    for _ in range(20):\n        own.zero_grad(); head(x).square().mean().backward(); own.step()"
    [diagnosis] = watched.run(folds).diagnoses
    assert [finding.kind for finding in diagnosis.findings] == ["not-optimized"], diagnosis


@pytest.mark.parametrize("before", [[], [SOUND]], ids=["first", "edited"])
@pytest.mark.parametrize("epochs", [False, True])
def test_a_backward_that_stands_after_the_loop(watched, before, epochs):
    watched.quietly(*before)
    slip = SOUND.replace("loss.backward()", "pass") + "\nloss.backward()"
    slip = "for epoch in range(3):\n    " + slip.replace("\n", "\n    ") if epochs else slip
    assert place(watched.run(slip).finding) == ("unused", watched.place(), 3 + epochs)
    watched.quietly(SOUND)
    assert is_green(watched.why())


def test_a_running_total_is_not_taken_for_the_source_of_a_validation_loss(watched):
    train = "total = 0\n" + loop("encoder(x)", 60) + "\n    total += loss.item()"
    train += "\n    with torch.no_grad(): test = head(encoder(x)).mean()\nprint(test.item())"
    assert not watched.run(train, "train").diagnoses
    assert watched.run(train.replace("loss.backward", "test.backward"), "train").finding.kind == "untraced"


def test_a_clip_is_not_blamed_for_gradients_that_an_edit_made_zero(watched):
    train = SOUND.replace("optimizer.step()", "nn.utils.clip_grad_norm_(head.parameters(), 1); optimizer.step()")
    assert not watched.run(train, "train").diagnoses
    [diagnosis] = watched.run(train.replace(" - y", ".softmax(1) - y"), "train").diagnoses
    assert [finding.kind for finding in diagnosis.findings] == ["zero-gradient"], diagnosis


FIT = """def fit(model):
    own = torch.optim.SGD(model.parameters(), 0.05)
    for _ in range(12):
        own.zero_grad(); (model[1](model[0](x){}) - y).square().mean().backward(); own.step()"""
NEW_MODEL = "{0} = nn.Sequential(nn.Linear(4, 8), nn.Linear(8, 1))\nfit({0})"


def test_a_second_model_that_fails_through_the_same_function_is_shown_too(watched):
    watched.quietly(FIT.format(".detach()"))
    for name in ("first", "second"):
        assert watched.run(NEW_MODEL.format(name)).finding.affected[0] == f"{name}.0.weight"
    watched.quietly("fit(second)")


def test_an_earlier_model_can_still_be_asked_about(watched):
    watched.quietly(FIT.format(""), NEW_MODEL.format("first"), NEW_MODEL.format("second"), "fit(second)")
    for question in ("wrt=first", "first", "first[0].weight"):
        assert is_green(diagnosis := watched.why(question)) and "first.0.weight" in diagnosis.history().grad_norm


def test_the_loss_of_a_long_loop_gets_the_loops_own_finding(watched):
    shown = watched.run(loop("encoder(x).detach()", 50)).finding
    assert place(watched.why("loss, encoder").findings[0]) == place(shown)
