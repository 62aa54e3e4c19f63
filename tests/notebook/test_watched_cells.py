"""`%gradviz on` and `gradviz.why()`, used as notebooks are. test_magic.py does the same in a real kernel."""

import gc
import threading
import traceback
import weakref

import pytest
import torch
from sample_cells import BUILD, CUT, WHOLE, is_green, loop, place, step
from torch import nn

pytestmark = pytest.mark.usefixtures("small_heap")


def test_a_cut_in_an_earlier_cell_is_shown_once_and_can_be_asked_for(watched):
    watched.quietly(CUT)
    finding = watched.run(loop()).finding
    assert place(finding) == ("detach", watched.place(1), 1) and finding.confidence == "certain"
    watched.quietly(loop(), loop(steps=3), "1 + 1", "with torch.no_grad():\n    loss = head(features).mean()")
    assert place(watched.why().findings[0]) == place(watched.run("%gradviz").finding) == place(finding)
    assert watched.run("%gradviz wrt=encoder.bias").finding.affected == ("encoder.bias",)


@pytest.mark.parametrize("question", ["gradviz.why()", "%gradviz"])
def test_a_cell_that_asks_gets_one_answer(watched, question):
    assert "since `%gradviz on`" in watched.run(question).finding.why
    assert watched.run(f"{CUT}\n{loop()}\n{question}").finding.kind == "detach"


def test_a_traced_cell_that_shows_its_diagnosis_gets_no_second_one(watched):
    body = loop("encoder(x).detach()").replace("\n", "\n    ")
    assert watched.run(f"with gradviz.watch() as run:\n    {body}\nrun.diagnose()").finding.kind == "detach"


def test_slips_in_the_magics_are_named(watched):
    assert "one percent sign" in watched.run("%%gradviz on\nran = True").text and "ran" not in watched.shell.user_ns
    assert "wrt=model" in watched.run("%gradviz encoder, head").text


def test_weights_that_a_mended_cell_left_as_nan_are_named(watched):
    assert "sqrt()" in watched.run(loop("encoder(x).sqrt()"), "train").finding.headline
    assert "already holds NaN" in watched.run(loop("encoder(x)"), "train").finding.headline
    watched.quietly(BUILD, loop("encoder(x)"))
    assert is_green(watched.why())


def test_a_look_at_a_grad_does_not_carry_its_pass_into_the_next_experiment(watched):
    look = "image = x.clone().requires_grad_()\n{}.sum().backward()\nsaliency = image.grad"
    watched.quietly("net = nn.Sequential(encoder, head)", loop("encoder(x)"), look.format("net(image)"))
    watched.quietly("optimizer.zero_grad()", "for _ in range(3): " + look.format("encoder(image)").replace("\n", "; "))


def test_a_cell_that_is_run_again_gets_back_what_that_wiped(watched):
    watched.quietly(CUT)
    assert [len(watched.run(loop(), cell).diagnoses) for cell in "aaba"] == [1, 1, 0, 1]


@pytest.mark.parametrize("training", [step, loop])
def test_mending_clears_a_finding_and_breaking_brings_it_back(watched, training):
    for _ in range(2):
        assert watched.run(training("encoder(x).detach()")).finding.kind == "detach"
        watched.quietly(training("encoder(x)"))
        assert is_green(watched.why())


def test_between_the_mend_and_the_next_backward_nothing_is_claimed(watched):
    watched.quietly(CUT)
    watched.run(step())
    watched.quietly(WHOLE)
    assert watched.why().ok and watched.why().to_dict()["partial"]
    watched.quietly(step())
    assert is_green(watched.why())


def test_following_the_fix_halfway_leads_to_the_next_one(watched):
    watched.quietly(WHOLE, step())
    finding = watched.run(loop()).finding
    assert finding.kind == "freed-graph" and "into the loop" in finding.fix
    assert finding.remarks[0].location.source == WHOLE


def test_an_edited_class_counts_once_the_model_is_built_again(watched):
    source = "class Net(nn.Sequential):\n    def forward(self, x):\n        return self[0](x){}"
    watched.quietly(source.format(".detach()"), "net = Net(encoder)")
    assert watched.run(loop("net(x)")).finding.line == 3
    watched.quietly(source.format(""), loop("net(x)"))
    assert "what the old code made is still in use" in str(watched.why())
    watched.quietly("net = Net(encoder)", loop("net(x)"))
    assert is_green(watched.why())


def test_a_rebuilt_model_is_judged_by_itself(watched):
    watched.run(loop("encoder(x).detach()"))
    watched.quietly("old = encoder, head, optimizer", BUILD, "head(old[0](x))", loop("encoder(x)"))
    assert is_green(watched.why()) and "4 tensors" in str(watched.why())


def test_one_step_per_cell_is_one_run(watched):
    watched.quietly(*[step("encoder(x)")] * 3, "print(loss)", step("encoder(x[:])"), step("encoder(x[:])"))
    assert "in 5 steps" in str(watched.why())
    assert [list(curve) for curve in watched.why().history().losses.values()] == [[1, 2, 3], [4, 5]]


def test_a_step_spread_over_cells_raises_no_alarm_halfway(book):
    book.quietly(
        "%gradviz on",
        "maker, critic, z = nn.Linear(2, 2), nn.Linear(2, 1), torch.randn(8, 2)",
        "for_maker, for_critic = (torch.optim.SGD(net.parameters(), lr=0.1) for net in (maker, critic))",
        *[
            "for_critic.zero_grad()\ncritic(maker(z).detach()).square().mean().backward()",
            "for_critic.step()",
            "for_maker.zero_grad()\n(1 - critic(maker(z))).square().mean().backward()",
            "for_maker.step()",
        ]
        * 3,
    )


def test_two_losses_in_two_cells_feed_one_step(watched):
    watched.quietly(
        "optimizer.zero_grad()",
        "encoder(x).square().mean().backward()",
        "head(torch.ones(8)).square().mean().backward()",
        "optimizer.step()",
    )
    assert is_green(watched.why())


def test_old_errors_and_reads_do_not_colour_new_answers(watched):
    watched.quietly("encoder.weight.grad", "hidden = encoder(x)", step("hidden"), "hidden.grad")
    assert watched.why().findings[0].kind == "non-leaf"
    watched.quietly(step("encoder(x)"))
    assert is_green(watched.why())
    assert watched.run("encoder(x).numpy()").finding.kind == "escape"
    assert watched.run("typo").diagnoses == [] and watched.why().findings[0].kind == "escape"
    watched.quietly("numbers = encoder(x).detach().numpy()")
    assert watched.why().ok
    assert watched.run("head(encoder(x)).sum().detach().backward()").finding.kind == "detach"
    watched.quietly("loss = head(encoder(x)).sum()")
    assert is_green(watched.why("loss, encoder")) and is_green(watched.why())


def test_errors_that_are_not_about_gradients_get_no_diagnosis(watched):
    for source in (
        "typo",
        "encoder(y)",
        "def (",
        "%nonsense",
        "raise SystemExit",
        "encoder(x)\nraise KeyboardInterrupt",
    ):
        under = watched.run(source)
        assert under.error is not None and not under.diagnoses


def test_a_missing_grad_that_raises_is_explained(watched):
    watched.quietly("hidden = encoder(x)", "head(hidden).sum().backward()")
    assert watched.run("hidden.grad.norm()").finding.kind == "non-leaf"


def test_experiments_side_by_side_do_not_blame_each_other(watched):
    watched.quietly(
        loop("encoder(x)"),
        "a = torch.ones(2, requires_grad=True)\nb = a * 2",
        "c = torch.ones(2, requires_grad=True)\n(c * c).sum().backward()",
    )
    assert is_green(watched.why())
    watched.quietly(
        "encoder.requires_grad_(False)", "x.requires_grad_()\nencoder(x).square().sum().backward()", "x.grad"
    )
    assert is_green(watched.why())


def test_a_layer_that_the_edited_code_no_longer_calls_is_not_blamed_on_the_old_code(watched):
    watched.quietly(loop("encoder(x)"))
    finding = watched.run(loop("torch.ones(16, 8)")).finding
    assert finding.kind == "unused" and "takes no part" in finding.headline


def test_an_interrupt_ends_no_watching(watched):
    stopped = watched.run(loop("encoder(x)") + "\n    if _ == 3: loss = head(encoder(x)); raise KeyboardInterrupt")
    assert isinstance(stopped.error, KeyboardInterrupt) and not stopped.diagnoses and watched.why().ok
    watched.quietly(CUT)
    assert watched.run(loop() + "\n    if _ == 3: raise KeyboardInterrupt").finding.location.source == CUT


def test_cells_inside_cells_and_cells_of_other_threads(watched):
    watched.quietly(f"%%capture\n{CUT}", "", "%gradviz on")
    thread = threading.Thread(target=watched.shell.run_cell, args=("other = 1",))
    thread.start()
    thread.join()
    assert watched.run(f"%%time\n{loop()}").finding.location.source == CUT


def test_the_cell_magic_sees_the_watched_cells(watched):
    watched.quietly(CUT)
    for _ in range(2):
        assert watched.run(f"%%gradviz\n{loop()}").finding.location.source == CUT
    assert watched.why().findings[0].kind == "detach"
    assert is_green(watched.run("%%gradviz\nloss = head(encoder(x)).sum()").diagnoses[0])


def test_findings_use_present_names(book):
    book.quietly("%gradviz on", "w = torch.ones(2, requires_grad=True)\nnet = nn.Linear(2, 1)\nnet(w).sum().backward()")
    book.quietly("weights, model = w, net\nw, net = torch.ones(1), nn.Linear(1, 1)", "kept = model(weights).detach()")
    assert set(book.why("kept, [weights, model.bias]").findings[0].affected) == {"weights", "model.bias"}


def test_nothing_that_the_user_dropped_stays_alive(watched):
    watched.quietly("extra = nn.Parameter(torch.ones(1))", CUT)
    watched.run(loop("features * extra"))
    watched.run("def fail(held):\n    held(x).detach().sum().backward()\nfail(encoder)")
    watched.why()
    refs = [weakref.ref(watched[name]) for name in ("encoder", "head", "optimizer", "features", "extra", "x", "loss")]
    watched.quietly("del encoder, head, optimizer, features, extra, x, loss")
    watched.run("typo")  # IPython keeps the last error
    gc.collect()
    assert [ref() for ref in refs] == [None] * len(refs)


@pytest.mark.parametrize(
    "cell",
    [
        step("encoder(x)"),
        BUILD + step("encoder(x)"),
        "with torch.no_grad():\n    score = head(encoder(x)).mean().item()",
        "head(encoder(x)).sum().backward()\nwith torch.no_grad():\n    head.bias -= head.bias.grad\nhead.zero_grad()",
    ],
    ids=["step", "rebuilt", "inference", "by hand"],
)
def test_the_record_does_not_grow_with_the_cells(watched, monkeypatch, cell):
    from gradviz.cells import trace as cells
    from gradviz.tracing.record.entries import Op

    monkeypatch.setattr(cells, "THIN_AFTER", 20)
    counts = []
    for _ in range(2):
        for _ in range(30):
            watched.run(cell)
        gc.collect()
        counts.append(sum(type(thing) is Op for thing in gc.get_objects()))
    assert counts[1] <= counts[0] + 30  # the latest few hundred numbers that left torch are remembered


def test_thinning_keeps_how_a_live_variable_was_made(watched, monkeypatch):
    monkeypatch.setattr("gradviz.cells.trace.THIN_AFTER", 1)
    watched.quietly(CUT, *[loop("encoder(x)", steps) for steps in (3, 4, 5)], "head(encoder(x)).sum().item()")
    assert watched.run(loop()).finding.location.source == CUT


def test_off_leaves_nothing_behind(book):
    def state():
        owners = (nn.Parameter, nn.Module, torch.Tensor, torch.optim.Optimizer, weakref)
        events = {name: list(callbacks) for name, callbacks in book.shell.events.callbacks.items()}
        return [dict(vars(owner)) for owner in owners], events, {"run_code", "showtraceback"} & set(vars(book.shell))

    before = state()
    book.quietly("%gradviz on", BUILD, loop("encoder(x)"), "%gradviz off", "%gradviz off")
    assert state() == before and not torch._C._len_torch_function_stack()
    book.quietly(CUT, loop())
    assert not weakref.getweakrefs(book["encoder"].weight)
    assert "nothing to explain" in book.run("%gradviz").text and "%gradviz on" in book.run("%gradviz of").text


@pytest.mark.parametrize("prefix", ["%gradviz on", "%%gradviz"])
@pytest.mark.parametrize("source", ["encoder(x).sum().detach().backward()", "encoder(y)", "nn.LayerNorm(3)(x)"])
def test_a_traceback_has_the_frames_that_it_has_unwatched(book, prefix, source):
    def frames(cell):
        summary = traceback.extract_tb(book.run(cell).error.__traceback__)
        return [(frame.name, frame.line) for frame in summary]

    book.quietly(BUILD)
    assert frames(f"pass\n{source}") == frames(f"{prefix}\n{source}")


def test_results_are_those_of_an_unwatched_notebook(book):
    weights = []
    for switch in ("off", "on"):
        book.quietly(f"%gradviz {switch}", "torch.manual_seed(0);", BUILD, loop("encoder(x)", 30), step("encoder(x)"))
        weights.append(book["encoder"].weight)
    assert torch.equal(*weights)


BERT = """
import transformers
config = transformers.BertConfig(vocab_size=9, hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
encoder, head = transformers.BertModel(config, add_pooling_layer=False).eval(), nn.Linear(8, 1)
ids, y = torch.randint(9, (16, 3)), torch.randn(16, 1)
optimizer = torch.optim.Adam([*encoder.parameters(), *head.parameters()])
"""


@pytest.mark.parametrize(
    ("cell", "kind"),
    [
        ("with torch.no_grad():\n    features = encoder(ids).last_hidden_state[:, 0]", "no-grad"),
        ("for _ in range(5): features = encoder(ids).last_hidden_state[:, 0].detach()", "detach"),
    ],
)
def test_a_librarys_inference_is_summarised_and_still_explained(book, cell, kind):
    book.quietly("%gradviz on", BERT, cell)
    finding = book.run(loop()).finding
    assert place(finding) == (kind, book.place(1), 1) and len(finding.affected) == len([*book["encoder"].parameters()])


def test_what_a_hook_keeps_of_a_librarys_inference_is_explained(book):
    hook = "kept = {}\nencoder.embeddings.register_forward_hook(lambda _, __, result: kept.update(first=result));"
    book.quietly(BERT, "%gradviz on", hook, "with torch.no_grad(): encoder(ids)")
    assert place(book.run(loop("kept['first'][:, 0]")).finding) == ("no-grad", book.place(1), 1)


def test_a_librarys_model_gives_the_same_results_and_frames_and_its_class_is_left_as_it_was(book):
    def outcome():
        compiled = "torch.compile(encoder.encoder.layer[0].intermediate, backend='eager', fullgraph=True)"
        book.quietly(f"with torch.no_grad(): out = encoder(ids)[0]; out = {compiled}(out)")
        error = book.run("with torch.no_grad(): encoder(ids + 9)").error
        return book["out"].tolist(), [(frame.name, frame.line) for frame in traceback.extract_tb(error.__traceback__)]

    book.quietly(BERT, "part = encoder.encoder.layer[0].intermediate")
    plain, kind = outcome(), type(book["encoder"])
    book.quietly("%gradviz on")
    assert outcome() == plain and "__call__" in vars(kind)
    book.quietly("%gradviz off")
    assert "__call__" not in vars(kind)


def test_a_part_that_a_model_runs_without_gradients_is_not_taken_for_its_inference(book):
    book.quietly(
        "%gradviz on\nimport transformers",
        "sizes = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)\n"
        "model = transformers.LlamaModel(transformers.LlamaConfig(vocab_size=9, **sizes))\n"
        "model.spare = nn.Linear(1, 1)\noptimizer = torch.optim.SGD(model.parameters())",
    )
    under = book.run("model(torch.tensor([[1, 2]])).last_hidden_state[..., 0].sum().backward()\noptimizer.step()")
    assert [(one.kind, len(one.affected)) for one in under.diagnoses[0].findings] == [("unused", 2)]


def test_a_long_statement_goes_on_unrecorded_and_the_next_is_recorded(watched, monkeypatch):
    monkeypatch.setattr("gradviz.tracing.sampling.budget.MAX_OPS_WITHOUT_BACKWARD", 50)
    watched.quietly(f"for _ in range(100):\n    x = x + 0\n    modes = torch._C._len_torch_function_stack()\n{CUT}")
    assert watched["modes"] == 0 and watched.run(loop()).finding.location.source == CUT
    body = "    for _ in range(100): encoder(x)\n    " + step("encoder(x).detach()").replace("\n", "\n    ")
    assert "encoder(x).detach()" in watched.run(f"for epoch in range(4):\n{body}").finding.location.source


def test_gradvizs_own_calls_are_no_training(watched):
    watched.quietly(loop("encoder(x)"), "result = gradviz.gradients('tiny-untrained', 'a film')")
    assert is_green(watched.why()) and "4 tensors in 5 steps" in str(watched.why())


# With no `%gradviz on`


@pytest.mark.parametrize(
    ("cells", "line", "words"),
    [
        ([CUT], 1, "It uses .detach()"),
        ([f"%%gradviz\n{CUT}"], 2, "It uses .detach()"),
        ([f"with torch.no_grad():\n    {WHOLE}", "other = encoder(x)"], 2, "under torch.no_grad()"),
        (
            ["parts = []\nfor row in x:\n    parts.append(encoder(row).data)", "features = torch.stack(parts)"],
            3,
            "parts",
        ),
        (["def embed(x):\n    return encoder(x).detach()\nfeatures = embed(x)"], 3, "from encoder"),
    ],
)
def test_the_cell_magic_names_the_variable_that_came_in(book, cells, line, words):
    book.quietly(BUILD)
    for cell in cells:
        book.run(cell)
    made = book.place(len(cells) - 1)
    under = book.run(f"%%gradviz\n{loop()}")
    assert place(under.finding) == ("untraced", made, line) and under.finding.confidence == "likely"
    assert all(part in str(under.diagnoses[0]) for part in ("features", "%gradviz on")) and words in under.finding.why
    assert book.why() is under.diagnoses[0]


def test_an_idle_model_that_fed_the_loss_is_never_green(book):
    book.quietly(BUILD, step("encoder(x)"), "optimizer = torch.optim.Adam(head.parameters())", CUT)
    (diagnosis,) = book.run(f"%%gradviz\n{loop()}").diagnoses
    assert not is_green(diagnosis) and diagnosis.notes[0].location.source == CUT
    book.quietly(step())
    assert not is_green(book.why("loss")) and book.why("loss, encoder").findings[0].location.source == CUT
    book.quietly("encoder.requires_grad_(False)")
    assert is_green(book.run(f"%%gradviz\n{loop()}").diagnoses[0])


def test_a_model_that_only_gave_its_size_did_not_feed_the_loss(book):
    book.quietly(BUILD, "optimizer = torch.optim.Adam(head.parameters())")
    book.quietly("_, features = encoder(x), torch.randn(16, encoder.out_features, device=encoder.weight.device)")
    assert is_green(book.run(f"%%gradviz\n{loop()}").diagnoses[0])


@pytest.mark.parametrize(
    ("cells", "source"),
    [
        ([CUT, "loss = features.sum()", "loss.backward()"], CUT),
        ([CUT, "features.sum().backward()"], CUT),
        ([CUT, "features.retain_grad()"], CUT),
        ([f"def train(x):\n    {CUT}\n    loss = features.sum()\n    loss.backward()", "train(x)"], CUT),
        (["encoder.requires_grad_(False)", WHOLE, "torch.autograd.grad(features.sum(), encoder.bias)"], None),
        (["encoder.requires_grad_(False)", WHOLE, "features.sum().backward()"], WHOLE),
    ],
)
def test_why_after_an_unwatched_error(book, cells, source):
    book.quietly(BUILD, *cells[:-1])
    assert book.run(cells[-1]).error
    finding = book.why().findings[0]
    assert finding.kind == "frozen" if source is None else finding.location.source == source
    assert source is None or (finding.confidence == "likely" and "%gradviz on" in finding.fix)


def test_why_after_an_unwatched_second_backward_names_what_was_kept(book):
    book.quietly(BUILD, WHOLE)
    assert book.run(loop()).error
    for arguments in ("", "loss"):
        finding = book.why(arguments).findings[0]
        assert finding.kind == "freed-graph" and finding.remarks[0].location.source == WHOLE


@pytest.mark.parametrize("first", ["%gradviz on", "%gradviz off"])
def test_asking_after_backward_does_not_blame_the_freed_graph(book, first):
    book.quietly(first, BUILD, WHOLE, step())
    for arguments in ("loss", "loss, encoder", "features, encoder"):
        assert is_green(book.why(arguments))
    assert book.run("%%gradviz loss, encoder\npass").diagnoses[0].ok


def test_why_takes_the_later_of_an_error_and_a_cell(book):
    book.quietly(BUILD)
    book.run("encoder(x).sum().detach().backward()")
    (kept,) = book.run(f"%%gradviz\n{loop('encoder(x)')}").diagnoses
    assert book.why() is kept and is_green(book.why("loss, head"))
    book.run("encoder(x).numpy()")
    assert book.why().findings[0].kind == "escape"
    (kept,) = book.run("%%gradviz\nencoder(x).sum().detach().backward()").diagnoses
    assert book.why() is kept


def test_an_old_error_whose_cell_has_run_again_is_not_explained(book):
    book.quietly("v = torch.randn(3)")
    assert book.run("v.sum().backward()").error and not book.why().ok
    book.quietly("v = torch.randn(3, requires_grad=True)", "v.sum().backward()")
    assert "nothing to explain" in str(book.run("gradviz.why()").error)


def test_a_kept_diagnosis_goes_once_its_cell_has_run_unwatched(book):
    book.quietly(BUILD)
    assert not book.run(f"%%gradviz\n{loop('encoder(x).detach()')}").diagnoses[0].ok and not book.why().ok
    book.quietly(loop("encoder(x)"))
    assert book.why().ok and "has run again" in str(book.why()) and not is_green(book.why())


@pytest.mark.parametrize("gradient", ["torch.autograd.grad(loss, w)[0]", "loss.backward() or w.grad"])
def test_a_loop_with_no_steps_is_told_that_it_blows_up_until_it_is_mended(watched, gradient):
    watched.quietly(f"""
def fit(rate):
    w = torch.zeros(3, requires_grad=True)
    for _ in range(40):
        loss = (w - 1).square().sum()
        w = (w - rate * ({gradient})).detach().requires_grad_()
""")
    for rate in (3, 4):
        assert watched.run(f"fit({rate})").finding.kind == "exploding"
        watched.quietly("fit(0.1)")
        assert is_green(watched.why())
    (uphill,) = watched.run("fit(-0.1)").diagnoses
    assert "grows without end" in str(uphill)
    (creeping,) = watched.run("fit(1e-5)").diagnoses
    assert "Try 1,000 times" in str(creeping)
    watched.quietly("fit(1e-2)")
    watched.quietly(BUILD, loop("encoder(x)"))
