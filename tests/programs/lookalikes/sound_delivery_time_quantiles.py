"""Non-crossing delivery-time quantiles trained with the pinball loss."""
import torch
import torch.nn.functional as F
from torch import nn


QUANTILES = torch.tensor([0.1, 0.5, 0.9])


def pinball(raw, y):
    q = torch.cat([raw[:, :1], F.softplus(raw[:, 1:])], 1).cumsum(1)
    e = y[:, None] - q
    return torch.max(QUANTILES * e, (QUANTILES - 1) * e).mean()


def healthy():
    torch.manual_seed(14)
    x = torch.randn(4000, 7)
    hours = torch.exp(0.5 + 0.35 * x[:, 0] + 0.25 * x[:, 1].abs() + 0.3 * torch.randn(4000))
    net = nn.Sequential(nn.Linear(7, 48), nn.ReLU(), nn.Linear(48, 3))
    opt = torch.optim.RMSprop(net.parameters(), lr=2e-3)
    xs, ys = x[:3200], hours[:3200]
    for epoch in range(6):
        order = torch.randperm(3200)
        xs, ys = xs[order], ys[order]
        for xb, yb in zip(xs.split(64), ys.split(64)):
            opt.zero_grad()
            pinball(net(xb), yb).backward()
            opt.step()
    net.eval()
    with torch.no_grad():
        return pinball(net(x[3200:]), hours[3200:]).item()
