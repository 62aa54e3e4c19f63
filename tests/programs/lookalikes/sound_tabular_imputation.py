"""Impute correlated lab values by hiding some observed entries and scoring only those."""
import torch
from torch import nn


def healthy():
    torch.manual_seed(1)
    table = torch.randn(2500, 3) @ torch.randn(3, 14) / 1.7 + 0.3 * torch.randn(2500, 14)
    observed = (torch.rand_like(table) > 0.15).float()
    table = table * observed
    imputer = nn.Sequential(nn.Linear(28, 64), nn.GELU(), nn.Linear(64, 14))
    optim = torch.optim.Adam(imputer.parameters(), 3e-3)
    for epoch in range(8):
        for rows in torch.randperm(2048).split(64):
            x, obs = table[rows], observed[rows]
            hidden = obs * (torch.rand_like(x) < 0.25)
            shown = obs - hidden
            filled = shown * x + (1 - shown) * imputer(torch.cat([x * shown, shown], 1))
            loss = ((filled - x).abs() * hidden).sum() / (hidden.sum() + 1e-8)
            optim.zero_grad()
            loss.backward()
            optim.step()
    imputer.eval()
    with torch.no_grad():
        x, obs = table[2048:], observed[2048:]
        hidden = obs * (torch.rand_like(x) < 0.25)
        shown = obs - hidden
        return (imputer(torch.cat([x * shown, shown], 1)) - x)[hidden.bool()].abs().mean().item()
