"""LoRA adapter on the frozen last layer of a classifier after a low-rank task shift."""
import torch
import torch.nn.functional as F
from torch import nn


class LoRALinear(nn.Module):
    def __init__(self, base, r=4, alpha=8):
        super().__init__()
        self.base = base.requires_grad_(False)
        self.A = nn.Linear(base.in_features, r, bias=False)
        self.B = nn.Linear(r, base.out_features, bias=False)
        nn.init.zeros_(self.B.weight)
        self.scaling = alpha / r

    def forward(self, x):
        return self.base(x) + self.B(self.A(x)) * self.scaling


def healthy():
    torch.manual_seed(13)
    backbone = nn.Sequential(nn.Linear(20, 32), nn.Tanh(), nn.LayerNorm(32)).requires_grad_(False)
    head = nn.Linear(32, 8)
    nn.init.normal_(head.weight, std=0.5)
    x = torch.randn(4000, 20)
    with torch.no_grad():
        h = backbone(x)
        y = torch.multinomial((head(h) + 0.25 * h @ torch.randn(32, 2) @ torch.randn(2, 8)).softmax(1), 1)[:, 0]
    model = nn.Sequential(backbone, LoRALinear(head))
    nn.init.kaiming_uniform_(model[1].A.weight, a=5 ** 0.5)
    opt = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=5e-3)
    for step in range(200):
        opt.zero_grad()
        for micro in torch.randint(3200, (2, 32)):
            loss = F.cross_entropy(model(x[micro]), y[micro]) / 2
            loss.backward()
        opt.step()
    model.eval()
    with torch.no_grad():
        return F.cross_entropy(model(x[3200:]), y[3200:]).item()
