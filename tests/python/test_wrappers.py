"""Each of Gymnasium's wrappers works, or is named in a warning or an error."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from toy_envs import Counter, learn, small

import alula

vector = wrappers.vector


class Bounded(Counter):
    """Three steps that pay 5 each."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1000}  # noqa: RUF012
    render_mode = "rgb_array"
    observation_space = Box(0, 3, (1,))

    def __init__(self):
        super().__init__(reward=5.0, action_space=Box(-2, 2, (1,)))

    def render(self):
        return np.full((4, 4, 3), self.time, np.uint8)


class Picture(Bounded):
    observation_space = Box(0, 255, (4, 4, 3), np.uint8)
    observe = Bounded.render


class Keyed(Bounded):
    observation_space = Dict({"a": Box(0, 3, (1,)), "b": Box(0, 3, (1,))})

    def observe(self):
        return dict.fromkeys("ab", super().observe())


class Limited(wrappers.TimeLimit):
    def __init__(self):
        super().__init__(Bounded(), 3)


def in_jax(env):
    import jax.numpy

    if isinstance(env, gymnasium.Env):
        return wrappers.ArrayConversion(env, np, jax.numpy)
    return vector.ArrayConversion(env, np, jax.numpy)


def atari(_env):
    import ale_py

    return ale_py.AtariEnv("pong", frameskip=1)


def case(outcome="works", base=Bounded, beneath=lambda env: env, extra=False, **keywords):
    """`extra` is for those that need more packages than `make test` has."""
    return outcome, base, beneath, keywords, [pytest.mark.frameworks] * extra


CASES = {
    "AddRenderObservation": case(),
    "AddWhiteNoise": case(probability_of_noise_per_pixel=0.5),
    "ArrayConversion": case(extra=True, env_xp=np, target_xp=np),
    "AtariPreprocessing": case("needs PPO", beneath=atari, extra=True),
    "Autoreset": case(),
    "ClipAction": case(),
    "ClipReward": case(max_reward=1.0),
    "DelayObservation": case(delay=1),
    "DictInfoToList": case(),
    "DiscretizeAction": case("needs PPO", bins=3),
    "DiscretizeObservation": case(bins=3),
    "DtypeObservation": case(dtype=np.float64),
    "FilterObservation": case(base=Keyed, filter_keys=["a"]),
    "FlattenObservation": case(base=Keyed),
    "FrameStackObservation": case(stack_size=2),
    "GrayscaleObservation": case(base=Picture),
    "HumanRendering": case(extra=True),
    "JaxToNumpy": case(beneath=in_jax, extra=True),
    "JaxToTorch": case("warns", beneath=in_jax, extra=True),
    "MaxAndSkipObservation": case("warns"),
    "NormalizeObservation": case("warns"),
    "NormalizeReward": case("warns"),
    "NumpyToTorch": case("warns", extra=True),
    "ObstructView": case(obstructed_pixels_ratio=0.5, obstruction_width=1),
    "OrderEnforcing": case(),
    "PassiveEnvChecker": case(),
    "RecordEpisodeStatistics": case(),
    "RecordVideo": case(extra=True, video_folder="videos", episode_trigger=lambda i: i == 1),
    "RenderCollection": case(),
    "RepeatAction": case(num_repeats=2),
    "RescaleAction": case(min_action=np.float32(0), max_action=np.float32(1)),
    "RescaleObservation": case(min_obs=np.float32(-1), max_obs=np.float32(1)),
    "ReshapeObservation": case(shape=(1, 1)),
    "ResizeObservation": case(base=Picture, extra=True, shape=(2, 2)),
    "StickyAction": case(repeat_action_probability=0.2),
    "TimeAwareObservation": case(base=Limited),
    "TimeLimit": case(max_episode_steps=3),
    "TransformAction": case(func=np.negative, action_space=None),
    "TransformObservation": case(func=np.negative, observation_space=None),
    "TransformReward": case(func=np.negative),
    "VectorizeTransformAction": case(wrapper=wrappers.ClipAction),
    "VectorizeTransformObservation": case(base=Keyed, wrapper=wrappers.FlattenObservation),
    "VectorizeTransformReward": case(wrapper=wrappers.TransformReward, func=np.negative),
}
EVERY_WRAPPER = [
    pytest.param(module, name, marks=CASES.get(name, case())[-1], id=f"{prefix}{name}")
    for module, prefix in ((wrappers, ""), (vector, "vector."))
    for name in module.__all__
    if name != "vector"
]


@pytest.mark.parametrize(("module", "name"), EVERY_WRAPPER)
def test_a_wrapper_works_or_is_named(module, name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    outcome, base, beneath, keywords, _ = CASES[name]  # A new wrapper needs a case.
    core = base()
    inner = core if module is wrappers else SyncVectorEnv([lambda: core, base])
    env = getattr(module, name)(beneath(inner), **keywords)
    if outcome == "needs PPO":
        assert env.action_space.contains(
            small(alula.PPO, env).learn(32, progress=False).predict(env.reset()[0])[0]
        )
        return
    if outcome != "works":
        expect = pytest.warns if outcome == "warns" else pytest.raises
        with expect(UserWarning if outcome == "warns" else ValueError, match=f"wrapper {name} "):
            small(alula.SAC, env)
        return
    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="alula")
        agent = small(alula.SAC, env, info_keys=["bonus"])
        line = learn(agent, 60)[-1]
        assert (line["episode_return"], line["task/bonus"]) == (15, 7)
        assert alula.evaluate(agent.policy, env, episodes=4).returns.tolist() == [15] * 4
    actions = np.array(core.unwrapped.actions)
    assert -2 <= actions.min() < -1 and 1 < actions.max() <= 2
    env.close()


class Halved(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward / 2


def clipped():
    return wrappers.ClipReward(Halved(Bounded()), max_reward=1.0)


@pytest.mark.filterwarnings("ignore:the wrapper NormalizeReward")
@pytest.mark.parametrize("mode", [None, *AutoresetMode])
def test_the_reported_return_is_the_environments_own(mode):
    def make():
        if mode is None:
            return wrappers.TimeLimit(wrappers.NormalizeReward(clipped()), 2)
        makers = [
            lambda: wrappers.TimeLimit(clipped(), 2),
            lambda: wrappers.TimeLimit(Bounded(), 2),
        ]
        return vector.NormalizeReward(SyncVectorEnv(makers, autoreset_mode=mode))

    line = learn(small(alula.PPO, make, n_envs=2, eval_episodes=3), 40)[-1]
    assert (line["episode_return"], line["eval/mean_return"]) == (10, 10)


def test_the_changed_reward_is_what_is_learnt():
    env = wrappers.TransformReward(Counter(1, terminates=True), lambda reward: -2 * reward)
    agent = small(alula.TD3, env, learning_rate=1e-2)
    assert learn(agent, 400)[-1]["episode_return"] == 1
    assert agent.value([0], agent.predict([0])[0]) == pytest.approx(-2, abs=0.2)


def test_wrappers_within_vector_environments_are_seen():
    def make():
        return wrappers.NormalizeObservation(wrappers.ClipAction(clipped()))

    with pytest.warns(UserWarning, match="NormalizeObservation.*normalize_observations=True"):
        agent = small(alula.SAC, SyncVectorEnv([make] * 2))
    assert agent.policy.to_arrays()["action_high"].tolist() == [2]

    env = AsyncVectorEnv([make] * 2)
    with pytest.warns() as caught, pytest.raises(ValueError, match="wrapper ClipAction hides"):
        small(alula.SAC, env)
    env.close()
    said = " ".join(str(warning.message) for warning in caught)
    assert "wrapper NormalizeObservation" in said and "ClipReward is inside the workers" in said


@pytest.mark.parametrize("mode", AutoresetMode)
def test_infos_may_come_as_a_list(mode):
    env = SyncVectorEnv([lambda: Counter(2), lambda: Counter(3)], autoreset_mode=mode)
    keys = {"time": "sum", "bonus": "last"}
    policy = small(alula.SAC, Counter).policy
    result = alula.evaluate(policy, vector.DictInfoToList(env), 4, info_keys=keys)
    assert result.metrics == {"time": 4.5, "bonus": 7}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_recorded_statistics_are_right_or_named(mode):
    env = SyncVectorEnv([lambda: Counter(2), lambda: Counter(3)], autoreset_mode=mode)
    recorder = vector.RecordEpisodeStatistics(env)
    with warnings.catch_warnings(record=True, action="always") as caught:
        learn(small(alula.SAC, recorder), 40)
    is_named = any("wrapper RecordEpisodeStatistics" in str(each.message) for each in caught)
    assert is_named == (set(recorder.length_queue) != {2, 3})


def test_bounds_that_are_given_only_for_the_batch_are_named():
    with warnings.catch_warnings(action="ignore"):
        env = vector.TransformAction(SyncVectorEnv([Counter]), np.tanh, Box(-3, 3, (1, 1)))
    with pytest.warns(UserWarning, match="wrapper TransformAction.*single_action_space"):
        small(alula.SAC, env)
