"""Writes sac_updates.txt and td3_updates.txt: consecutive updates by PyTorch's autodiff.

    python tests/reference/off_policy_updates.py

Each piece of an episode runs on its own from the initial state, so there are no masks and no
padding here. Where the packed batch has padding, the fixture says nan.
"""

import itertools
import math
from types import SimpleNamespace

import torch
from torch.distributions import Normal, TanhTransform
from torch.nn import functional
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

STEP = 300  # of the run, for the schedules

KEYS = COMMON_KEYS | {
    "learning_starts": 0,
    "buffer_size": 10,
    "batch_size": 5,
    "shared_batch": True,
    "actor_batch_size": 5,
    "sequence_length": 5,
    "burn_in": 0,
    "n_step": 1,
    "critic_atoms": 0,
}
SAC_KEYS = KEYS | {
    "algorithm": "sac",
    "alpha": 0.3,
    "tune_alpha": True,
    "target_entropy": -1.5,
    "entropy_bonus": "target",
    "alpha_learning_rate": 0.1,
    "alpha_adam_beta1": 0.7,
    "alpha_adam_beta2": 0.8,
    "alpha_adam_epsilon": 0.5,
    "policy_delay": 1,
    "target_update_interval": 1,
    "tau": 0.2,
}
TD3_KEYS = KEYS | {
    "algorithm": "td3",
    "target_policy_noise": 0.8,
    "target_noise_clip": 0.9,
    "policy_delay": 1,
    "actor_target_update_interval": 1,
    "critic_target_update_interval": 1,
    "actor_tau": 0.3,
    "critic_tau": 0.2,
}

# The steps of the pieces in a window of 5. Each piece is followed by its next observation.
WINDOWS = [[5], [2, 2], [3], [1, 1, 1], [1, 3]]


def run(network, observations, previous_actions, actions=None):
    """The outputs for a piece, from the initial state."""
    outputs, memory = [], None
    for t, observation in enumerate(observations):
        side = None if actions is None else actions[t]
        output, memory = network(observation, previous_actions[t], memory, side)
        outputs.append(output)
    return torch.stack(outputs)


def mean_over(batch, values):
    """Over the trained steps, of one tensor per piece."""
    return torch.cat([v[p.trained] for p, v in zip(batch.pieces, values, strict=True)]).mean()


class OffPolicy:
    def __init__(self, case, actor_outputs, privileged):
        self.case = case
        self.privileged = privileged
        self.critic_size = privileged or OBSERVATION
        self.batches, self.noises = itertools.count(), itertools.count()
        self.actor = Network(case, "actor", OBSERVATION, actor_outputs)
        self.atoms = torch.linspace(-5, 5, case.critic_atoms) * case.reward_scale
        outputs = case.critic_atoms or 1
        self.critics, self.targets = (
            [Network(case, "critic", self.critic_size, outputs, side=ACTION) for _ in range(2)]
            for _ in range(2)
        )
        self.actor_optimizer = Optimizer(case, "actor", self.actor)
        self.critic_optimizers = [Optimizer(case, "critic", critic) for critic in self.critics]
        self.normalize_actor = self.normalizer("actor", OBSERVATION)
        self.normalize_critic = self.normalizer("critic", self.critic_size)

    def normalizer(self, role, size):
        if not self.case.normalize_observations:
            return lambda x: x
        mean, scale = uniform(size), 1 + uniform(size, size=0.5)
        self.case.write("start", f"{role}_input.normalizer.applied_mean", mean)
        self.case.write("start", f"{role}_input.normalizer.applied_scale", scale)
        return lambda x: ((x - mean) * scale).clamp(-10, 10)

    def draw_noise(self, rows):
        noise = normal(rows, ACTION)
        self.case.write("input", f"noise.{next(self.noises)}", noise)
        return noise

    def draw_piece(self, rows, *, n_step, starts_episode):
        case, steps = self.case, len(rows) - 1
        piece = SimpleNamespace(rows=torch.tensor(rows), steps=steps)
        piece.observation = normal(steps + 1, OBSERVATION)
        piece.privileged = normal(steps + 1, self.privileged)
        actions = uniform(steps + 1, ACTION)
        actions[0] *= not starts_episode
        piece.previous_action, piece.action = actions, actions[1:]
        piece.actor_input = self.normalize_actor(piece.observation)
        seen_by_critic = piece.privileged if self.privileged else piece.observation
        piece.critic_input = self.normalize_critic(seen_by_critic)

        rewards, terminates = normal(steps), torch.rand(1).item() < 0.3
        piece.ahead = [min(t + n_step, steps) for t in range(steps)]
        sums, discounts = [], []
        for t, end in enumerate(piece.ahead):
            sums.append(sum(case.gamma ** (k - t) * rewards[k].item() for k in range(t, end)))
            discounts.append(0 if terminates and end == steps else case.gamma ** (end - t))
        piece.reward, piece.discount = torch.tensor(sums), torch.tensor(discounts)
        piece.trained = torch.arange(steps) >= (0 if starts_episode else case.burn_in)
        return piece

    def draw_batch(self, size):
        case = self.case
        if not case.actor_gru and not case.critic_gru:
            pieces = [
                self.draw_piece([r, size + r], n_step=1, starts_episode=True) for r in range(size)
            ]
            return self.pack(pieces, size, 1, size)
        pieces = []
        for window, lengths in enumerate(WINDOWS[:size]):
            time = 0
            for steps in lengths:
                rows = [(time + t) * size + window for t in range(steps + 1)]
                pieces.append(self.draw_piece(rows, n_step=case.n_step, starts_episode=time > 0))
                time += steps + 1
        return self.pack(pieces, size, case.sequence_length, 0)

    def pack(self, pieces, size, length, first_next):
        """Writes the pieces as the sampler would hand them over."""
        rows, trained_rows = (length + 1) * size, length * size
        prefix = f"batch.{next(self.batches)}."
        trained = sum(piece.trained.sum() for piece in pieces)

        def write(name, count, values_of, padding=math.nan):
            packed = torch.full((count, *values_of(pieces[0]).shape[1:]), float(padding))
            for piece in pieces:
                values = values_of(piece).double()
                packed[piece.rows[: len(values)]] = values
            self.case.write("input", prefix + name, packed)

        write("actor_observation", rows, lambda p: p.observation)
        write("critic_observation", rows, lambda p: p.privileged)
        if first_next == 0:
            write("previous_action", rows, lambda p: p.previous_action)
            write("starts", rows, lambda p: torch.arange(p.steps + 1) == 0, padding=1)
        write("action", trained_rows, lambda p: p.action)
        write("reward", trained_rows, lambda p: p.reward)
        write("discount", trained_rows, lambda p: p.discount)
        write("next_row", trained_rows, lambda p: p.rows[p.ahead] - first_next, padding=0)
        write("weight", trained_rows, lambda p: p.trained / trained, padding=0)
        return SimpleNamespace(
            pieces=pieces,
            trained_rows=trained_rows,
            next_rows=rows - first_next,
            first_next=first_next,
        )

    def next_noise(self, batch):
        """One row for each observation of each piece. A transition's first has no use for it."""
        noise = self.draw_noise(batch.next_rows)
        return [noise[(p.rows - batch.first_next).clamp(min=0)] for p in batch.pieces]

    @staticmethod
    def output(critic, piece, actions):
        return run(critic, piece.critic_input[: len(actions)], piece.previous_action, actions)

    def value(self, critic, piece, actions):
        output = self.output(critic, piece, actions)
        return output.softmax(1) @ self.atoms if self.case.critic_atoms else output[:, 0]

    def target(self, piece, actions, reward, bonus=0):
        """reward + discount * (next value + bonus): for each step a number, or a distribution."""
        shift = reward + piece.discount * bonus
        first, second = (self.value(each, piece, actions)[piece.ahead] for each in self.targets)
        if not self.case.critic_atoms:
            return shift + piece.discount * torch.minimum(first, second)
        logits = [self.output(each, piece, actions)[piece.ahead] for each in self.targets]
        chances = torch.where((second < first)[:, None], logits[1], logits[0]).softmax(1)
        z = self.atoms
        landed = (shift[:, None] + piece.discount[:, None] * z).clamp(z[0], z[-1])
        # Equation 7 of Bellemare et al.
        nearness = (1 - (landed[:, :, None] - z).abs() / (z[1] - z[0])).clamp(min=0)
        return (chances[:, :, None] * nearness).sum(1)

    def error(self, critic, piece, target):
        output = self.output(critic, piece, piece.action)
        if self.case.critic_atoms:
            return functional.cross_entropy(output, target, reduction="none")
        return (output[:, 0] - target) ** 2 / 2

    def smaller_value(self, critics, piece, actions):
        return torch.minimum(*(self.value(critic, piece, actions) for critic in critics))

    def fit_critics(self, batches):
        case = self.case
        with torch.no_grad():
            targets = [self.critic_targets(batch) for batch in batches]
        for i, optimizer in zip((0, -1), self.critic_optimizers, strict=True):
            batch = batches[i]
            q = [self.value(optimizer.network, piece, piece.action) for piece in batch.pieces]
            pairs = zip(batch.pieces, targets[i], strict=True)
            errors = [self.error(optimizer.network, piece, y) for piece, y in pairs]
            case.log(mean_value=mean_over(batch, q) / case.reward_scale)
            optimizer.step(mean_over(batch, errors), self.rate("critic"))

    def rate(self, role):
        return self.case.scheduled(getattr(self.case, f"{role}_learning_rate"), STEP)

    @staticmethod
    @torch.no_grad()
    def track(targets, sources, tau):
        for target, source in zip(targets, sources, strict=True):
            for old, new in zip(target.parameters(), source.parameters(), strict=True):
                old.copy_((1 - tau) * old + tau * new)

    def followers(self):
        return {f"critic{i + 1}_target": target for i, target in enumerate(self.targets)}

    def play(self, updates):
        case = self.case
        learners = {"actor": self.actor_optimizer}
        learners |= {f"critic{i + 1}": each for i, each in enumerate(self.critic_optimizers)}
        case.write("input", "privileged_size", self.privileged)
        case.write("input", "updates", updates)
        case.write("start", "steps", STEP)
        for name, network in (
            {k: v.network for k, v in learners.items()} | self.followers()
        ).items():
            case.write_network("start", name, network)

        for number in range(1, updates + 1):
            batches = [self.draw_batch(case.batch_size) for _ in range(2 - case.shared_batch)]
            actor_batch = None
            if number % case.policy_delay == 0:
                is_own = not case.shared_batch
                actor_batch = self.draw_batch(case.actor_batch_size) if is_own else batches[0]
            self.update(number, batches, actor_batch)

        for name, optimizer in learners.items():
            optimizer.write_result(name)
        for name, network in self.followers().items():
            case.write_network("state", name, network)
        return case


class Sac(OffPolicy):
    def __init__(self, case, privileged):
        super().__init__(case, 2 * ACTION, privileged)
        self.log_alpha = torch.tensor(case.alpha * 1.0).log().requires_grad_()
        self.alpha_adam = torch.optim.Adam(
            [self.log_alpha],
            lr=self.rate("alpha"),
            betas=(case.alpha_adam_beta1, case.alpha_adam_beta2),
            eps=case.alpha_adam_epsilon,
        )

    def alpha(self):
        return self.log_alpha.exp().item()

    def sample(self, piece, noise):
        """Actions, their log-probabilities and standard deviations, for as many steps as noise."""
        output = run(self.actor, piece.actor_input[: len(noise)], piece.previous_action)
        mean, std = output[:, :ACTION], output[:, ACTION:].clamp(-20, 2).exp()
        raw = mean + std * noise
        action = torch.tanh(raw)
        log_pi = Normal(mean, std).log_prob(raw) - TanhTransform().log_abs_det_jacobian(raw, action)
        return action, log_pi.sum(1), std

    def critic_targets(self, batch):
        case, targets = self.case, []
        for piece, noise in zip(batch.pieces, self.next_noise(batch), strict=True):
            action, log_pi, _ = self.sample(piece, noise)
            bonus = -self.alpha() * log_pi[piece.ahead]
            reward = case.reward_scale * piece.reward + bonus * (case.entropy_bonus == "reward")
            in_target = bonus * (case.entropy_bonus == "target")
            targets.append(self.target(piece, action, reward, in_target))
        return targets

    def update(self, number, batches, actor_batch):
        # Alula asks for the actor's noise first.
        noise = None if actor_batch is None else self.draw_noise(actor_batch.trained_rows)
        self.fit_critics(batches)
        if actor_batch is not None:
            self.improve_actor(actor_batch, noise)
        if number % self.case.target_update_interval == 0:
            self.track(self.targets, self.critics, self.case.tau)

    def improve_actor(self, batch, noise):
        case = self.case
        actions, log_pis, stds = zip(
            *(self.sample(piece, noise[piece.rows[:-1]]) for piece in batch.pieces), strict=True
        )
        values = [
            self.smaller_value(self.critics, piece, action)
            for piece, action in zip(batch.pieces, actions, strict=True)
        ]
        log_pi = mean_over(batch, log_pis)
        loss = self.alpha() * log_pi - mean_over(batch, values)
        self.actor_optimizer.step(loss, self.rate("actor"))
        case.log(entropy=-log_pi, action_std=mean_over(batch, stds), alpha=self.alpha())
        if case.tune_alpha:
            alpha_loss = -self.log_alpha * (log_pi.detach() + case.target_entropy)
            self.alpha_adam.zero_grad()
            alpha_loss.backward()
            self.alpha_adam.step()
            case.log(alpha_loss=alpha_loss)


class Td3(OffPolicy):
    def __init__(self, case, privileged):
        super().__init__(case, ACTION, privileged)
        self.target_actor = Network(case, "actor", OBSERVATION, ACTION)

    def followers(self):
        return super().followers() | {"actor_target": self.target_actor}

    @staticmethod
    def act(actor, piece):
        return torch.tanh(run(actor, piece.actor_input, piece.previous_action))

    def critic_targets(self, batch):
        case, targets = self.case, []
        for piece, noise in zip(batch.pieces, self.next_noise(batch), strict=True):
            limit = case.target_noise_clip
            smoothing = (case.target_policy_noise * noise).clamp(-limit, limit)
            action = (self.act(self.target_actor, piece) + smoothing).clamp(-1, 1)
            targets.append(self.target(piece, action, case.reward_scale * piece.reward))
        return targets

    def update(self, number, batches, actor_batch):
        case = self.case
        self.fit_critics(batches)
        if actor_batch is not None:
            values = [
                self.value(self.critics[0], piece, self.act(self.actor, piece)[:-1])
                for piece in actor_batch.pieces
            ]
            self.actor_optimizer.step(-mean_over(actor_batch, values), self.rate("actor"))
        if number % case.critic_target_update_interval == 0:
            self.track(self.targets, self.critics, case.critic_tau)
        if number % case.actor_target_update_interval == 0:
            self.track([self.target_actor], [self.actor], case.actor_tau)


def sac(name, *, privileged=0, updates=3, log_std_bias=None, **changes):
    learner = Sac(Case(name, SAC_KEYS, changes), privileged)
    if log_std_bias:
        learner.actor.output.bias.data[ACTION:] = torch.tensor(log_std_bias)
    case = learner.play(updates)
    if case.tune_alpha:
        case.write("state", "temperature.log_alpha", learner.log_alpha)
    return case


def td3(name, *, privileged=0, updates=3, **changes):
    return Td3(Case(name, TD3_KEYS, changes), privileged).play(updates)


SEPARATE = {"shared_batch": False, "batch_size": 3, "actor_batch_size": 4}
GRUS = {"actor_gru": [2], "critic_gru": [2], "batch_size": 4, "actor_batch_size": 4}
SCALED = {"normalize_observations": True, "reward_scale": 2.5, "privileged": 4}
TUNED_OPTIMIZER = {
    "actor_hidden": [4, 3],
    "actor_activation": "elu",
    "input_weight_decay": 0.5,
    "hidden_weight_decay": 1,
    "output_weight_decay": 2,
    "max_grad_norm": 0.3,
    "max_grad_value": 0.1,
}

if __name__ == "__main__":
    save(
        "sac_updates.txt",
        [
            sac("plain", critic_hidden=[4, 3]),
            sac("bonus_in_reward", entropy_bonus="reward", lr_schedule="linear", **SCALED),
            sac("no_bonus_fixed_alpha", entropy_bonus="none", tune_alpha=False, **TUNED_OPTIMIZER),
            sac("no_entropy", alpha=0, tune_alpha=False, critic_activation="fast_tanh"),
            sac("clamped_log_std", log_std_bias=[2.0, -20.0], actor_activation="tanh"),
            sac("layer_norm", critic_layer_norm=True, critic_activation="gelu", critic_encoder=[3]),
            sac(
                "separate_batches", updates=4, policy_delay=2, target_update_interval=3, **SEPARATE
            ),
            sac("recurrent", burn_in=1, n_step=2, actor_encoder=[3], **GRUS, **SCALED),
            sac("recurrent_actor", actor_gru=[2, 2], previous_action=False, **SEPARATE),
            sac("recurrent_critic", critic_gru=[2], critic_layer_norm=True, n_step=3),
            sac("atoms", critic_atoms=21, critic_layer_norm=True, **SCALED),
            sac("two_atoms", critic_atoms=2, entropy_bonus="reward", **SEPARATE),
            sac("recurrent_atoms", critic_atoms=9, gamma=1, burn_in=1, n_step=2, **GRUS),
        ],
    )
    save(
        "td3_updates.txt",
        [
            td3("plain", critic_hidden=[4, 3]),
            td3("scaled_and_clipped", lr_schedule="cosine", **SCALED, **TUNED_OPTIMIZER),
            td3(
                "separate_batches",
                updates=4,
                policy_delay=2,
                actor_target_update_interval=2,
                critic_target_update_interval=3,
                critic_layer_norm=True,
                **SEPARATE,
            ),
            td3("recurrent", burn_in=2, n_step=3, **GRUS, **SCALED),
            td3("recurrent_actor", actor_gru=[3], actor_hidden=[], critic_activation="tanh"),
            td3("recurrent_critic", critic_gru=[2], critic_encoder=[3], **SEPARATE),
            td3("atoms", critic_atoms=11, gamma=0.4, **SCALED),
        ],
    )
