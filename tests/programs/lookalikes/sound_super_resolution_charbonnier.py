"""2x super-resolution as bilinear upsampling plus a learned residual, with a Charbonnier loss."""
import torch
import torch.nn.functional as F
from torch import nn


def pairs(n):
    hr = torch.sigmoid(4 * F.interpolate(torch.randn(n, 1, 4, 4), size=16, mode="bicubic"))
    return F.avg_pool2d(hr, 2), hr


def up(x):
    return F.interpolate(x, scale_factor=2, mode="bilinear")


def healthy():
    torch.manual_seed(8)
    net = nn.Sequential(nn.Conv2d(1, 16, 3, padding=1), nn.PReLU(), nn.Conv2d(16, 16, 3, padding=1), nn.PReLU(), nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))
    opt = torch.optim.Adam(net.parameters(), lr=3e-3)
    for it in range(250):
        lr_img, hr_img = pairs(12)
        centred = (lr_img - 0.5) * 2
        sr = up(lr_img) + 0.1 * net(centred)
        loss = torch.sqrt((sr - hr_img) ** 2 + 1e-6).mean()
        opt.zero_grad(set_to_none=True)
        loss.backward()
        opt.step()
    net.eval()
    with torch.no_grad():
        lr_img, hr_img = pairs(128)
        return (up(lr_img) + 0.1 * net((lr_img - 0.5) * 2) - hr_img).abs().mean().item()
