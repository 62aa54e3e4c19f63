"""Diffusion on a low-dimensional manifold with EDM skip preconditioning and loss weights."""
import torch
import torch.nn.functional as F
from torch import nn


SD = 0.5


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.f = nn.Sequential(nn.Linear(7, 96), nn.SiLU(), nn.Linear(96, 96), nn.SiLU(), nn.Linear(96, 6))

    def forward(self, x, sigma):
        var = sigma ** 2 + SD ** 2
        out = self.f(torch.cat([x / var.sqrt(), sigma.log() / 4], 1))
        return SD ** 2 / var * x + sigma * SD / var.sqrt() * out


def draw(n, basis):
    angle = 6.2832 * torch.rand(n)
    x0 = torch.stack([angle.cos(), angle.sin()], 1) @ basis + 0.03 * torch.randn(n, 6)
    sigma = (1.2 * torch.randn(n, 1) - 1.2).exp()
    return x0, sigma, (sigma ** 2 + SD ** 2) / (sigma * SD) ** 2


def healthy():
    torch.manual_seed(23)
    basis = 0.707 * F.normalize(torch.randn(2, 6), dim=0)
    net = Denoiser()
    opt = torch.optim.Adam(net.parameters(), lr=3e-3)
    for step in range(350):
        x0, sigma, weight = draw(128, basis)
        loss = (weight * (net(x0 + sigma * torch.randn_like(x0), sigma) - x0) ** 2).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
    net.eval()
    with torch.no_grad():
        x0, sigma, weight = draw(4000, basis)
        return (weight * (net(x0 + sigma * torch.randn_like(x0), sigma) - x0) ** 2).mean().item()
