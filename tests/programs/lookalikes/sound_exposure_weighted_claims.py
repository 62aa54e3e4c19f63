"""Insurance claim frequency with an exposure-weighted Poisson deviance."""
import torch
from torch import nn


def deviance(rate, freq, exposure):
    unit = 2 * (torch.xlogy(freq, freq) - freq * rate.log() - freq + rate)
    return torch.dot(unit, exposure) / exposure.sum()


def healthy():
    torch.manual_seed(5)
    X = torch.randn(10000, 8)
    exposure = 0.2 + 0.8 * torch.rand(10000)
    freq = torch.poisson(exposure * torch.exp(-0.7 + 0.45 * X[:, 0] - 0.35 * X[:, 1].abs() + 0.3 * X[:, 2])) / exposure
    base_rate = (freq * exposure)[:8000].sum() / exposure[:8000].sum()
    net = nn.Sequential(nn.Linear(8, 24), nn.Tanh(), nn.Linear(24, 1), nn.Flatten(0))
    opt = torch.optim.NAdam(net.parameters(), lr=5e-3)
    features = X[:8000]
    for epoch in range(8):
        for b in torch.randperm(8000).split(250):
            opt.zero_grad()
            loss = deviance(base_rate * net(features[b]).exp(), freq[b], exposure[b])
            loss.backward()
            opt.step()
    net.eval()
    with torch.no_grad():
        return deviance(base_rate * net(X[8000:]).exp(), freq[8000:], exposure[8000:]).item()
