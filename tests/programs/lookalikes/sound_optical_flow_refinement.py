"""Iterative refinement of a noisy flow field with a RAFT-style sequence loss."""
import torch
import torch.nn.functional as F
from torch import nn


def fields(n):
    flow = 3 * F.interpolate(torch.randn(n, 2, 2, 2), size=8, mode="bilinear")
    return flow + torch.randn_like(flow), flow, (torch.rand(n, 1, 8, 8) > 0.1).float()


def refine(block, flow):
    initial, outputs = flow, []
    for _ in range(3):
        flow = flow.detach()
        flow = flow + block(torch.cat([flow, initial], 1) / 3)
        outputs.append(flow)
    return outputs


def healthy():
    torch.manual_seed(10)
    block = nn.Sequential(nn.Conv2d(4, 16, 3, padding=1), nn.LeakyReLU(0.1), nn.Conv2d(16, 2, 3, padding=1))
    opt = torch.optim.AdamW(block.parameters(), lr=4e-3, weight_decay=1e-5)
    for step in range(160):
        coarse, gt, valid = fields(12)
        loss = 0.0
        for i, pred in enumerate(refine(block, coarse)):
            loss += 0.8 ** (2 - i) * (valid * (pred - gt).abs()).mean()
        opt.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(block.parameters(), 1.0)
        opt.step()
    block.eval()
    with torch.no_grad():
        coarse, gt, _ = fields(128)
        return (refine(block, coarse)[-1] - gt).norm(dim=1).mean().item()
