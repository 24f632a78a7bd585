"""Videos, and sweeps and reports from Python."""

import html
import re

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
from toy_envs import Counter, Fading, small

import alula

TINY = {"preset": False, "steps": 60, "learning_starts": 30, "batch_size": 8, "progress": False}


gymnasium.register("Brightening-v0", Fading)


def brightness(path):
    facts, *frames = imageio_ffmpeg.read_frames(path)
    assert facts["size"] == (44, 30) and facts["fps"] == 5
    return [round(np.frombuffer(frame, np.uint8).mean() / 40) for frame in frames]


@pytest.mark.parametrize("env", [None, Fading("rgb_array"), lambda: Fading("rgb_array")])
def test_a_video_has_a_frame_for_each_step_of_the_first_episode(env, tmp_path):
    policy = small(alula.SAC, "Brightening-v0").policy
    result = alula.evaluate(policy, env, 3, video=tmp_path / "new" / "film.mp4")
    assert brightness(tmp_path / "new" / "film.mp4") == [0, 1, 2, 3] and result.mean_length == 4


def test_what_cannot_be_filmed_says_why(tmp_path):
    policy = small(alula.SAC, Counter).policy
    with pytest.raises(ValueError, match="render_mode='rgb_array'"):
        alula.evaluate(policy, Fading(), video=tmp_path / "film.mp4")
    with pytest.raises(ValueError, match=r"ends in \.mp4"):
        alula.evaluate(policy, Fading("rgb_array"), video=tmp_path / "policy.safetensors")
    assert not list(tmp_path.iterdir())


def test_a_report_films_the_run_unless_that_has_a_video(tmp_path):
    def shown():
        (digits,) = re.findall(r'"video":\s*"([^"]*)"', alula.report(agent).html)
        (tmp_path / "shown.mp4").write_bytes(bytes.fromhex(digits))
        return brightness(tmp_path / "shown.mp4")

    agent = small(alula.SAC, "Brightening-v0", run_folder=tmp_path / "run").learn(
        50, progress=False
    )
    assert shown() == [0, 1, 2, 3]
    alula.evaluate(agent.policy, parameters={"length": 2}, video=agent.run_folder / "video.mp4")
    assert shown() == [0, 1]


def test_a_sweep_ranks_settings_and_its_report_shows_itself(tmp_path):
    result = alula.sweep("Brightening-v0", 2, {"env.length": [2, 5]}, folder=tmp_path / "s", **TINY)
    assert [(each.grid, each.iqm) for each in result.settings] == [
        ({"env.length": 5}, 5),
        ({"env.length": 2}, 2),
    ]
    trial = result.settings[0].trials[1]
    assert (trial.seed, trial.mean_return, trial.error) == (1, 5, None)
    assert alula.load(trial.run).config["seed"] == 1

    report = alula.report(result, tmp_path / "report.html")
    (page,) = re.findall(r'srcdoc="([^"]*)"', report._repr_html_())
    assert html.unescape(page) == report.html == (tmp_path / "report.html").read_text()


def test_a_sweep_takes_a_function_and_goes_on_past_a_failure(tmp_path):
    grid = {"reward_scale": [1, 1e30]}
    with pytest.warns(UserWarning, match="not finite"):
        result = alula.sweep(lambda: Counter(7), 1, grid, folder=tmp_path, episodes=2, **TINY)
    good, bad = (setting.trials[0] for setting in result.settings)
    assert good.mean_return == 7 and bad.mean_return is None and "not finite" in bad.error
    with pytest.raises(ValueError, match="a list of values for 'gamma'"):
        alula.sweep("pendulum", 1, {"gamma": 0.9})
