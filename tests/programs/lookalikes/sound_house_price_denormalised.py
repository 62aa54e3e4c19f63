"""House prices predicted in standard units, de-normalised and scored by percentage error."""
import torch
from torch import nn


class PriceNet(nn.Module):
    def __init__(self, prices):
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(5, 32), nn.Tanh(), nn.Linear(32, 1))
        self.register_buffer("mean", prices.mean())
        self.register_buffer("std", prices.std())

    def forward(self, x):
        return self.mlp(x).squeeze(1) * self.std + self.mean


def healthy():
    torch.manual_seed(16)
    z = torch.randn(3000, 5)
    raw = z * torch.tensor([400.0, 1, 15, 900, 0.1]) + torch.tensor([1800.0, 3, 1985, 60000, 47])
    price = 4e5 * torch.exp(0.22 * z[:, 0] + 0.08 * z[:, 1] + 0.1 * z[:, 2].tanh() + 0.1 * torch.randn(3000))
    x = (raw - raw[:2400].mean(0)) / raw[:2400].std(0)
    model = PriceNet(price[:2400])
    opt = torch.optim.Adam(model.parameters(), lr=3e-3)
    for epoch in range(6):
        for b in torch.randperm(2400).split(60):
            mape = 100 * ((model(x[b]) - price[b]).abs() / price[b]).mean()
            opt.zero_grad()
            mape.backward()
            opt.step()
    model.eval()
    with torch.no_grad():
        return (model(x[2400:]) / price[2400:] - 1).abs().mean().item()
