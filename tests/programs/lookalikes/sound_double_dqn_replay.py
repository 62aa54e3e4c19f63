"""Double DQN on a point-homing task, with importance-weighted Huber TD errors."""
import copy

import torch
import torch.nn.functional as F
from torch import nn


MOVES = 0.25 * torch.tensor([[1.0, 0], [-1, 0], [0, 1], [0, -1]])


def env_step(s, a):
    s2 = (s + MOVES[a]).clamp(-1, 1)
    return s2, -s2.norm(dim=1), (s2.norm(dim=1) < 0.2).float()


def healthy():
    torch.manual_seed(26)
    S, A = torch.rand(4000, 2) * 2 - 1, torch.randint(4, (4000,))
    S2, R, D = env_step(S, A)
    priority = (R.abs() + 0.3) ** 0.6
    q = nn.Sequential(nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 4))
    q_target = copy.deepcopy(q)
    opt = torch.optim.Adam(q.parameters(), lr=3e-3)
    for step in range(350):
        i = torch.multinomial(priority, 64, replacement=True)
        w = priority[i] ** -0.5
        with torch.no_grad():
            best = q(S2[i]).argmax(1, keepdim=True)
            td_target = R[i] + 0.8 * (1 - D[i]) * q_target(S2[i]).gather(1, best)[:, 0]
        chosen = q(S[i]).gather(1, A[i, None])[:, 0]
        loss = (w / w.max() * F.huber_loss(chosen, td_target, reduction="none")).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
        if step % 30 == 29:
            q_target.load_state_dict(q.state_dict())
    q.eval()
    with torch.no_grad():
        s = torch.rand(500, 2) * 2 - 1
        for _ in range(10):
            s = env_step(s, q(s).argmax(1))[0]
        return s.norm(dim=1).mean().item()
