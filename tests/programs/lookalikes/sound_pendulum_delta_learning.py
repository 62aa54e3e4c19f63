"""Learn the friction that an ideal pendulum step misses, scaled by the sensor noise."""
import torch
from torch import nn


DT = 0.05


def ideal_step(s):
    return s + DT * torch.stack([s[:, 1], -9.81 * s[:, 0].sin()], 1)


def healthy():
    torch.manual_seed(11)
    state = torch.randn(3000, 2) * torch.tensor([1.0, 2.0])
    nxt = ideal_step(state) + 0.01 * torch.randn(3000, 2)
    nxt[:, 1] -= DT * (0.15 * state[:, 1] * state[:, 1].abs() + 0.3 * torch.tanh(4 * state[:, 1]))
    correction = nn.Sequential(nn.Linear(2, 32), nn.SiLU(), nn.Linear(32, 32), nn.SiLU(), nn.Linear(32, 2))
    opt = torch.optim.Adam(correction.parameters(), lr=5e-3)
    for k in range(250):
        j = torch.randint(2500, (64,))
        pred = ideal_step(state[j]) + DT * correction(state[j])
        chi2 = ((pred - nxt[j]) / 0.01).square().sum(1).mean()
        opt.zero_grad()
        chi2.backward()
        opt.step()
    correction.eval()
    with torch.no_grad():
        return (ideal_step(state[2500:]) + DT * correction(state[2500:]) - nxt[2500:]).norm(dim=1).mean().item()
