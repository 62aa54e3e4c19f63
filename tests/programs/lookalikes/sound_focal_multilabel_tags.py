"""Rare multi-label tags with a sigmoid focal loss and a prior-initialised bias."""
import torch
import torch.nn.functional as F
from torch import nn


class FocalLoss(nn.Module):
    def forward(self, logits, targets, alpha=0.25, gamma=2):
        ce = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        weight = alpha * targets + (1 - alpha) * (1 - targets)
        return (weight * (1 - torch.exp(-ce)) ** gamma * ce).sum() / targets.sum().clamp(min=1)


def healthy():
    torch.manual_seed(19)
    x = torch.randn(5000, 16)
    tags = (x @ F.normalize(torch.randn(16, 10), dim=0) + 0.5 * torch.randn(5000, 10) > 1.8).float()
    model = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 10))
    nn.init.constant_(model[2].bias, -2.9)
    criterion = FocalLoss()
    opt = torch.optim.Adam(model.parameters(), lr=4e-3)
    warmup = torch.optim.lr_scheduler.LambdaLR(opt, lambda s: min(1.0, (s + 1) / 20))
    for step in range(250):
        i = torch.randint(4000, (64,))
        loss = criterion(model(x[i]), tags[i])
        opt.zero_grad()
        loss.backward()
        opt.step()
        warmup.step()
    model.eval()
    with torch.no_grad():
        truth = tags[4000:].flatten()
        return 1 - truth[model(x[4000:]).flatten().topk(int(truth.sum())).indices].mean().item()
