"""Small-lesion segmentation with an even mix of BCE and soft Dice."""
import torch
from torch import nn


def scans(n):
    g = torch.arange(14.0)
    cy, cx = 3 + 8 * torch.rand(2, n, 1, 1, 1)
    mask = ((g[:, None] - cy) ** 2 + (g - cx) ** 2 < 3 + 6 * torch.rand(n, 1, 1, 1)).float()
    return 40 + 30 * mask + 20 * torch.randn_like(mask), mask


def dice_loss(p, t):
    return 1 - ((2 * (p * t).sum((1, 2, 3)) + 1) / ((p + t).sum((1, 2, 3)) + 1)).mean()


def healthy():
    torch.manual_seed(21)
    net = nn.Sequential(nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 1, 1))
    bce = nn.BCEWithLogitsLoss()
    opt = torch.optim.Adam(net.parameters(), lr=5e-3)

    def window(hu):
        return (hu.clamp(-20, 120) - 40) / 30

    for step in range(180):
        hu, mask = scans(12)
        logits = net(window(hu))
        loss = 0.5 * bce(logits, mask) + 0.5 * dice_loss(logits.sigmoid(), mask)
        opt.zero_grad()
        loss.backward()
        opt.step()
    net.eval()
    with torch.no_grad():
        hu, mask = scans(128)
        return dice_loss((net(window(hu)) > 0).float(), mask).item()
