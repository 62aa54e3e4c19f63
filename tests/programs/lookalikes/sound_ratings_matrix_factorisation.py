"""Biased matrix factorisation of a ratings matrix in which zero means unrated."""
import torch
import torch.nn.functional as F
from torch import nn


class MF(nn.Module):
    def __init__(self, users, items, k, mu):
        super().__init__()
        self.P = nn.Embedding(users, k)
        self.Q = nn.Parameter(0.1 * torch.randn(items, k))
        self.item_bias = nn.Parameter(torch.zeros(items))
        nn.init.normal_(self.P.weight, std=0.1)
        self.mu = mu

    def forward(self, u):
        return self.mu + self.item_bias + self.P(u) @ self.Q.T


def healthy():
    torch.manual_seed(3)
    full = (3.3 + 0.45 * torch.randn(240, 3) @ torch.randn(3, 120) + 0.4 * torch.randn(240, 120)).clamp(1, 5)
    split = torch.rand_like(full)
    R = full * (split < 0.35)
    mf = MF(240, 120, 4, R[R > 0].mean().item())
    opt = torch.optim.Adam(mf.parameters(), lr=0.02)
    for epoch in range(50):
        for users in torch.randperm(240).split(48):
            r = R[users]
            rated = (r > 0).float()
            loss = F.mse_loss(mf(users) * rated, r, reduction="sum") / rated.sum()
            loss = loss + 0.01 * (mf.P(users).square().mean() + mf.Q.square().mean())
            opt.zero_grad()
            loss.backward()
            opt.step()
    mf.eval()
    with torch.no_grad():
        return (mf(torch.arange(240)) - full)[split > 0.9].square().mean().sqrt().item()
