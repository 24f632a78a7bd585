"""Writes gru.json: the outputs and gradients of PyTorch's GRU, for tests/model.

Run it by hand, with torch installed: python tests/reference/gru.py
"""

import json
from pathlib import Path

import torch

INPUTS, WIDTH, LAYERS, OUTPUTS = 2, 3, 2, 2
SEQUENCES = 3
# By step and sequence: starts at the first step, in the middle, twice running and at the last step.
STARTS = [[1, 0, 0], [0, 0, 1], [0, 0, 1], [0, 0, 0], [1, 0, 0]]


def draw(*shape: int) -> torch.Tensor:
    """Multiples of 1/64, which are short in JSON and exact in a float."""
    return torch.randint(-64, 65, shape).double() / 64


def flat(tensor: torch.Tensor) -> list[float]:
    return [float(f"{value:.9g}") for value in tensor.flatten().tolist()]


def main() -> None:
    torch.manual_seed(1)
    gru = torch.nn.GRU(INPUTS, WIDTH, LAYERS).double()
    head = torch.nn.Linear(WIDTH, OUTPUTS).double()
    parameters = {"output.weight": head.weight, "output.bias": head.bias}
    for layer in range(LAYERS):
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
            parameters[f"gru.{layer}.{name}"] = getattr(gru, f"{name}_l{layer}")
        parameters[f"gru.{layer}.initial_state"] = draw(WIDTH).requires_grad_()
    for parameter in parameters.values():
        parameter.data = draw(*parameter.shape)

    inputs = draw(len(STARTS), SEQUENCES, INPUTS)
    memory = draw(LAYERS, SEQUENCES, WIDTH)
    d_output = draw(len(STARTS), SEQUENCES, OUTPUTS)
    initial = torch.stack([parameters[f"gru.{layer}.initial_state"] for layer in range(LAYERS)])

    state = memory
    steps = []
    for step, starts in zip(inputs, torch.tensor(STARTS).bool(), strict=True):
        features, state = gru(step[None], torch.where(starts[:, None], initial[:, None], state))
        steps.append(head(features[0]))
    output = torch.stack(steps)
    output.backward(d_output)

    fixture = {
        "torch": torch.__version__,
        "inputs": INPUTS,
        "gru": [WIDTH] * LAYERS,
        "outputs": OUTPUTS,
        "steps": len(STARTS),
        "starts": [start for step in STARTS for start in step],
        "input": flat(inputs),
        "memory": flat(memory.transpose(0, 1)),
        "d_output": flat(d_output),
        "parameters": {name: flat(value) for name, value in parameters.items()},
        "output": flat(output),
        "final_memory": flat(state.transpose(0, 1)),
        "gradients": {name: flat(value.grad) for name, value in parameters.items()},
    }
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in fixture.items())
    Path(__file__).with_suffix(".json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
