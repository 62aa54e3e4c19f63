"""Multi-horizon forecast as last value plus a learned delta, discounted by horizon."""
import torch
import torch.nn.functional as F
from torch import nn


def healthy():
    torch.manual_seed(9)
    t = torch.arange(4000.0)
    series = 50 + (0.5 * torch.randn(4000)).cumsum(0) + 1.2 * torch.sin(t * 6.2832 / 24) + 0.3 * torch.randn(4000)
    windows = series.unfold(0, 54, 1)
    train, test = windows[:3000], windows[3100:]
    net = nn.Sequential(nn.Linear(48, 32), nn.ReLU(), nn.Linear(32, 6))
    opt = torch.optim.Adam(net.parameters(), lr=2e-3)
    discount = 0.9 ** torch.arange(6)
    for step in range(300):
        past, future = train[torch.randint(3000, (64,))].split([48, 6], dim=1)
        last = past[:, -1:]
        relative = past - last
        forecast = last + net(relative / 2)
        loss = (F.smooth_l1_loss(forecast, future, reduction="none") * discount).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
    net.eval()
    with torch.no_grad():
        past, future = test.split([48, 6], dim=1)
        return (past[:, -1:] + net((past - past[:, -1:]) / 2) - future).abs().mean().item()
