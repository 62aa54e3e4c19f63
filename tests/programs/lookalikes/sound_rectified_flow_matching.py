"""Rectified flow from Gaussian noise to a ring of eight modes."""
import torch
from torch import nn


def couple(n):
    a = torch.randint(8, (n,)) * 0.7854
    x1 = 2 * torch.stack([a.cos(), a.sin()], 1) + 0.1 * torch.randn(n, 2)
    return torch.randn(n, 2), x1, torch.rand(n, 1)


def healthy():
    torch.manual_seed(24)
    v = nn.Sequential(nn.Linear(3, 64), nn.SELU(), nn.Linear(64, 64), nn.SELU(), nn.Linear(64, 2))
    opt = torch.optim.Adam(v.parameters(), 4e-3)
    for k in range(400):
        x0, x1, t = couple(192)
        xt = (1 - t) * x0 + t * x1
        loss = (v(torch.cat([xt, t], -1)) - (x1 - x0)).pow(2).sum(-1).mean()
        loss.backward()
        opt.step()
        opt.zero_grad()
    v.eval()
    with torch.no_grad():
        x0, x1, t = couple(8000)
        return (v(torch.cat([(1 - t) * x0 + t * x1, t], -1)) - (x1 - x0)).pow(2).sum(-1).mean().item()
