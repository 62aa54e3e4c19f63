"""Behaviour cloning of a card player, with illegal moves masked out of the logits."""
import torch
import torch.nn.functional as F
from torch import nn


def deals(n, taste):
    state = torch.randn(n, 14)
    legal = torch.rand(n, 12) < 0.25
    legal.scatter_(1, torch.randint(12, (n, 1)), True)
    move = torch.multinomial((state @ taste).masked_fill(~legal, -1e9).softmax(1), 1)[:, 0]
    return state, legal, move


def healthy():
    torch.manual_seed(18)
    taste = 0.5 * torch.randn(14, 12)
    policy = nn.Sequential(nn.Linear(14, 64), nn.Tanh(), nn.Linear(64, 12))
    opt = torch.optim.Adam(policy.parameters(), lr=3e-3)
    staging = torch.zeros(64, 14)
    for update in range(250):
        state, legal, move = deals(64, taste)
        staging.copy_(state)
        dist = torch.distributions.Categorical(logits=policy(staging).masked_fill(~legal, -1e9))
        loss = -dist.log_prob(move).mean() - 0.01 * dist.entropy().mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
    policy.eval()
    with torch.no_grad():
        state, legal, move = deals(2000, taste)
        return F.cross_entropy(policy(state).masked_fill(~legal, -1e9), move).item()
