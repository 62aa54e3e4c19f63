"""Imbalanced classification with effective-number class weights and manual label smoothing."""
import torch
import torch.nn.functional as F
from torch import nn


def healthy():
    torch.manual_seed(6)
    centres = torch.randn(5, 12) * 0.8
    y = torch.multinomial(torch.tensor([0.6, 0.2, 0.1, 0.06, 0.04]), 4000, True)
    x = centres[y] + torch.randn(4000, 12)
    w = 0.001 / (1 - 0.999 ** torch.bincount(y[:3000]).float())
    w = w / w.mean()
    data = torch.utils.data.TensorDataset(x[:3000], y[:3000])
    clf = nn.Sequential(nn.Linear(12, 48), nn.BatchNorm1d(48), nn.ReLU(), nn.Dropout(0.1), nn.Linear(48, 5))
    sgd = torch.optim.SGD(clf.parameters(), lr=0.05, momentum=0.9, weight_decay=1e-4)
    for epoch in range(5):
        for xb, yb in torch.utils.data.DataLoader(data, batch_size=75, shuffle=True):
            soft = F.one_hot(yb, 5) * 0.95 + 0.01
            nll = -(soft * clf(xb).log_softmax(-1)).sum(-1)
            loss = (w[yb] * nll).sum() / w[yb].sum()
            sgd.zero_grad()
            loss.backward()
            sgd.step()
    clf.eval()
    with torch.no_grad():
        wrong = (clf(x[3000:]).argmax(1) != y[3000:]).float()
        return torch.stack([wrong[y[3000:] == c].mean() for c in range(5)]).mean().item()
