"""The `gradviz` command, run as a process."""

import json
import subprocess
import sys

import nbformat
import pytest

from gradviz.cli import main
from gradviz.commands.lab import TOUR, copy_notebooks, packaged_notebooks

BROKEN = """import torch
w = torch.nn.Parameter(torch.ones(2))
print("training é")
while True:
    (w.detach() * torch.ones(2, requires_grad=True)).sum().backward()
"""


def gradviz(*arguments, cwd=None):
    command = [sys.executable, "-X", "utf8", "-m", "gradviz", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, timeout=120)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b"\xef\xbb\xbf" + BROKEN.replace("\n", "\r\n").encode(), 5),
        (f"# coding: latin-1\n{BROKEN}".encode("latin-1"), 6),
    ],
)
def test_a_finding_as_json_and_as_a_page(tmp_path, content, line):
    (script := tmp_path / "my script.py").write_bytes(content)
    done = gradviz("run", "--json", "--html", "page.html", "--passes", 3, script, cwd=tmp_path)
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["kind"], finding["file"], finding["line"]) == (1, "detach", str(script), line)
    assert finding["location"]["source"].startswith("(w.detach()") and finding["affected"] == ["w"]
    assert "training é" in done.stderr and "CUT: detach" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_half_a_step_is_amber_and_exits_with_0(tmp_path):
    (script := tmp_path / "gan.py").write_text(
        "import torch\n"
        "maker, critic = torch.nn.Linear(1, 1), torch.nn.Linear(1, 1)\n"
        "optimizers = [torch.optim.SGD(net.parameters()) for net in (maker, critic)]\n"
        "critic(maker(torch.ones(1)).detach()).backward()\n"
    )
    done = gradviz("run", "--json", "--passes", 1, script)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["partial"]) == (0, True, True)


def test_a_script_sees_what_python_gives_it(tmp_path):
    (tmp_path / "beside.py").write_text("VALUE = 7")
    (script := tmp_path / "train.py").write_text(
        "import multiprocessing, pickle, sys, torch, beside\n"
        "class Mine: pass\n"
        "def double(n): return 2 * n\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool: print(pool.map(double, [beside.VALUE]))\n"
        "    print(sys.argv, __file__, sys.path[0], type(pickle.loads(pickle.dumps(Mine()))))\n"
        "    torch.nn.Linear(1, 1)(torch.ones(1)).backward()\n"
        "    print({'transformers', 'plotly', 'ipywidgets'} & set(sys.modules))\n"
        "    sys.exit(int(sys.argv[-1]))\n"
    )
    plain = subprocess.run([sys.executable, script, "--json", "--", "5"], capture_output=True, text=True)
    done = gradviz("run", script, "--json", "--", "5")
    assert done.stdout.startswith(plain.stdout) and "set()" in plain.stdout and "no fault was found" in done.stdout
    assert done.returncode == plain.returncode == 5


def test_a_sound_script_exits_with_0_and_a_failing_one_shows_its_own_traceback(tmp_path):
    (script := tmp_path / "a.py").write_text("import torch\ntorch.nn.Linear(1, 1)(torch.ones(1)).backward()")
    done = gradviz("run", script)
    assert (done.returncode, done.stderr) == (0, "")
    script.write_text("import torch\ntorch.nn.Linear(1, 1)(torch.ones(1)).detach().backward()")
    done = gradviz("run", script)
    assert done.returncode == 1 and "a.py:2" in done.stdout
    assert "does not require grad" in done.stderr and "recorder.py" not in done.stderr


def write_notebook(path, *cells, encoding="utf-8"):
    code = [nbformat.v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# Help, é"), *code])
    path.write_text(nbformat.writes(notebook), encoding=encoding)
    return path


def test_a_notebook_runs_in_its_folder_and_its_cells_are_named(tmp_path):
    (tmp_path / "beside.py").write_text("WIDTH = 4")
    (tmp_path / "steps.txt").write_text("3")
    loop = "for _ in range(int(open('steps.txt').read())):\n    optimizer.zero_grad()\n"
    loop += "    head({}).square().sum().backward()\n    optimizer.step()"
    path = write_notebook(
        tmp_path / "sent.IPYNB",
        "%load_ext gradviz\n%gradviz on\n!echo from a shell\nimport asyncio, beside, torch",
        "",
        "encoder, head, x = torch.nn.Linear(beside.WIDTH, 4), torch.nn.Linear(4, 1), torch.ones(4)\n"
        "optimizer = torch.optim.SGD([*encoder.parameters(), *head.parameters()], lr=0.01)",
        "await asyncio.sleep(0)\nfeatures = encoder(x).detach()",
        nbformat.v4.new_code_cell("1 / 0", metadata={"tags": ["raises-exception"]}),
        loop.format("features"),
        "%gradviz off",
        loop.format("encoder(x)"),
        encoding="utf-8-sig",
    )
    done = gradviz("run", "--json", "--html", tmp_path / "page.html", path)
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["kind"], finding["file"], finding["line"]) == (1, "detach", "Cell In[3]", 2)
    assert "from a shell" in done.stderr and "Cell In[3]:2" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_notebook_stops_at_an_error_or_after_enough_passes(tmp_path):
    build = "import torch\nloss = torch.nn.Linear(1, 1)(torch.ones(1))"
    done = gradviz("run", write_notebook(tmp_path / "a.ipynb", build + ".detach()", "loss.backward()", "print(6 * 7)"))
    assert done.returncode == 1 and "Cell In[1]:2" in done.stdout and "42" not in done.stdout
    assert "does not require grad" in done.stderr and "recorder.py" not in done.stderr
    endless = write_notebook(tmp_path / "b.ipynb", build, "while True: loss.backward(retain_graph=True)")
    done = gradviz("run", "--passes", 1, endless)
    assert (done.returncode, done.stderr) == (0, "gradviz: stopped the script after backward pass 1.\n")


TRAIN = """import torch
model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(12):
    optimizer.zero_grad()
    model(torch.randn(16, 4)).square().mean().backward()
    optimizer.step()
"""


@pytest.mark.parametrize("ending", [["%gradviz off"], ["%gradviz off", "x = 1"], ["exit()", "1 / 0"]])
def test_a_notebook_that_ends_the_watching_or_the_kernel(tmp_path, ending):
    done = gradviz("run", write_notebook(tmp_path / "a.ipynb", TRAIN, *ending))
    assert (done.returncode, done.stderr) == (0, "") and "reaches 2 tensors in 12 steps" in done.stdout


def test_a_sound_cell_does_not_make_up_for_an_amber_one(tmp_path):
    build = "".join(f"    {line}\n" for line in TRAIN.splitlines()[1:3])
    amber = TRAIN.replace("    optimizer.zero_grad()\n", build)
    verdict = json.loads(gradviz("run", "--json", write_notebook(tmp_path / "a.ipynb", amber, TRAIN)).stdout)
    assert verdict["partial"] and "doubtful" in [check["status"] for check in verdict["checks"]]


def test_the_verdict_stays_out_of_a_scripts_own_log(tmp_path):
    log = "import sys\nsys.stdout = open(__file__ + '.log', 'w')\nprint('mine')\n"
    (script := tmp_path / "train.py").write_text(f"{log}{TRAIN}sys.stdout.close()")
    done = gradviz("run", "--checks", script)
    assert "The gradient reaches" in done.stdout and "was not seen in use" in done.stdout and not done.returncode
    assert (tmp_path / "train.py.log").read_text() == "mine\n"


def test_ignore_on_the_command_line(tmp_path):
    (script := tmp_path / "train.py").write_text(TRAIN.replace("optimizer.zero_grad()", "pass"))
    for path in (script, write_notebook(tmp_path / "a.ipynb", script.read_text())):
        done = gradviz("run", "--ignore", "detach,stale-gradient", path)
        assert done.returncode == 0 and "zero_grad (ignored)" in done.stdout
    done = gradviz("run", "--ignore", "stale", script)
    assert done.returncode == 2 and "no kind of finding 'stale'" in done.stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no notebook"),
        ("<!DOCTYPE html>", "no notebook"),
        ("[]", "no notebook"),
        ('{"worksheets": [], "nbformat": 3}', "no notebook of format 4"),
        ('{"cells": []}', "no code"),
        ('{"cells": [], "metadata": {"kernelspec": {"language": "julia"}}}', "Python only"),
    ],
)
def test_a_file_that_is_no_python_notebook(tmp_path, capsys, monkeypatch, content, words):
    monkeypatch.setattr(sys, "argv", [])
    (path := tmp_path / "a.ipynb").write_text(content)
    assert main(["run", str(path)]) == 2 and words in capsys.readouterr().err


def test_watch_finds_a_fault_that_begins_late(tmp_path):
    (script := tmp_path / "late.py").write_text(
        "import torch\n"
        "model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 1))\n"
        "optimizer, rested = torch.optim.SGD(model.parameters(), lr=0.01), 0\n"
        "for step in range(300):\n"
        "    optimizer.zero_grad()\n"
        "    hidden = model[0](torch.randn(4, 2))\n"
        "    model[1](hidden.detach() if step > 200 else hidden).square().mean().backward()\n"
        "    optimizer.step()\n"
        "    rested += not torch.overrides.has_torch_function([hidden])\n"
        "print('mostly at rest:', rested > 200)\n"
    )
    done = gradviz("run", "--watch", script)
    assert done.returncode == 1 and "late.py:7" in done.stdout and "mostly at rest: True" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("run", "missing.py"), "There is no script"),
        (("run",), "needs a script"),
        (("run", "--"), "needs a script"),
        (("run", "--passes", "0", "a.py"), "at least 1"),
        (("run", "--html", "no/folder.html", __file__), "folder that exists"),
        (("lab", "--dir", __file__), "Choose another --dir"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(arguments, words):
    done = gradviz(*arguments)
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr


def test_notebooks_are_never_copied_over_edits(tmp_path):
    (tmp_path / TOUR).write_text("mine")
    copy_notebooks(tmp_path)
    assert (tmp_path / TOUR).read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == len(packaged_notebooks()) > 1


@pytest.mark.hub
def test_check_fetches_the_models_and_is_quiet_otherwise():
    done = gradviz("check")
    assert done.returncode == 0 and done.stdout.count("ok   ") == 7 and "Ready." in done.stdout, done.stdout
    assert "Fontconfig" not in done.stderr and "Warning" not in done.stderr


def test_importing_is_silent_and_loads_nothing_heavy():
    code = "import sys, gradviz; assert not {'torch', 'numpy', 'IPython', 'transformers'} & set(sys.modules)"
    done = subprocess.run([sys.executable, "-W", "error", "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
