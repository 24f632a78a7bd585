"""Lists what is public, as facts about each name. To record what has been added:

    ALULA_PROGRAM=build/bin/alula PYTHONPATH=build/python python tests/interface/surface.py

That only ever adds to released.json. signatures_test.cpp covers the C++ interface.
"""

import dataclasses
import inspect
import json
import os
import re
import runpy
import shlex
import subprocess
import tempfile
from pathlib import Path

import gymnasium
import onnx
from safetensors import safe_open

import alula

ROOT = Path(__file__).parents[2]
RELEASED = Path(__file__).with_name("released.json")
QUADROTOR = ROOT / "tests/samples/quadrotor-ppo.safetensors"

USERS = {
    "all": "sac td3 ppo apg",
    "model_free": "sac td3 ppo",
    "replay": "sac td3",
    "rollout": "ppo apg",
    "sac": "sac",
    "td3": "td3",
    "ppo": "ppo",
    "apg": "apg",
}
SHORT = "--quiet --steps 600 --set preset=false --set eval_episodes=1 --set profile=true"
SHORT += " --set actor_hidden=4 --set n_envs=2 --set log_interval=600"
TINY = f"{SHORT} --set batch_size=16 --set critic_hidden=4"
REPLAY = "--set learning_starts=560 --set buffer_size=1000"
ROLLOUT = "--set n_steps=16 --set n_epochs=1"

# In this order, since the later ones read what the first wrote.
JSON_COMMANDS = {
    "recipe": "recipe pendulum --out recipe.h",
    "train": f"train pendulum --algo sac --out sac {TINY} {REPLAY}",
    "train td3": f"train recall --algo td3 --out td3 {TINY} {REPLAY}",
    "train ppo": f"train pendulum --algo ppo --out ppo {TINY} {ROLLOUT} --set teacher=sac"
    " --set imitation_ratio=1",
    "train apg": f"train pendulum --algo apg --out apg {SHORT}",
    "sweep": f"sweep pendulum --seeds 2 --grid gamma=0.9 --episodes 1 --out sweep {TINY} {REPLAY}",
    "resume": "resume sac --quiet",
    "eval": f"eval {shlex.quote(str(QUADROTOR))} --episodes 8 --robustness",
    "export c": f"export {shlex.quote(str(QUADROTOR))} --format c --out c",
    "export onnx": "export sac --format onnx --out policy.onnx",
    "report": "report sac --out report.html",
    "identify": "identify flight.csv --airframe bare.toml --out identified.toml",
    "tasks": "tasks",
    "config": "config pendulum --algo sac --set preset=false",
    "train team": f"train bottleneck --algo ppo --out team {TINY} {ROLLOUT}",
    "train quadrotor": f"train quadrotor --algo ppo --out quadrotor {TINY} {ROLLOUT}"
    " --set actor_gru=2 --set sequence_length=4 --set env.settle_seconds=0"
    " --set env.episode_seconds=0.1",
    "eval team": "eval team --episodes 1",
    "export recurrent": "export quadrotor --format onnx --out recurrent.onnx",
    "info": "info",
}


def run(command, folder=None, status=0):
    program = os.path.abspath(os.environ["ALULA_PROGRAM"])
    result = subprocess.run(
        [program, *shlex.split(command)], cwd=folder, capture_output=True, text=True, check=False
    )
    assert result.returncode == status, f"alula {command}: {result.stderr}"
    return result.stderr if status == 2 else result.stdout


def keys():
    """In the order of Config's members."""
    header = (ROOT / "include/alula/config_keys.h").read_text()
    for kind, name, users, rest in re.findall(
        r"^ALULA_KEY\((.+?), (\w+), (\w+), (.*)", header, re.M
    ):
        facts = [kind, *USERS[users].split()]
        if kind == "std::string" and "any()" not in rest:
            refusal = run(f"config pendulum --set {name}=?", status=2)
            choices = re.search(r"must be (.*), not", refusal)[1]
            facts += [f"={choice}" for choice in re.split(r", | or ", choices)]
        yield f"key {name}", facts


def commands():
    yield "program", re.findall(r"(?<![\w-])--?[a-z]+", run("--help"))
    for command in re.findall(r"^ {2,}([a-z]+)  ", run("--help"), re.M):
        options = re.findall(r"^\s+(?:-\w, *)?(--[a-z-]+)", run(f"{command} --help"), re.M)
        yield f"command {command}", options


def export_formats():
    choices = run("export run --format none --out out", status=2).partition(", not ")[0]
    yield "export formats", re.findall(r"'(.*?)'", choices)


def tasks():
    for task in json.loads(run("tasks --json"))["tasks"]:
        yield f"task {task['name']}", list(json.loads(run(f"config {task['name']} --json"))["env"])
    for name in gymnasium.registry:
        if name.startswith("alula/"):
            env = gymnasium.make_vec(name, 1)
            shapes = [
                f"observation {env.single_observation_space.shape}",
                f"action {env.single_action_space.shape}",
            ]
            yield f"gymnasium {name}", shapes + list(env.reset(seed=0)[1])
            for kind, each in [("single", gymnasium.make(name).unwrapped), ("vector", env)]:
                yield f"gymnasium {name} {kind}.set_parameter", list(arguments(each.set_parameter))


def fields(value, path=""):
    """The path of each value, with its type unless it is null."""
    if isinstance(value, dict):
        if path and not path.endswith("[]"):
            yield f"{path}: object"
        for name, inner in value.items():
            yield from fields(inner, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list):
        yield f"{path}: list"
        for inner in value:
            if isinstance(inner, dict):  # A list of texts may be empty in another build.
                yield from fields(inner, f"{path}[]")
    else:
        kind = {str: "text", bool: "bool"}.get(type(value), "number")
        yield path if value is None else f"{path}: {kind}"


def json_facts(text):
    """Whether a figure is null in some row may depend on the CPU, so that is no fact."""
    # Nor are the optional features, of which a build may have none.
    facts = [fact for fact in fields(json.loads(text)) if not fact.startswith("features[]")]
    typed = {fact.partition(": ")[0] for fact in facts if ": " in fact}
    return [fact for fact in facts if fact not in typed]


def c_declarations(header):
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.S)
    yield from re.findall(r"#define (POLICY_\w+)", code)
    yield from re.findall(r"#define (POLICY_(?:ERROR|FRAME|STATUS)_\w+ \d+)", code)
    code = " ".join(code.split())
    yield from re.findall(r"(?:int|unsigned|void|float) policy_\w+\(.*?\);", code)
    for members, name in re.findall(r"typedef struct \w+ (\{.*?\}) (\w+);", code):
        is_opaque = name in ("policy_state", "policy_controller")
        yield name if is_opaque else f"{name} {members}"


def learner():
    code = re.sub(r"/\*.*?\*/", "", (ROOT / "include/alula/learner.h").read_text(), flags=re.S)
    declared = r"ALULA_\w+ = \d+|\w+ alula_learner_\w+\(.*?\);"
    yield "learner.h", re.findall(declared, " ".join(code.split()))


def outputs():
    with tempfile.TemporaryDirectory() as scratch:
        runpy.run_path(str(ROOT / "tests/flight/simulated_flight.py"))["write_inputs"](scratch)
        for name, command in JSON_COMMANDS.items():
            yield f"json {name}", json_facts(run(f"{command} --json", scratch))
        for algorithm in ("sac", "td3", "ppo", "apg"):
            lines = Path(scratch, algorithm, "metrics.jsonl").read_text().splitlines()
            yield f"metrics {algorithm}", [name for line in lines for name in json.loads(line)]
            with safe_open(Path(scratch, algorithm, "policy.safetensors"), "np") as file:
                yield f"policy file {algorithm}", sorted([*file.keys(), *file.metadata()])
        for task in ("team", "quadrotor"):
            lines = Path(scratch, task, "metrics.jsonl").read_text().splitlines()
            yield f"metrics {task}", [name for line in lines for name in json.loads(line)]
        for model in ("policy", "recurrent"):
            graph = onnx.load(Path(scratch, f"{model}.onnx")).graph
            ends = [*enumerate(graph.input), *enumerate(graph.output)]
            yield f"onnx {model}", [f"{place}: {end.name}" for place, end in ends]
        failing = f"sweep pendulum --seeds 1 --set learning_rate=1e30 {TINY} {REPLAY} --json"
        yield "json failed sweep", json_facts(run(failing, scratch, status=1))
        yield "run folder", sorted(path.name for path in Path(scratch, "sac").glob("[a-z]*"))
        run("resume sac --quiet --steps 700 --set gamma=0.9", scratch)
        yield (
            "changes.jsonl",
            list(json.loads(Path(scratch, "sac/changes.jsonl").read_text().splitlines()[-1])),
        )
        sweep = Path(scratch, "sweep")
        yield "sweep folder", sorted(str(path.relative_to(sweep)) for path in sweep.rglob("s*"))
        yield "sweep.json", list(json.loads((sweep / "sweep.json").read_text()))
        yield "score.json", json_facts((sweep / "gamma=0.9/seed-0/score.json").read_text())
        yield "sweep summary", (sweep / "summary.csv").read_text().splitlines()[0].split(",")
        yield "exported c", list(c_declarations(Path(scratch, "c/policy.h").read_text()))
        yield "recipe", re.findall(r"#define (RECIPE_\w+)", Path(scratch, "recipe.h").read_text())
        run(f"train multirotor --algo ppo --out multirotor {TINY} {ROLLOUT}", scratch)
        run("export multirotor --format c --out multirotor-c", scratch)
        header = Path(scratch, "multirotor-c/policy.h").read_text()
        yield "exported c multirotor", list(c_declarations(header))
        run("export multirotor --format crazyflie --out app", scratch)
        app = next(Path(scratch, "app").rglob("alula_controller.c")).read_text()
        names = re.findall(r"^(PARAM|LOG)_(?:GROUP_START\(|ADD\(\w+, )(\w+)", app, re.M)
        header = Path(scratch, "app/policy.h").read_text()
        yield "crazyflie header", re.findall(r"#define (POLICY_HOVER_DUTY)", header)
        yield "crazyflie app", [" ".join(name) for name in names]


def arguments(function):
    """Each argument with its place, if it has one, and its default."""
    given = inspect.signature(function).parameters.values()
    listed = [each for each in given if each.name not in ("self", "unexpected")]
    required = []
    for place, each in enumerate(listed):
        name = f"{place}: {each.name}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.name
        yield name if each.default is each.empty else f"{name}={each.default!r}"
        if each.default is each.empty and each.kind is not each.VAR_KEYWORD:
            required.append(each.name)
    yield f"requires ({', '.join(required)})"


def python():
    yield "python alula", [*alula.__all__, *({"__version__"} & set(dir(alula)))]
    yield "python Agent()", list(arguments(alula.Agent.__init__))
    yield "python Demonstrations()", list(arguments(alula.Demonstrations.__init__))
    for name in alula.__all__:
        value = getattr(alula, name)
        if dataclasses.is_dataclass(value):
            yield f"python {name} fields", [each.name for each in dataclasses.fields(value)]
        if not inspect.isclass(value):
            yield f"python {name}", list(arguments(value))
            continue
        yield f"python {name}", [base.__name__ for base in value.__mro__[1:]]
        for member in vars(value):
            if not member.startswith("_") or member in ("__enter__", "__exit__"):
                inner = getattr(value, member)
                is_plain = callable(inner) and not member.startswith("_")
                kind = ["method" if callable(inner) else "property"]
                yield f"python {name}.{member}", list(arguments(inner)) if is_plain else kind


def current():
    parts = (keys, commands, export_formats, tasks, learner, outputs, python)
    return {name: list(dict.fromkeys(facts)) for part in parts for name, facts in part()}


def lost(released, now):
    """What `released` has and `now` lacks."""
    missing = [name for name in released if name not in now]
    for name, facts in released.items():
        missing += [f"{name}: {fact}" for fact in facts if fact not in now.get(name, facts)]
    old_keys = [name for name in released if name.startswith("key ") and name in now]
    if old_keys != [name for name in now if name in old_keys]:
        missing.append("the order of the keys")
    return missing


if __name__ == "__main__":
    surface = current()
    if missing := lost(json.loads(RELEASED.read_text()), surface):
        raise SystemExit("\n".join(["These were released, and must stay:", *missing]))
    lines = (f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in surface.items())
    RELEASED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
