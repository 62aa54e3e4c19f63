"""Domain-adversarial classifier with a gradient reversal layer and unlabelled target data."""
import torch
import torch.nn.functional as F
from torch import nn


class GradReverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, lam):
        ctx.lam = lam
        return x.view_as(x)

    @staticmethod
    def backward(ctx, grad):
        return -ctx.lam * grad, None


def domain(n, means, shift):
    y = torch.randint(3, (n,))
    return means[y] + shift + torch.randn(n, 10), y


def healthy():
    torch.manual_seed(33)
    means, shift = 0.7 * torch.randn(3, 10), 0.6 * torch.randn(10)
    features = nn.Sequential(nn.Linear(10, 32), nn.ReLU(), nn.Linear(32, 16), nn.Tanh())
    classifier = nn.Linear(16, 3)
    critic = nn.Sequential(nn.Linear(16, 24), nn.ReLU(), nn.Linear(24, 1))
    model = nn.ModuleList([features, classifier, critic])
    opt = torch.optim.Adam(model.parameters(), lr=2e-3, betas=(0.5, 0.999))
    is_target = torch.cat([torch.zeros(48, 1), torch.ones(48, 1)])
    for step in range(300):
        xs, ys = domain(48, means, 0.0)
        xt, _ = domain(48, means, shift)
        h = features(torch.cat([xs, xt]))
        domain_loss = F.binary_cross_entropy_with_logits(critic(GradReverse.apply(h, min(0.5, step / 300))), is_target)
        loss = F.cross_entropy(classifier(h[:48]), ys) + domain_loss
        opt.zero_grad()
        loss.backward()
        opt.step()
    model.eval()
    with torch.no_grad():
        xt, yt = domain(2000, means, shift)
        return (classifier(features(xt)).argmax(1) != yt).float().mean().item()
