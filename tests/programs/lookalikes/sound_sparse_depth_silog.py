"""Monocular depth from hazy images, with a scale-invariant log loss on sparse lidar returns."""
import torch
import torch.nn.functional as F
from torch import nn


def scenes(n):
    depth = (2 + 0.6 * F.interpolate(torch.randn(n, 1, 3, 3), size=12, mode="bilinear")).exp()
    haze = (-depth / 10).exp()
    rgb = (0.4 * torch.rand(n, 3, 12, 12)) * haze + (1 - haze)
    return (rgb - 0.6) / 0.2, depth * (torch.rand_like(depth) < 0.3)


def silog(pred, gt, variance_focus=0.85):
    valid = gt > 0
    d = pred[valid].log() - gt[valid].log()
    return 10 * torch.sqrt((d ** 2).mean() - variance_focus * d.mean() ** 2)


def healthy():
    torch.manual_seed(0)
    rgb, lidar = scenes(512)
    net = nn.Sequential(nn.Conv2d(3, 12, 3, padding=1), nn.ELU(), nn.Conv2d(12, 12, 3, padding=1), nn.ELU(), nn.Conv2d(12, 1, 1), nn.Sigmoid())
    opt = torch.optim.AdamW(net.parameters(), lr=3e-3)
    for step in range(200):
        idx = torch.randint(512, (16,))
        image, gt = rgb[idx], lidar[idx]
        loss = silog(0.1 + 40 * net(image), gt)
        opt.zero_grad()
        loss.backward()
        opt.step()
    net.eval()
    with torch.no_grad():
        image, gt = scenes(128)
        return ((0.1 + 40 * net(image) - gt).abs()[gt > 0] / gt[gt > 0]).mean().item()
