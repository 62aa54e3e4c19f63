"""Monthly churn hazards with a likelihood masked to the months each customer was at risk."""
import torch
from torch import nn


def hazard_nll(logits, at_risk, churned):
    h = logits.sigmoid().clamp(1e-6, 1 - 1e-6)
    return -(at_risk * (churned * h.log() + (1 - churned) * torch.log1p(-h))).sum(1).mean()


def healthy():
    torch.manual_seed(34)
    x = torch.randn(6000, 8)
    churned = torch.bernoulli(torch.sigmoid(-2.2 + 0.8 * x[:, :1] - 0.5 * x[:, 1:2] - 0.08 * torch.arange(10)))
    at_risk = ((churned.cumsum(1) - churned == 0) & (torch.arange(10) < torch.randint(3, 11, (6000, 1)))).float()
    net = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 10))
    nn.init.constant_(net[2].bias, -2.4)
    opt = torch.optim.AdamW(net.parameters(), lr=8e-3)
    for epoch in range(8):
        for rows in torch.randperm(4800).split(120):
            nll = hazard_nll(net(x[rows]), at_risk[rows], churned[rows])
            opt.zero_grad()
            nll.backward()
            opt.step()
    net.eval()
    with torch.no_grad():
        return hazard_nll(net(x[4800:]), at_risk[4800:], churned[4800:]).item()
