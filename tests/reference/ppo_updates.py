"""Writes ppo_updates.txt: two iterations of PPO, from rollout to weights, by PyTorch's autodiff.

python tests/reference/ppo_updates.py
"""

import math
from types import SimpleNamespace

import torch
from torch.distributions import Normal, kl_divergence
from update_parts import (
    ACTION,
    COMMON_KEYS,
    OBSERVATION,
    Case,
    Network,
    Optimizer,
    normal,
    save,
    uniform,
)

ITERATIONS = 2
RUNNING, TERMINATED, TRUNCATED, SKIPPED = 0, 1, 2, 4

KEYS = COMMON_KEYS | {
    "algorithm": "ppo",
    "n_envs": 2,
    "n_steps": 5,
    "n_epochs": 2,
    "batch_size": 6,
    "sequence_length": 2,
    "shuffle": False,
    "gae_lambda": 0.8,
    "clip_range": 0.05,
    "ent_coef": 0.03,
    "learn_std": True,
    "normalize_advantage": True,
    "normalize_rewards": False,
    "bootstrap_time_limit": True,
    "ignore_termination": False,
    "desired_kl": 0.008,
    "actor_warmup_iterations": 0,
    "critic_warmup_iterations": 0,
    "teacher_forcing_updates": 0,
    "imitation_weight": 0.7,
    "imitation_ratio": 0,
    "imitation_max_weight": 100,
}


def share(items, index, parts):
    return items[len(items) * index // parts : len(items) * (index + 1) // parts]


class Standardizer:
    """Applies the statistics of all rows up to the last refresh."""

    def __init__(self, is_on):
        self.is_on, self.rows, self.mean, self.std = is_on, [], 0, 1

    def refresh(self):
        if self.rows:
            rows = torch.stack(self.rows)
            self.mean, self.std = rows.mean(0), (rows.var(0, correction=0) + 1e-8).sqrt()

    def __call__(self, x):
        return ((x - self.mean) / self.std).clamp(-10, 10) if self.is_on else x


class Ppo:
    def __init__(self, case, agents, privileged, imitating, skips):
        self.case, self.agents, self.privileged = case, agents, privileged
        self.imitating, self.skips = imitating, skips
        self.critic_size = privileged or agents * OBSERVATION
        self.actor = Network(case, "actor", OBSERVATION, ACTION, log_std=True)
        self.critic = Network(case, "critic", self.critic_size, 1, previous=agents * ACTION)
        self.actor_optimizer = Optimizer(case, "actor", self.actor)
        self.critic_optimizer = Optimizer(case, "critic", self.critic)
        self.actor_scaling = Standardizer(case.normalize_observations)
        self.critic_scaling = Standardizer(case.normalize_observations)
        self.actor_rate = case.actor_learning_rate
        self.discounted_returns, self.history = [], []
        self.steps = self.steps_before_rollout = self.updates = 0
        self.next_steps = [self.new_step(starts=True) for _ in range(case.n_envs)]

    def new_step(self, *, starts):
        step = SimpleNamespace(starts=starts, is_filler=False, discounted_return=0)
        step.observation = 0.5 + normal(self.agents, OBSERVATION)
        step.seen_by_critic = normal(self.privileged) if self.privileged else step.observation
        step.active = torch.rand(self.agents) < (1 if starts or self.agents == 1 else 0.6)
        step.previous_action = torch.zeros(self.agents, ACTION)
        step.actor_memory, step.critic_memory = [None] * self.agents, None
        return step

    def run_actor(self, step, memory):
        inputs = self.actor_scaling(step.observation)
        means, memories = zip(*map(self.actor, inputs, step.previous_action, memory), strict=True)
        return torch.stack(means), memories

    def run_critic(self, step, memory):
        inputs = self.critic_scaling(step.seen_by_critic.flatten())
        value, memory = self.critic(inputs, step.previous_action.flatten(), memory)
        return value[0], memory

    def take_step(self, env):
        """Acts, and makes up what the environment answers."""
        step = self.next_steps[env]
        step.mean, actor_memory = self.run_actor(step, step.actor_memory)
        step.value, critic_memory = self.run_critic(step, step.critic_memory)
        step.std = self.actor.log_std.exp()
        step.sample = (step.mean + step.std * normal(self.agents, ACTION)).round(decimals=2)
        step.imitates = env >= self.case.n_envs - self.imitating
        step.label = uniform(self.agents, ACTION)
        is_forced = step.imitates and self.teacher_drives
        step.action = step.label if is_forced else step.sample.clamp(-1, 1)
        step.reward = normal(1).item()
        endings = [TERMINATED, TRUNCATED, *[RUNNING] * 4]
        step.outcome = SKIPPED if step.is_filler else endings[torch.randint(6, ()).item()]

        after = step.successor = self.new_step(starts=False)
        after.previous_action = step.action
        after.actor_memory, after.critic_memory = actor_memory, critic_memory
        step.next_value, _ = self.run_critic(after, critic_memory)
        if step.outcome != SKIPPED:
            self.steps += 1
            self.actor_scaling.rows += list(step.observation[step.active])
            self.critic_scaling.rows.append(step.seen_by_critic.flatten())
            after.discounted_return = step.reward + self.case.gamma * step.discounted_return
            self.discounted_returns.append(after.discounted_return)
        if step.outcome != RUNNING:
            after = self.new_step(starts=True)
            after.is_filler = self.skips and step.outcome != SKIPPED
        self.next_steps[env] = after
        self.history.append(step)
        return step

    @torch.no_grad()
    def collect(self):
        """Returns each environment's steps, with their advantages."""
        self.steps_before_rollout = self.steps
        case = self.case
        self.actor_scaling.refresh()
        self.critic_scaling.refresh()
        self.teacher_drives = self.updates < case.teacher_forcing_updates
        by_time = [[self.take_step(env) for env in range(case.n_envs)] for _ in range(case.n_steps)]
        self.reward_factor = case.reward_scale
        if case.normalize_rewards:
            self.reward_factor /= torch.tensor(self.discounted_returns).std(correction=0).item()

        rollout = list(zip(*by_time, strict=True))
        for steps in rollout:
            for t, step in enumerate(steps):
                step.advantage = self.advantage(steps[t:])
        real = [step for steps in rollout for step in steps if step.outcome != SKIPPED]
        errors = torch.stack([step.advantage for step in real])
        targets = errors + torch.stack([step.value for step in real])
        case.log(explained_variance=1 - errors.var() / targets.var(), action_std=real[0].std.mean())
        return rollout

    def advantage(self, steps):
        """The sum of (γ λ)^k δ up to the end of the episode or the rollout."""
        case, total = self.case, 0
        bootstraps = {TERMINATED: case.ignore_termination, TRUNCATED: case.bootstrap_time_limit}
        for k, step in enumerate(steps):
            future = case.gamma * step.next_value * bootstraps.get(step.outcome, True)
            delta = self.reward_factor * step.reward + future - step.value
            total += (case.gamma * case.gae_lambda) ** k * delta
            if step.outcome != RUNNING:
                break
        return total

    def minibatches(self, rollout):
        case = self.case
        length = case.sequence_length if case.actor_gru or case.critic_gru else 1
        chunks = [
            steps[t : t + length] for t in range(0, case.n_steps, length) for steps in rollout
        ]
        count = math.ceil(len(chunks) / (case.batch_size // length))
        plain = [chunk for chunk in chunks if not chunk[0].imitates]
        imitating = [chunk for chunk in chunks if chunk[0].imitates]
        return [share(plain, i, count) + share(imitating, i, count) for i in range(count)]

    @staticmethod
    def replay(chunks, run, stored_memory):
        """Each real step with the network's output for it, from the chunks' stored memories."""
        results = []
        for chunk in chunks:
            for t, step in enumerate(chunk):
                if t == 0 or step.starts:
                    memory = getattr(step, stored_memory)
                output, memory = run(step, memory)
                if step.outcome != SKIPPED:
                    results.append((step, output))
        return results

    def surrogate(self, rows):
        case = self.case
        std = self.actor.log_std.exp() if case.learn_std else self.actor.log_std.exp().detach()
        figures = []
        for step, mean in rows:
            new, old = Normal(mean, std), Normal(step.mean, step.std)
            log_ratio = new.log_prob(step.sample) - old.log_prob(step.sample)
            per_element = torch.stack([log_ratio, new.entropy(), kl_divergence(new, old)])
            figures.append(per_element[:, step.active].sum((1, 2)))
        log_ratio, entropy, kl = torch.stack(figures).T
        advantage = torch.stack([step.advantage for step, _ in rows])
        if case.normalize_advantage and len(rows) > 1:
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - case.clip_range, 1 + case.clip_range)
        objective = torch.minimum(ratio * advantage, clipped * advantage).mean()
        clip_fraction = (ratio != clipped).double().mean()
        case.log(entropy=entropy.mean(), kl=kl.mean(), clip_fraction=clip_fraction)

        if case.lr_schedule == "kl":
            if kl.mean() > 2 * case.desired_kl:
                self.actor_rate = max(self.actor_rate / 1.5, 1e-6)
            elif kl.mean() < case.desired_kl / 2:
                self.actor_rate = min(self.actor_rate * 1.5, 1e-2)
        return -objective - case.ent_coef * entropy.mean()

    def imitation(self, rows, rl_norm):
        case = self.case
        error = torch.cat([(mean - step.label)[step.active] for step, mean in rows]).square().mean()
        norm = self.norm_at_output(error / 2, rows)
        weight = case.imitation_weight
        if case.imitation_ratio:
            falls_back = rl_norm == 0
            wanted = 0 if falls_back else case.imitation_ratio * rl_norm / norm
            weight = weight if falls_back else min(wanted, case.imitation_max_weight)
            case.log(imitation__fell_back=falls_back, imitation__capped=wanted > weight)
        case.log(imitation__error=error, imitation__weight=weight)
        case.log(imitation__norm=norm, imitation__rl_norm=rl_norm)
        if rl_norm > 0:
            case.log(imitation__ratio=weight * norm / rl_norm)
        return weight * error / 2

    @staticmethod
    def norm_at_output(loss, rows):
        gradients = torch.autograd.grad(loss, [mean for _, mean in rows], retain_graph=True)
        return torch.stack(gradients).norm().item()

    def improve_actor(self, chunks):
        rows = self.replay(chunks, self.run_actor, "actor_memory")
        plain = [row for row in rows if not row[0].imitates]
        imitating = [row for row in rows if row[0].imitates]
        loss = self.surrogate(plain) if plain else 0
        if imitating:
            loss = loss + self.imitation(
                imitating, self.norm_at_output(loss, plain) if plain else 0
            )
        rate = self.case.scheduled(self.actor_rate, self.steps_before_rollout)
        self.actor_optimizer.step(loss, rate)

    def fit_critic(self, chunks):
        case = self.case
        chunks = [chunk for chunk in chunks if not (chunk[0].imitates and self.teacher_drives)]
        rows = self.replay(chunks, self.run_critic, "critic_memory")
        values = torch.stack([value for _, value in rows])
        targets = torch.stack([step.value + step.advantage for step, _ in rows])
        case.log(mean_value=values.mean() / self.reward_factor)
        rate = case.scheduled(case.critic_learning_rate, self.steps_before_rollout)
        self.critic_optimizer.step((values - targets).square().mean() / 2, rate)

    def write_inputs(self):
        def write(name, values_of, steps=self.history):
            values = [torch.as_tensor(values_of(step)).double().flatten() for step in steps]
            self.case.write("input", name, torch.cat(values) if values else [])

        for name in ("observation", "seen_by_critic", "previous_action", "starts", "active"):
            write(name, lambda step, name=name: getattr(step, name))
        for name in ("sample", "action", "reward", "outcome"):
            write(name, lambda step, name=name: getattr(step, name))
        write("next_seen_by_critic", lambda step: step.successor.seen_by_critic)
        write("label", lambda step: step.label, [step for step in self.history if step.imitates])
        self.case.write("input", "agents", self.agents)
        self.case.write("input", "privileged_size", self.privileged)
        self.case.write("input", "imitation_envs", self.imitating)

    def play(self):
        case = self.case
        case.write_network("start", "actor", self.actor)
        case.write_network("start", "critic", self.critic)
        for iteration in range(ITERATIONS):
            for chunks in self.minibatches(self.collect()) * case.n_epochs:
                if iteration >= case.actor_warmup_iterations:
                    self.improve_actor(chunks)
                if iteration >= case.critic_warmup_iterations:
                    self.fit_critic(chunks)
                self.updates += 1
        self.write_inputs()
        self.actor_optimizer.write_result("actor")
        self.critic_optimizer.write_result("critic")


def ppo(name, *, agents=1, privileged=0, imitating=0, skips=False, **changes):
    case = Case(name, KEYS, changes)
    learner = Ppo(case, agents, privileged, imitating, skips)
    learner.play()

    # A case must reach the branches that it is there for.
    outcomes = {step.outcome for step in learner.history}
    assert case.bootstrap_time_limit or TRUNCATED in outcomes
    assert not case.ignore_termination or TERMINATED in outcomes
    assert imitating == case.n_envs or 0 < case.mean("clip_fraction") < 1, name
    if case.lr_schedule == "kl":
        changes = torch.tensor(case.metrics["actor_learning_rate"]).diff()
        assert changes.min() < 0 < changes.max()
    if case.imitation_max_weight < KEYS["imitation_max_weight"]:
        assert 0 < case.mean("imitation/capped") < 1, case.metrics["imitation/weight"]
    return case


GRUS = {"actor_gru": [2], "critic_gru": [2]}
SCALED = {"normalize_observations": True, "normalize_rewards": True, "reward_scale": 2.5}
MIXED = {"n_envs": 3, "imitating": 1, "batch_size": 8}

if __name__ == "__main__":
    save(
        "ppo_updates.txt",
        [
            ppo("plain", actor_hidden=[4, 3], actor_activation="tanh"),
            ppo("scaled", privileged=4, lr_schedule="linear", steps=25, **SCALED),
            ppo("kl_schedule", lr_schedule="kl", actor_learning_rate=0.008, desired_kl=2e-4),
            ppo(
                "options_off",
                learn_std=False,
                normalize_advantage=False,
                bootstrap_time_limit=False,
                ignore_termination=True,
                critic_layer_norm=True,
                max_grad_norm=0.2,
            ),
            ppo("warm_up", actor_warmup_iterations=1, critic_warmup_iterations=1),
            ppo("recurrent", actor_encoder=[3], **GRUS),
            ppo("recurrent_with_skipped_steps", skips=True, n_steps=7, **GRUS, **SCALED),
            ppo("recurrent_actor", actor_gru=[2, 2], sequence_length=3),
            ppo("recurrent_critic", critic_gru=[3], previous_action=False),
            ppo("agents", agents=3, **SCALED),
            ppo("recurrent_agents", agents=2, privileged=4, **GRUS),
            ppo("imitation", **MIXED),
            ppo("imitation_ratio", imitation_ratio=2, imitation_max_weight=5, **MIXED),
            ppo("imitation_forced", teacher_forcing_updates=1, agents=2, **MIXED, **GRUS),
            ppo("distillation", imitating=2, imitation_ratio=2),
        ],
    )
