"""DnCNN-style denoiser that subtracts predicted noise and minimises negative PSNR."""
import torch
import torch.nn.functional as F
from torch import nn


class DnCNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(1, 12, 3, padding=1), nn.ReLU(), nn.Conv2d(12, 12, 3, padding=1), nn.ReLU(), nn.Conv2d(12, 1, 3, padding=1))

    def forward(self, x):
        return x - self.body(x - 0.5)


def crops(n):
    clean = F.interpolate(torch.rand(n, 1, 4, 4), size=14, mode="bicubic")
    return clean + 0.1 * torch.randn_like(clean), clean


def healthy():
    torch.manual_seed(7)
    model = DnCNN()
    nn.init.constant_(model.body[2].bias, 0.01)
    opt = torch.optim.Adam(model.parameters(), 2e-3)
    for i in range(200):
        noisy, clean = crops(12)
        loss = 10 * torch.log10((model(noisy) - clean).pow(2).mean((1, 2, 3)) + 1e-8).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
    model.eval()
    with torch.no_grad():
        noisy, clean = crops(128)
        return F.mse_loss(model(noisy), clean).item()
