"""Writes whole folders as users leave them: made from presets, and some stopped half way.

    PYTHONPATH=build/python python tests/samples/generate_folders.py build/bin/alula NEW_FOLDER

tests/interface/test_stored_folders.py goes on with them.
"""

import json
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

import alula

FLIGHT = str(Path(__file__).resolve().parents[1] / "flight/simulated_flight.py")
SMALL = "--set=actor_hidden=3 --set=critic_hidden=3 --set=eval_episodes=1 --set=n_envs=2"
SAC = f"{SMALL} --steps=20000 --set=log_interval=5000 --set=eval_interval=5000"
SAC += " --set=buffer_size=64 --set=batch_size=8"
PPO = f"{SMALL} --algo=ppo --steps=64 --set=n_steps=8 --set=batch_size=8 --set=log_interval=32"

# Each command, and the metrics whose first line is the sign to stop it.
COMMANDS = {
    "stopped-run": (f"train pendulum --algo=sac {SAC} --out=stopped-run", "stopped-run"),
    "finished-sweep": (f"sweep recall {PPO} --seeds=1 --episodes=2 --out=finished-sweep", None),
    "stopped-sweep": (
        f"sweep pendulum --algo=sac {SAC} --seeds=2 --grid=env.g=8,12 --episodes=2 --jobs=1",
        "runs/*/env.g=12/seed-0",
    ),
}

CONFIG = """# As a user writes it: few keys, and a file beside it.
task = "quadrotor"
algorithm = "td3"
preset = false
steps = 2e3
actor_hidden = [8, 4]
learning_rate = 1e-3
critic_learning_rate = 3e-3

[env]
airframe = "frame.toml"
mass_scale = [0.9, 1.1]
"""
DRONE = """task = "multirotor"
algorithm = "apg"
preset = false

[env]
airframe = "identified.toml"
delay_steps = [0, 6]
"""
AIRFRAME = """mass = 0.5
inertia = [0.003, 0.003, 0.005]
thrust_curve = [0, 0, 4]
torque_ratio = 0.01
lag_up = 0.02
lag_down = 0.03
rotors = [
  { position = [0.1, -0.1, 0], direction = "ccw" },
  { position = [-0.1, -0.1, 0], direction = "cw" },
  { position = [-0.1, 0.1, 0], direction = "ccw" },
  { position = [0.1, 0.1, 0], direction = "cw" },
]
"""


def main() -> None:
    program = os.path.abspath(sys.argv[1])
    os.chdir(sys.argv[2])
    for command, watched in COMMANDS.values():
        with subprocess.Popen([program, *command.split(), "--quiet"]) as process:
            while watched and process.poll() is None:
                if any(log.stat().st_size for log in Path().glob(f"{watched}/metrics.jsonl")):
                    process.terminate()
                time.sleep(0.001)
        assert process.returncode == (130 if watched else 0)
    commands = {name: command for name, (command, _) in COMMANDS.items()}
    Path("commands.json").write_text(json.dumps(commands, indent=2) + "\n")

    Path("user.toml").write_text(CONFIG)
    Path("frame.toml").write_text(AIRFRAME)
    resolved = subprocess.check_output([program, "config", "user.toml", "--json"])
    Path("user-resolved.json").write_bytes(resolved)

    runpy.run_path(FLIGHT)["write_inputs"](".")
    alula.identify("flight.csv", "bare.toml", "identified.toml")
    for name in ("flight.csv", "bare.toml", "identified.html"):
        Path(name).unlink()
    Path("drone.toml").write_text(DRONE)
    resolved = subprocess.check_output([program, "config", "drone.toml", "--json"])
    Path("drone-resolved.json").write_bytes(resolved)

    with alula.SAC(
        "Pendulum-v1",
        run_folder="gymnasium-run",
        actor_hidden=[3],
        critic_hidden=[3],
        batch_size=8,
        buffer_size=48,
        learning_starts=20,
        eval_episodes=1,
        log_interval=30,
        steps=60,
    ) as agent:
        agent.learn(progress=False)
    for lock in Path().rglob(".lock"):
        lock.unlink()


if __name__ == "__main__":
    main()
