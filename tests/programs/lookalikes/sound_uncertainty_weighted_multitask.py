"""Class, scalar and direction heads summed with learned uncertainty weights."""
import torch
import torch.nn.functional as F
from torch import nn


class MultiTask(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(10, 64), nn.ReLU(), nn.Linear(64, 48), nn.ReLU())
        self.heads = nn.ModuleDict({"kind": nn.Linear(48, 3), "size": nn.Linear(48, 1), "normal": nn.Linear(48, 3)})
        self.log_vars = nn.Parameter(torch.zeros(3))

    def forward(self, x):
        h = self.trunk(x)
        return {name: head(h) for name, head in self.heads.items()}


def sample(n):
    x = torch.randn(n, 10)
    z = x + 0.4 * torch.randn_like(x)
    return x, {"kind": z[:, :3].argmax(1), "size": 2 + z[:, 3:4] + z[:, :1].abs(), "normal": F.normalize(z[:, 4:7], dim=1)}


def task_losses(out, y):
    return torch.stack([
        F.cross_entropy(out["kind"], y["kind"]),
        F.l1_loss(out["size"], y["size"]),
        1 - F.cosine_similarity(out["normal"], y["normal"]).mean(),
    ])


def healthy():
    torch.manual_seed(30)
    model = MultiTask()
    opt = torch.optim.Adam(model.parameters(), lr=3e-3)
    for step in range(250):
        x, y = sample(64)
        total = (torch.exp(-model.log_vars) * task_losses(model(x), y) + model.log_vars).sum()
        model.zero_grad()
        total.backward()
        opt.step()
    model.eval()
    with torch.no_grad():
        x, y = sample(2000)
        return task_losses(model(x), y).sum().item()
