"""EnvPool's vector environments. `.ci/run frameworks` installs it and runs these."""

import pytest
from toy_envs import same_weights

import alula

pytestmark = [
    pytest.mark.frameworks,
    pytest.mark.filterwarnings("ignore:.*precision lowered by casting"),  # Its own spaces do that.
]


def pool(**options):
    import envpool

    return envpool.make_gymnasium("Pendulum-v1", num_envs=4, **options)


def test_a_pool_trains_and_evaluates_as_it_is():
    lines = []
    agent = alula.SAC(pool(seed=1), steps=10_000, seed=1, log_interval=800)
    agent.learn(callback=lambda _, line: lines.append(line), progress=False)
    # A step that only resets is no part of an episode.
    assert {line["episode_length"] for line in lines if "episode_length" in line} == {200}
    assert alula.evaluate(agent.policy, pool(seed=2), episodes=20).mean_return > -400
    assert alula.evaluate(agent.policy, "Pendulum-v1", episodes=20).mean_return > -400


def test_the_pools_own_seed_decides_its_episodes():
    def trained(seed):
        return (
            alula.TD3(pool(seed=seed), steps=200, learning_starts=100).learn(progress=False).policy
        )

    assert same_weights(trained(1), trained(1))
    assert not same_weights(trained(1), trained(2))


def test_a_pool_that_steps_some_environments_at_a_time_is_refused():
    with pytest.raises(ValueError, match="make it without batch_size"):
        alula.PPO(pool(batch_size=2))
