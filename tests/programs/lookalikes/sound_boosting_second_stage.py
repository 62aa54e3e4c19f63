"""A neural boosting stage added, with shrinkage, to the margin of a fixed linear model."""
import torch
import torch.nn.functional as F
from torch import nn


def healthy():
    torch.manual_seed(12)
    X = torch.randn(6000, 6)
    y = torch.bernoulli(torch.sigmoid(1.5 * X[:, 0] - X[:, 1] + 1.3 * X[:, 2] * X[:, 3]))
    sign = 2 * y - 1
    margin = 2.4 * (X @ torch.linalg.lstsq(X[:5000], sign[:5000, None]).solution).squeeze(1)
    stage = nn.Sequential(nn.Linear(6, 32), nn.ReLU(), nn.Linear(32, 1))
    opt = torch.optim.Adam(stage.parameters(), lr=1e-2, weight_decay=1e-4)
    for epoch in range(6):
        for ix in torch.randperm(5000).split(125):
            score = margin[ix] + 0.5 * stage(X[ix])[:, 0]
            loss = F.softplus(-sign[ix] * score).mean()
            opt.zero_grad()
            loss.backward()
            opt.step()
    stage.eval()
    with torch.no_grad():
        return F.softplus(-sign[5000:] * (margin[5000:] + 0.5 * stage(X[5000:])[:, 0])).mean().item()
