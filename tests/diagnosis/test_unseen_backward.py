"""Where backward runs out of sight, nothing is blamed for it."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from snippets import colour
from torch import nn

import gradviz

X = torch.randn(16, 4, generator=torch.Generator().manual_seed(0))


def parts():
    torch.compiler.reset()
    model = nn.Linear(4, 4)
    return model, torch.optim.SGD(model.parameters(), 0.1), lambda: F.mse_loss(model(X), X).backward()


def in_a_thread(work):
    with ThreadPoolExecutor() as pool:
        pool.submit(work).result()


def test_steps_that_find_the_gradients_of_compiled_code():
    model, optimizer, backward = parts()
    compiled = torch.compile(backward, backend="aot_eager")
    with gradviz.watch() as run:
        for _ in range(5):
            optimizer.zero_grad()
            compiled()
            optimizer.step()
    assert model.weight.grad.any() and colour(run.diagnose()) == "amber"


@pytest.mark.parametrize("after_another", [False, True])
def test_a_validation_is_not_blamed_after_compiled_steps(after_another):
    model, optimizer, backward = parts()
    step = torch.compile(lambda: (optimizer.zero_grad(), backward(), optimizer.step()), backend="aot_eager")
    with warnings.catch_warnings(record=True) as warned, gradviz.watch() as run:
        warnings.simplefilter("always")
        if after_another:
            nn.Linear(4, 1)(X).sum().backward()
        for _ in range(5):
            step()
        with torch.no_grad():
            score = F.mse_loss(model(X), X)
    assert score and model.weight.grad.any() and colour(run.diagnose(wrt=model)) == "amber"
    assert not [one for one in warned if "Dynamo" in str(one.message)]


def test_an_assertion_reads_the_gradients_that_another_thread_left():
    model, _, backward = parts()
    with gradviz.assert_gradients(model):
        in_a_thread(backward)
    with pytest.raises(AssertionError, match="No backward pass was seen"), gradviz.assert_gradients(model):
        in_a_thread(lambda: model(X))
