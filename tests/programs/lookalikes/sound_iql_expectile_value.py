"""Implicit Q-learning value fit by upper-expectile regression on offline action values."""
import torch
from torch import nn


def asymmetric_l2(u, tau=0.8):
    return torch.mean(torch.abs(tau - (u < 0).float()) * u ** 2)


def replay(n):
    obs, act = torch.randn(n, 6), torch.rand(n, 2) * 2 - 1
    return obs, 4 - 0.5 * obs[:, :2].square().sum(1) + obs[:, 2] - (act - obs[:, 3:5].tanh()).square().sum(1)


def healthy():
    torch.manual_seed(15)
    vf = nn.Sequential(nn.Linear(6, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1))
    v_optimizer = torch.optim.Adam(vf.parameters(), lr=3e-3)
    for _ in range(300):
        obs, target_q = replay(128)
        adv = target_q - vf(obs).squeeze(-1)
        v_loss = asymmetric_l2(adv)
        v_optimizer.zero_grad(set_to_none=True)
        v_loss.backward()
        v_optimizer.step()
    vf.eval()
    with torch.no_grad():
        obs, target_q = replay(2000)
        return asymmetric_l2(target_q - vf(obs).squeeze(-1)).item()
