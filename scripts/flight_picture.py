"""Draws the README's flight as an animated SVG. After `make demo python`:

PYTHONPATH=build/python .venv/bin/python scripts/flight_picture.py build/demo/run docs/flight.svg
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import gymnasium
import numpy as np
import numpy.typing as npt
import safetensors.numpy

import alula

Array = npt.NDArray[np.float64]

SECONDS, WIND, DELAY_MS = 8, 3, 20
EPISODE = {
    "episode_seconds": SECONDS,
    "wind": WIND,
    "delay_steps": DELAY_MS // 10,
    "flip_share": 1,
    "takeoff_share": 0,
    "hover_share": 0,
    "jump_share": 0,
    "short_episode_share": 0,
}
STEPS_PER_FRAME = 4
WIDTH, HEIGHT, MARGIN = 800, 300, 44
ARM_PIXELS = 22
ELEVATION = np.radians(24)
BLUE, ORANGE, GREEN, GREY, WHITE = "#58a6ff", "#ffa657", "#56d364", "#30363d", "#e6edf3"


def fly(policy: alula.Policy, seed: int) -> dict[str, Array]:
    """The simulator's state at each step. No observation has it, but a pickle of the task does."""
    env = gymnasium.make("alula/Multirotor-v0", **EPISODE).unwrapped
    observation, _ = env.reset(seed=seed)
    memory, states, is_over = None, [], False
    while not is_over:
        states.append(safetensors.numpy.load(env.__getstate__()["_task"]))
        action, memory = policy.predict(observation, memory)
        observation, _, crashed, is_over, _ = env.step(action)
        if crashed:
            raise SystemExit("the policy crashed")
    names = "position", "reference_position", "quaternion"
    return {name: np.array([state[name].ravel() for state in states], float) for name in names}


def rotated(quaternions: Array, points: Array) -> Array:
    """Frames × points × 3."""
    w, axis = quaternions[:, None, :1], quaternions[:, None, 1:]
    return points + 2 * np.cross(axis, np.cross(axis, points) + w * points)


class Camera:
    """Looks at a flight from its widest side, without perspective."""

    def __init__(self, path: Array) -> None:
        x, y = np.linalg.svd(path[:, :2] - path[:, :2].mean(axis=0))[2][0]
        sine, cosine = np.sin(ELEVATION), np.cos(ELEVATION)
        self.axes = np.array([[x, y, 0], [y * sine, -x * sine, -cosine]]).T
        self.floor = path[:, 2].min() - 0.4
        seen = np.vstack([path, self.shadow(path)]) @ self.axes
        self.scale = min((np.array([WIDTH, HEIGHT]) - 2 * MARGIN) / np.ptp(seen, axis=0))
        self.middle = (seen.min(axis=0) + seen.max(axis=0)) / 2

    def shadow(self, points: Array) -> Array:
        return points * [1, 1, 0] + [0, 0, self.floor]

    def pixels(self, points: Array) -> Array:
        return (points @ self.axes - self.middle) * self.scale + [WIDTH / 2, HEIGHT / 2 - 8]


def pairs(pixels: Array) -> list[str]:
    """In quarters of a pixel, which as whole numbers keep the file small."""
    return [f"{round(4 * x)} {round(4 * y)}" for x, y in pixels]


def line(pixels: Array) -> str:
    return "M" + " ".join(pairs(pixels))


def disc(square: Array) -> str:
    """The ellipse within a parallelogram, nearly."""
    sides, corners = pairs((square + np.roll(square, 1, axis=0)) / 2), pairs(square)
    return f"M{sides[0]}Q" + " ".join(f"{corners[i]} {sides[(i + 1) % 4]}" for i in range(4))


def animation(attribute: str, values: Iterable[object]) -> str:
    listed = ";".join(map(str, values))
    timing = f'dur="{SECONDS}s" repeatCount="indefinite"'
    return f'<animate attributeName="{attribute}" values="{listed}" {timing}/>'


def moving(shapes: Iterable[str], style: str) -> str:
    frames = list(shapes)
    return f'<path d="{frames[-1]}" {style}>{animation("d", frames)}</path>'


def draw(flight: dict[str, Array]) -> str:
    position, reference, attitude = (each[::STEPS_PER_FRAME] for each in flight.values())
    camera = Camera(np.vstack([position, reference]))
    trail, shadow = camera.pixels(position), camera.pixels(camera.shadow(position))
    flown = np.cumsum([0, *np.linalg.norm(np.diff(trail, axis=0), axis=1)])

    def body(points: Array) -> Array:
        """Takes points of the vehicle, in arms, to the pixels of each frame."""
        return trail[:, None] + ARM_PIXELS * rotated(attitude, points) @ camera.axes

    x, y, _ = position.mean(axis=0).round()
    grid = "".join(
        line(camera.pixels(camera.shadow(np.array(ends))))
        for i in range(-12, 13)
        for ends in (
            [[x + i, y - 12, 0], [x + i, y + 12, 0]],
            [[x - 12, y + i, 0], [x + 12, y + i, 0]],
        )
    )
    feet = np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]) / np.sqrt(2)
    hubs = feet + np.array([0, 0, 0.25])
    arms = body(np.array([hubs[0], feet[0], feet[2], hubs[2], hubs[1], feet[1], feet[3], hubs[3]]))
    plumb = np.stack([trail, shadow], axis=1)
    shapes = [
        f'<path d="{grid}" stroke="{GREY}" stroke-width="3"/>',
        f'<path d="{line(shadow)}" stroke="{GREY}" stroke-width="8"/>',
        moving(map(line, plumb), 'stroke="#6e7681" stroke-width="4" stroke-dasharray="6 14"'),
        f'<path d="{line(trail)}" stroke="{BLUE}" stroke-width="14" opacity=".6" pathLength="1000" '
        f'stroke-dasharray="1000 2000">'
        f"{animation('stroke-dashoffset', (1000 * (1 - flown / flown[-1])).round(1))}</path>",
        f'<path d="{line(camera.pixels(reference))}" stroke="{GREEN}" stroke-width="5" '
        'stroke-dasharray="14 20"/>',
        moving((line(a[:4]) + line(a[4:]) for a in arms), f'stroke="{WHITE}" stroke-width="12"'),
    ]
    for hub in hubs:
        colour = ORANGE if hub[0] > 0 else BLUE
        style = f'stroke="{colour}" stroke-width="6" fill="{colour}" fill-opacity=".3"'
        shapes.append(moving(map(disc, body(hub + 0.7 * feet)), style))
    marks = (line(np.array([at, at])) for at in camera.pixels(reference))
    shapes.append(moving(marks, f'stroke="{GREEN}" stroke-width="28"'))

    caption = (
        f"Simulated, in real time: thrown upside down, in {WIND} m/s of wind, with {DELAY_MS} ms "
        "of delay. Green is asked, blue is flown. 1 m grid; drone enlarged."
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
            f'viewBox="0 0 {WIDTH} {HEIGHT}">',
            '<rect width="100%" height="100%" fill="#0d1117"/>',
            '<g transform="scale(.25)" fill="none" stroke-linecap="round" stroke-linejoin="round">',
            *shapes,
            "</g>",
            f'<rect y="{HEIGHT - 26}" width="100%" height="26" fill="#161b22"/>',
            f'<text x="{WIDTH // 2}" y="{HEIGHT - 9}" text-anchor="middle" '
            f'font-family="sans-serif" font-size="11" fill="#9da7b3">{caption}</text>',
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="of the task multirotor, with its default airframe")
    parser.add_argument("picture", type=Path)
    parser.add_argument(
        "--seed", type=int, default=57, help="of an episode that starts upside down"
    )
    arguments = parser.parse_args()
    policy = alula.Policy.load(arguments.run / "policy.safetensors")
    arguments.picture.write_text(draw(fly(policy, arguments.seed)))


if __name__ == "__main__":
    main()
