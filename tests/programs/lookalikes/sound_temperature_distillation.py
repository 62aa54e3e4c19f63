"""Distil a fixed kernel classifier into a small student with softened KL and hard labels."""
import torch
import torch.nn.functional as F
from torch import nn


def healthy():
    torch.manual_seed(22)
    centres = torch.randn(18, 10)
    cluster = torch.randint(18, (4000,))
    x, y = centres[cluster] + 0.7 * torch.randn(4000, 10), cluster % 6
    teacher_logits = (-torch.cdist(x, centres) ** 2 / 0.98).view(-1, 3, 6).logsumexp(1)
    student = nn.Sequential(nn.Linear(10, 32), nn.ReLU(), nn.Linear(32, 6))
    opt = torch.optim.Adam(student.parameters(), lr=5e-3)
    T, alpha = 4.0, 0.9
    for epoch in range(6):
        for b in torch.randperm(3200).split(64):
            inputs = x[b] + 0.05 * torch.randn(64, 10)
            s = student(inputs)
            kd = F.kl_div(F.log_softmax(s / T, 1), F.softmax(teacher_logits[b] / T, 1), reduction="batchmean")
            loss = alpha * T * T * kd + (1 - alpha) * F.cross_entropy(s, y[b])
            opt.zero_grad()
            loss.backward()
            opt.step()
    student.eval()
    with torch.no_grad():
        return (student(x[3200:]).argmax(1) != y[3200:]).float().mean().item()
