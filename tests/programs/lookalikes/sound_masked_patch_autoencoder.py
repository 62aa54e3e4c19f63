"""Masked autoencoder on vibration signals, with the loss on masked patches only."""
import torch
from torch import nn


class MAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(6, 16)
        self.mask_token = nn.Parameter(torch.zeros(16))
        self.mix = nn.Sequential(nn.Flatten(), nn.Linear(128, 128), nn.GELU(), nn.Linear(128, 128), nn.Unflatten(1, (8, 16)))
        self.head = nn.Sequential(nn.LayerNorm(16), nn.Linear(16, 6))

    def forward(self, patches, mask):
        h = torch.where(mask[..., None], self.mask_token, self.embed(patches))
        return self.head(h + self.mix(h))


def signals(n):
    t = torch.linspace(0, 6.28, 48)
    x = sum(0.6 * torch.randn(n, 1) * torch.sin(k * t + 6.28 * torch.rand(n, 1)) for k in (1, 2, 5))
    return (x + 0.1 * torch.randn(n, 48)).view(n, 8, 6), torch.rand(n, 8).argsort(1) < 4


def healthy():
    torch.manual_seed(4)
    mae = MAE()
    opt = torch.optim.AdamW(mae.parameters(), lr=3e-3, betas=(0.9, 0.95), weight_decay=0.05)
    sched = torch.optim.lr_scheduler.CosineAnnealingLR(opt, 250)
    for it in range(250):
        patches, mask = signals(48)
        loss = (mae(patches, mask) - patches) ** 2
        loss = loss.mean(dim=-1)
        loss = (loss * mask).sum() / mask.sum()
        opt.zero_grad()
        loss.backward()
        opt.step()
        sched.step()
    mae.eval()
    with torch.no_grad():
        patches, mask = signals(512)
        return (mae(patches, mask) - patches)[mask].square().mean().item()
