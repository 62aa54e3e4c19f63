"""Physics-informed network for a 1D Poisson problem with a boundary penalty."""
import math

import torch
from torch import nn


def d(y, x):
    return torch.autograd.grad(y, x, torch.ones_like(y), create_graph=True)[0]


def healthy():
    torch.manual_seed(28)
    u = nn.Sequential(nn.Linear(1, 24), nn.Tanh(), nn.Linear(24, 24), nn.Tanh(), nn.Linear(24, 1))
    opt = torch.optim.Adam(u.parameters(), lr=5e-3)
    ends = torch.tensor([[-1.0], [1.0]])
    for it in range(350):
        x = (2 * torch.rand(64, 1) - 1).requires_grad_()
        source = math.pi ** 2 * torch.sin(math.pi * x.detach())
        residual = d(d(u(x), x), x) + source
        loss = residual.pow(2).mean() + 10 * u(ends).pow(2).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
    u.eval()
    with torch.no_grad():
        x = torch.linspace(-1, 1, 200)[:, None]
        return ((u(x) - torch.sin(math.pi * x)).norm() / torch.sin(math.pi * x).norm()).item()
