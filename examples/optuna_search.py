"""Tunes SAC on the pendulum with Optuna, which ends poor trials early."""

import argparse

import optuna

import alula


def objective(trial: optuna.Trial, steps: int) -> float:
    def report(agent: alula.Agent, metrics: dict[str, float]) -> None:
        if "eval/mean_return" in metrics:
            trial.report(metrics["eval/mean_return"], agent.steps)
            if trial.should_prune():
                raise optuna.TrialPruned

    width = trial.suggest_categorical("width", [16, 32, 64])
    with alula.SAC(
        "pendulum",
        seed=trial.number,  # One seed for all would find the settings that suit that seed.
        learning_rate=trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True),
        gamma=1 - trial.suggest_float("one_minus_gamma", 0.005, 0.2, log=True),
        actor_hidden=[width, width],
        critic_hidden=[width, width],
        eval_interval=steps // 5,
    ) as agent:
        agent.learn(steps, callback=report, progress=False)
        return alula.evaluate(agent.policy, episodes=100).mean_return


def search(trials: int, steps: int) -> optuna.Study:
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_warmup_steps=steps // 2),
    )
    # A trial that diverges fails alone.
    study.optimize(lambda trial: objective(trial, steps), trials, catch=alula.TrainingError)
    return study


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--steps", type=int, default=10_000)
    arguments = parser.parse_args()
    best = search(arguments.trials, arguments.steps).best_trial
    print(f"Mean return {best.value:.1f} with {best.params}")
