"""Every command on apg, which has no critic, no batch and no noise."""

import json
import re

import pytest

SHORT = ["pendulum-position", "--algo=apg", "--set=n_envs=4", "--set=lr_schedule=constant"]


def test_a_run_resumes_within_a_window_and_repeats_from_its_configuration(alula):
    alula.run("train", *SHORT, "--steps=500", "--out=parts")
    assert alula.json("resume", "parts", "--steps=1000")["steps"] == 1000
    alula.run("train", "parts/config.toml", "--out=whole")
    parts, whole = (alula.folder / name / "policy.safetensors" for name in ("parts", "whole"))
    assert parts.read_bytes() == whole.read_bytes()
    assert "critic" not in (alula.folder / "whole/metrics.jsonl").read_text()


def test_a_sweep_ranks_it_beside_ppo_and_the_report_shows_both(alula):
    grids = ["--grid=algorithm=ppo,apg", "--grid=n_steps=32,40"]
    summary = alula.json("sweep", "pendulum", *grids, "--steps=1e5", "--seeds=1", "--out=out")
    assert [setting["finished"] for setting in summary["settings"]] == [1] * 4
    assert alula.json("report", "out", "--out=report.html")["runs"] == 4
    page = (alula.folder / "report.html").read_text()
    [task] = json.loads(re.search(r'id="data">(.*?)</script>', page, re.DOTALL)[1])["tasks"]
    has_critic = sorted("critic_loss" in group["curves"] for group in task["groups"])
    assert has_critic == [False, False, True, True]
    assert all("actor_loss" in group["curves"] for group in task["groups"])


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("train mountain-car --algo apg", "this task has none; use ppo, sac or td3"),
        ("train recall --algo apg --out a/b", "this task has none"),
        ("sweep recall --seeds 1 --grid algorithm=ppo,apg", "this task has none"),
        ("train pendulum --algo apg --set batch_size=8", "a key of sac, td3 and ppo, not of apg"),
        (
            "sweep pendulum --seeds 1 --grid algorithm=apg,ppo --set lr_warmup_updates=1",
            "not of ppo",
        ),
        ("sweep pendulum --seeds 1 --grid algorithm=ppo,apg --grid critic_gru=4", "not of apg"),
    ],
)
def test_what_it_cannot_do_is_refused_before_a_folder_is_made(alula, command, words):
    assert words in alula.refusal(*command.split())
