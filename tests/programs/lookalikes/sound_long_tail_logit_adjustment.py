"""Long-tailed classification with the log prior added to the logits during training."""
import torch
from torch import nn


def healthy():
    torch.manual_seed(17)
    prototypes = 0.7 * torch.randn(10, 16)
    prior = 0.6 ** torch.arange(10)
    prior /= prior.sum()
    labels = torch.multinomial(prior, 5000, replacement=True)
    feats = prototypes[labels] + torch.randn(5000, 16)
    model = nn.Sequential(nn.Dropout(0.05), nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 10))
    criterion = nn.CrossEntropyLoss()
    optimizer = torch.optim.SGD(model.parameters(), 0.05, momentum=0.9, nesterov=True)
    for epoch in range(6):
        for ids in torch.randperm(5000).split(100):
            loss = criterion(model(feats[ids]) + prior.log(), labels[ids])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    model.eval()
    with torch.no_grad():
        y = torch.arange(10).repeat(200)
        return (model(prototypes[y] + torch.randn(2000, 16)).argmax(1) != y).float().mean().item()
