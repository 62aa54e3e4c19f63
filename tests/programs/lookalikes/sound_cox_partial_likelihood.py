"""DeepSurv risk scores from right-censored times with the Cox partial likelihood."""
import torch
from torch import nn


def healthy():
    torch.manual_seed(31)
    x = torch.randn(3000, 9)
    hazard = torch.exp(0.7 * x[:, 0] - 0.5 * x[:, 1] + 0.4 * x[:, 2].abs())
    death, censor = torch.empty(3000).exponential_() / hazard, 1.5 * torch.empty(3000).exponential_()
    time, event = torch.minimum(death, censor), (death <= censor).float()
    net = nn.Sequential(nn.Linear(9, 32), nn.SELU(), nn.Dropout(0.1), nn.Linear(32, 1, bias=False))
    opt = torch.optim.Adam(net.parameters(), lr=3e-3, weight_decay=1e-4)
    for epoch in range(12):
        for b in torch.randperm(2400).split(120):
            by_time = b[time[b].argsort(descending=True)]
            risk = net(x[by_time]).view(-1)
            loss = -((risk - risk.logcumsumexp(0)) * event[by_time]).sum() / event[by_time].sum()
            opt.zero_grad()
            loss.backward()
            opt.step()
    net.eval()
    with torch.no_grad():
        risk, t = net(x[2400:]).view(-1), time[2400:]
        comparable = (t[:, None] < t) & event[2400:, None].bool()
        return (risk[:, None] <= risk)[comparable].float().mean().item()
