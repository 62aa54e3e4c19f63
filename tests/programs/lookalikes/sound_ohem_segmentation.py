"""Land-cover segmentation with online hard example mining and ignored pixels."""
import torch
import torch.nn.functional as F
from torch import nn


def tiles(n, palette):
    label = F.interpolate(torch.randn(n, 4, 3, 3), size=12, mode="bilinear").argmax(1)
    image = palette[label].permute(0, 3, 1, 2) + 0.7 * torch.randn(n, 3, 12, 12)
    return image, label.masked_fill(torch.rand(n, 12, 12) < 0.1, 255)


def healthy():
    torch.manual_seed(20)
    palette = torch.tensor([[1.0, 0, 0], [0, 1, 0], [0, 0, 1], [-0.5, -0.5, -0.5]])
    seg = nn.Sequential(nn.Conv2d(3, 12, 3, padding=1, bias=False), nn.BatchNorm2d(12), nn.ReLU(), nn.Conv2d(12, 4, 3, padding=1))
    opt = torch.optim.SGD(seg.parameters(), lr=0.05, momentum=0.9)
    poly = torch.optim.lr_scheduler.PolynomialLR(opt, 180, power=0.9)
    for it in range(180):
        image, label = tiles(12, palette)
        image, label = image.flip(-1), label.flip(-1)
        pixel_loss = F.cross_entropy(seg(image), label, ignore_index=255, reduction="none").view(-1)
        loss = pixel_loss.topk(pixel_loss.numel() // 3).values.mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
        poly.step()
    seg.eval()
    with torch.no_grad():
        image, label = tiles(128, palette)
        return (seg(image).argmax(1) != label)[label != 255].float().mean().item()
