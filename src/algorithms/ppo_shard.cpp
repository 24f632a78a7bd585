#include "algorithms/ppo_shard.h"

#include <algorithm>

namespace alula {
namespace {

int chunk_length(const Settings& settings) {
  return settings.is_recurrent() ? std::min(settings.sequence_length, settings.n_steps) : 1;
}

}  // namespace

PpoShard::PpoShard(int index, const Learner& owner, const Network& critic, Resources& resources)
    : learner(owner),
      exploration(owner, index, resources.memory),
      acting(owner.problem.actor_rows(), owner.problem.action, resources.memory),
      rollout(owner.problem, owner.settings.n_steps, resources.memory),
      minibatches(rollout, chunk_length(owner.settings),
                  owner.settings.batch_size / owner.shards.count, owner.problem.imitation_envs,
                  resources),
      actor_run(owner, owner.actor, owner.actor_input, minibatches, rollout.agents, resources),
      critic_run(owner, critic, owner.critic_input, minibatches, 1, resources),
      surrogate(owner, rollout, minibatches, resources.memory),
      imitation(owner, rollout, minibatches.max_rows(), resources.memory) {}

void PpoShard::act(int step, const Observations& now, Matrix action) {
  Device& device = learner.device;
  if (step == 0) {
    if (!learner.distribution.is_discrete()) {
      device.copy(learner.actor.block(learner.actor.model().free()),
                  {rollout.log_std.data(), 1, action.cols});
    }
    imitation.begin_rollout();
  }
  const int first_row = step * action.rows;
  const Matrix mean = rollout.mean.row_range(first_row, action.rows);
  device.side_by_side_if(
      is_acting_shared(), [&] { device.copy(actor_run.forward_step(step, now.actor), mean); },
      [&] {
        if (are_values_deferred()) return void(critic_run.record(step, now.critic));
        device.copy(critic_run.forward_step(step, now.critic),
                    rollout.at_step(rollout.value, step));
      });

  acting.unsquashed = rollout.action.row_range(first_row, action.rows);
  acting.action = action;
  learner.distribution.draw(device, mean, rollout.log_std.data(),
                            exploration.next(now.actor.starts), acting);
  imitation.label(step, now.teacher_action, action);
}

void PpoShard::record(int step, const Transition& transition) {
  const Settings& settings = learner.settings;
  actor_run.stepper.commit();
  critic_run.stepper.commit();
  rollout.store(learner.device, step, transition);
  if (step + 1 == rollout.steps ||
      (transition.counts.terminated > 0 && settings.ignore_termination) ||
      (transition.counts.truncated > 0 && settings.bootstrap_time_limit)) {
    const ObservationBatch next{
        transition.next_critic_observation, transition.action.reshaped(rollout.envs), {}};
    learner.device.copy(critic_run.stepper.forward(next),
                        rollout.at_step(rollout.final_value, step));
  }
}

void PpoShard::cut_episodes(int step, const Observations& last) {
  if (step == 0) return;
  rollout.cut_episodes(learner.device, step - 1, critic_run.stepper.forward(last.critic).data);
}

void PpoShard::finish_rollout(Rollout::Fit* fit) {
  const Settings& settings = learner.settings;
  if (are_values_deferred()) critic_run.forward_rollout({rollout.value.data(), rollout.size, 1});
  rollout.compute_advantages(learner.device,
                             {settings.gamma, settings.gae_lambda, settings.bootstrap_time_limit,
                              settings.ignore_termination},
                             learner.reward_factor);
  rollout.measure_fit(learner.device, fit);
}

void PpoShard::list_passing_state(StateList& state) {
  exploration.list_passing_state(state);
  state.add("rollout", rollout);
  state.add("rollout.actor", actor_run);
  state.add("rollout.critic", critic_run);
  minibatches.list_state(state);
  state.add("imitation", imitation);
}

}  // namespace alula
