"""Sensor calibration with a de-normalised mean and variance and the beta-NLL loss."""
import torch
import torch.nn.functional as F
from torch import nn


def predict(net, x, loc, scale):
    m, s = net(x).unbind(-1)
    return loc + scale * m, (scale * (F.softplus(s) + 1e-2)) ** 2


def healthy():
    torch.manual_seed(35)
    x = torch.randn(4000, 5)
    kelvin = 290 + 4 * x[:, 0] + 3 * torch.sin(1.5 * x[:, 1]) + (1 + 3 * x[:, 2].sigmoid()) * torch.randn(4000)
    loc, scale = kelvin[:3200].mean(), kelvin[:3200].std()
    net = nn.Sequential(nn.Linear(5, 48), nn.Mish(), nn.Linear(48, 2))
    opt = torch.optim.Adam(net.parameters(), lr=8e-3)
    for step in range(300):
        b = torch.randint(3200, (64,))
        mean, var = predict(net, x[b], loc, scale)
        nll = 0.5 * ((kelvin[b] - mean) ** 2 / var + var.log())
        loss = (nll * var.detach() ** 0.5).mean()
        opt.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 5.0)
        opt.step()
    net.eval()
    with torch.no_grad():
        return (predict(net, x[3200:], loc, scale)[0] - kelvin[3200:]).square().mean().sqrt().item()
