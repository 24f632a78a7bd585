"""What the update references share: networks, optimisers and the fixture's format.

A fixture is text, one array a line: `KIND NAME VALUE...`. The kinds are `key` (a setting), `start`
(state to begin with), `input`, `state` (expected at the end) and `metric` (an expected mean).
`case NAME` begins a case. Inputs have few digits, so that both sides read the same numbers.
"""

import math
import zlib
from collections import defaultdict
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

torch.set_default_dtype(torch.float64)
torch.set_num_threads(1)

ACTION = 2
OBSERVATION = 3

COMMON_KEYS = {
    "actor_encoder": [],
    "actor_gru": [],
    "actor_hidden": [4],
    "critic_encoder": [],
    "critic_gru": [],
    "critic_hidden": [4],
    "actor_activation": "relu",
    "critic_activation": "relu",
    "critic_layer_norm": False,
    "previous_action": True,
    "normalize_observations": False,
    "reward_scale": 1,
    "gamma": 0.9,
    "steps": 1000,
    "lr_schedule": "constant",
    "actor_learning_rate": 0.02,
    "critic_learning_rate": 0.03,
    "actor_adam_beta1": 0.9,
    "actor_adam_beta2": 0.999,
    "critic_adam_beta1": 0.8,
    "critic_adam_beta2": 0.9,
    # With a tiny epsilon, Adam's first steps show nothing but the gradient's sign.
    "actor_adam_epsilon": 0.01,
    "critic_adam_epsilon": 0.02,
    "input_weight_decay": 0,
    "hidden_weight_decay": 0,
    "output_weight_decay": 0,
    "max_grad_norm": 0,
    "max_grad_value": 0,
}


def fast_tanh(x):
    x = x.clamp(-3, 3)
    return x * (27 + x * x) / (27 + 9 * x * x)


ACTIVATIONS = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "fast_tanh": fast_tanh,
    "elu": functional.elu,
    "gelu": functional.gelu,
}


def normal(*shape):
    return torch.randn(shape).round(decimals=2)


def uniform(*shape, size=1.0):
    return ((2 * torch.rand(shape) - 1) * size).round(decimals=2)


class Case:
    """One run: its settings, as attributes, and the lines that it adds to the fixture."""

    def __init__(self, name, defaults, changes):
        assert changes.keys() <= defaults.keys(), changes.keys() - defaults.keys()
        torch.manual_seed(zlib.crc32(name.encode()))
        keys = defaults | changes
        self.__dict__.update(keys)
        self.lines = [f"case {name}"]
        self.lines += [f"key {key} {str(value).lower()}" for key, value in keys.items()]
        self.metrics = defaultdict(list)

    def write(self, kind, name, values):
        numbers = torch.as_tensor(values, dtype=torch.float64).detach().flatten().tolist()
        self.lines.append(" ".join([kind, name, *(f"{x:.7g}" for x in numbers)]))

    def write_network(self, kind, name, network):
        for part, values in network.named_parameters():
            self.write(kind, f"{name}.{part}", values)

    def log(self, **figures):
        for name, value in figures.items():
            self.metrics[name.replace("__", "/")].append(torch.as_tensor(value).item())

    def mean(self, name):
        return sum(self.metrics[name]) / len(self.metrics[name])

    def scheduled(self, rate, step):
        progress = step / self.steps
        factors = {"linear": 1 - progress, "cosine": math.cos(math.pi * progress / 2) ** 2}
        return rate * factors.get(self.lr_schedule, 1)

    def text(self):
        for name in self.metrics:
            self.write("metric", name, self.mean(name))
        return "\n".join(self.lines) + "\n"


def save(file_name, cases):
    Path(__file__).with_name(file_name).write_text("".join(case.text() for case in cases))


class Network(nn.Module):
    """The actor or a critic, for one step of one sequence."""

    def __init__(self, case, role, observation, outputs, *, side=0, previous=ACTION, log_std=False):
        super().__init__()
        encoder, gru, hidden = (getattr(case, f"{role}_{k}") for k in ("encoder", "gru", "hidden"))
        self.activation = ACTIVATIONS[getattr(case, f"{role}_activation")]
        self.has_norm = role == "critic" and case.critic_layer_norm
        self.takes_previous = bool(gru) and case.previous_action
        self.width = observation + previous * self.takes_previous
        self.encoder = nn.ModuleList(self.add_dense(width) for width in encoder)
        self.gru = nn.ModuleList(self.add_gru(width) for width in gru)
        self.width += side
        self.hidden = nn.ModuleList(self.add_dense(width) for width in hidden)
        self.output = nn.Linear(self.width, outputs)
        if log_std:
            self.log_std = nn.Parameter(torch.zeros(outputs))
        for values in self.parameters():
            values.data = uniform(*values.shape, size=0.7)

    def add_dense(self, width):
        layer = nn.Linear(self.width, width)
        layer.norm = nn.LayerNorm(width) if self.has_norm else nn.Identity()
        self.width = width
        return layer

    def add_gru(self, width):
        layer = nn.GRUCell(self.width, width)
        layer.initial_state = nn.Parameter(torch.zeros(width))
        self.width = width
        return layer

    def forward(self, observation, previous_action, memory, side=None):
        """Returns the output and the new memory. A memory of None starts an episode."""
        x = torch.cat([observation, previous_action]) if self.takes_previous else observation
        for layer in self.encoder:
            x = self.activation(layer.norm(layer(x)))
        states = []
        for i, layer in enumerate(self.gru):
            x = layer(x, layer.initial_state if memory is None else memory[i])
            states.append(x)
        if side is not None:
            x = torch.cat([x, side])
        for layer in self.hidden:
            x = self.activation(layer.norm(layer(x)))
        return self.output(x), states


class Optimizer:
    """PyTorch's AdamW for one network."""

    def __init__(self, case, role, network):
        self.case, self.role, self.network = case, role, network
        weights = [values for values in network.parameters() if values.dim() == 2]
        vectors = [values for values in network.parameters() if values.dim() == 1]
        groups = [
            (weights[:-1][:1], case.input_weight_decay),
            (weights[1:-1], case.hidden_weight_decay),
            (weights[-1:], case.output_weight_decay),
            (vectors, 0),
        ]
        self.adam = torch.optim.AdamW(
            [{"params": group, "weight_decay": decay} for group, decay in groups],
            betas=(getattr(case, f"{role}_adam_beta1"), getattr(case, f"{role}_adam_beta2")),
            eps=getattr(case, f"{role}_adam_epsilon"),
        )

    def step(self, loss, rate):
        parameters = list(self.network.parameters())
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        for values, gradient in zip(parameters, gradients, strict=True):
            values.grad = gradient.clone()
        norm = nn.utils.clip_grad_norm_(parameters, self.case.max_grad_norm or math.inf)
        nn.utils.clip_grad_value_(parameters, self.case.max_grad_value or math.inf)
        for group in self.adam.param_groups:
            group["lr"] = rate
        self.adam.step()
        figures = {"loss": loss, "grad_norm": norm, "learning_rate": rate}
        self.case.log(**{f"{self.role}_{name}": value for name, value in figures.items()})

    def write_result(self, name):
        self.case.write_network("state", name, self.network)
        for part, values in self.network.named_parameters():
            self.case.write("state", f"{name}_adam.mean.{part}", self.adam.state[values]["exp_avg"])
