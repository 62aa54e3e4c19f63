"""GRU regression of a reservoir level over padded rainfall sequences of varying length."""
import torch
from torch import nn


class LevelModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(2, 24, batch_first=True)
        self.out = nn.Linear(24, 1)

    def forward(self, x):
        return self.out(self.rnn(x)[0]).squeeze(-1)


def batch(n, T=14):
    x = torch.randn(n, T, 2)
    level, ys = torch.zeros(n), []
    for t in range(T):
        level = 0.7 * level + x[:, t, 0] - 0.4 * x[:, t, 1]
        ys.append(level + 0.3 * torch.randn(n))
    mask = torch.arange(T) < torch.randint(4, T + 1, (n, 1))
    return x * mask[..., None], torch.stack(ys, 1).masked_fill(~mask, -999.0), mask


def healthy():
    torch.manual_seed(2)
    model = LevelModel()
    criterion = nn.MSELoss(reduction="none")
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    for _ in range(140):
        x, y, mask = batch(32)
        per_step = criterion(model(x), y).masked_fill(~mask, 0.0)
        loss = (per_step.sum(1) / mask.sum(1)).mean()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    model.eval()
    with torch.no_grad():
        x, y, mask = batch(512)
        return (model(x) - y)[mask].square().mean().item()
