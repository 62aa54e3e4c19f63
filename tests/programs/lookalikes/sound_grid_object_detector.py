"""One-stage grid detector with objectness, box and class losses on assigned cells."""
import torch
import torch.nn.functional as F
from torch import nn


def scenes(n):
    centre = 2 + 12 * torch.rand(n, 2)
    radius, cls = 1 + torch.rand(n), torch.randint(2, (n,))
    g = torch.arange(16.0) + 0.5
    dist2 = (g[:, None] - centre[:, 0, None, None]) ** 2 + (g - centre[:, 1, None, None]) ** 2
    blob = 2 * torch.exp(-dist2 / (2 * radius[:, None, None] ** 2))
    img = blob[:, None] * F.one_hot(cls, 2)[..., None, None] + 0.2 * torch.randn(n, 2, 16, 16)
    cell = (centre // 4).long()
    return img, cell[:, 0] * 4 + cell[:, 1], torch.cat([centre / 4 - cell, radius[:, None] - 1], 1), cls


def detection_loss(raw, cell, box, cls):
    p = raw.flatten(2).transpose(1, 2)
    pos = F.one_hot(cell, 16).bool()
    lobj = F.binary_cross_entropy_with_logits(p[..., 0], pos.float(), pos_weight=torch.tensor(4.0))
    lbox = F.smooth_l1_loss(p[pos][:, 1:4].sigmoid(), box, beta=0.1)
    return lobj + 2 * lbox + 0.5 * F.cross_entropy(p[pos][:, 4:], cls)


def healthy():
    torch.manual_seed(32)
    det = nn.Sequential(nn.Conv2d(2, 12, 4, 2, 1), nn.ReLU(), nn.Conv2d(12, 24, 4, 2, 1), nn.ReLU(), nn.Conv2d(24, 6, 1))
    opt = torch.optim.Adam(det.parameters(), lr=5e-3)
    for step in range(220):
        img, *targets = scenes(24)
        loss = detection_loss(det(img), *targets)
        opt.zero_grad()
        loss.backward()
        opt.step()
    det.eval()
    with torch.no_grad():
        img, *targets = scenes(400)
        return detection_loss(det(img), *targets).item()
