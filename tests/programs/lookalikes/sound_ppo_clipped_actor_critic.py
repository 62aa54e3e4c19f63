"""PPO on a contextual bandit with clipped policy and value losses and an entropy bonus."""
import torch
from torch import nn
from torch.distributions import Categorical


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(6, 48), nn.Tanh())
        self.actor, self.critic = nn.Linear(48, 4), nn.Linear(48, 1)

    def forward(self, obs):
        h = self.trunk(obs)
        return self.actor(h), self.critic(h).view(-1)


def healthy():
    torch.manual_seed(27)
    payoff = 0.4 * torch.randn(6, 4)
    agent = Agent()
    optimizer = torch.optim.Adam(agent.parameters(), lr=3e-3, eps=1e-5)
    for iteration in range(16):
        obs = torch.randn(256, 6)
        with torch.no_grad():
            logits, old_v = agent(obs)
            actions = Categorical(logits=logits).sample()
            old_logp = Categorical(logits=logits).log_prob(actions)
            returns = (obs @ payoff)[torch.arange(256), actions] + 0.2 * torch.randn(256)
            adv = returns - old_v
            adv = (adv - adv.mean()) / (adv.std() + 1e-8)
        for epoch in range(3):
            for mb in torch.randperm(256).split(64):
                logits, v = agent(obs[mb])
                dist = Categorical(logits=logits)
                ratio = (dist.log_prob(actions[mb]) - old_logp[mb]).exp()
                pg_loss = torch.max(-adv[mb] * ratio, -adv[mb] * ratio.clamp(0.8, 1.2)).mean()
                v_clipped = old_v[mb] + (v - old_v[mb]).clamp(-0.2, 0.2)
                v_loss = 0.5 * torch.max((v - returns[mb]) ** 2, (v_clipped - returns[mb]) ** 2).mean()
                loss = pg_loss + 0.5 * v_loss - 0.01 * dist.entropy().mean()
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
                optimizer.step()
    agent.eval()
    with torch.no_grad():
        obs = torch.randn(2000, 6)
        rewards = obs @ payoff
        return (rewards.max(1).values - (agent(obs)[0].softmax(1) * rewards).sum(1)).mean().item()
