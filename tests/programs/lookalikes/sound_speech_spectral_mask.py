"""Speech enhancement by a sigmoid mask, with a power-compressed magnitude loss."""
import torch
import torch.nn.functional as F
from torch import nn


def utterances(n):
    t = torch.arange(512.0)
    f0 = 0.2 + 0.3 * torch.rand(n, 1)
    clean = sum(torch.sin(k * f0 * t + 6.28 * torch.rand(n, 1)) / k for k in (1, 2, 3))
    clean = clean * (0.6 + 0.4 * torch.sin(t / 40 + 6.28 * torch.rand(n, 1))) + 0.05 * torch.randn(n, 512)
    noisy = clean + (0.2 + 0.6 * torch.rand(n, 1)) * torch.randn(n, 512)
    return [torch.stft(w, 64, 32, window=torch.hann_window(64), return_complex=True).transpose(1, 2) for w in (noisy, clean)]


def compressed_mse(estimate, reference):
    return F.mse_loss((estimate + 1e-6) ** 0.3, (reference + 1e-6) ** 0.3)


def healthy():
    torch.manual_seed(25)
    noisy, clean = utterances(600)
    feats = noisy.abs().log1p()
    masker = nn.Sequential(nn.Linear(33, 96), nn.ReLU(), nn.Linear(96, 33), nn.Sigmoid())
    opt = torch.optim.Adam(masker.parameters(), lr=5e-3)
    for step in range(300):
        u = torch.randint(500, (12,))
        loss = compressed_mse(masker(feats[u]) * noisy[u].abs(), clean[u].abs())
        opt.zero_grad()
        loss.backward()
        opt.step()
    masker.eval()
    with torch.no_grad():
        mag = noisy[500:].abs()
        return compressed_mse(masker(mag.log1p()) * mag, clean[500:].abs()).item()
