#include "algorithms/off_policy.h"

#include <algorithm>

#include "core/stage_times.h"
#include "kernels/elementwise.h"

namespace alula {
namespace {

SamplerOptions sampler_options(const Settings& settings) {
  return {settings.gamma,
          settings.n_step,
          settings.ignore_termination,
          settings.burn_in,
          settings.windows_from_start,
          settings.full_window_probability};
}

std::vector<Batch> make_batches(const Agent& agent) {
  const Settings& settings = agent.settings;
  std::vector<Batch> batches;
  batches.emplace_back(agent, settings.batch_size);
  if (settings.shared_batch) return batches;
  batches.emplace_back(agent, settings.batch_size);
  batches.emplace_back(agent, settings.actor_batch_size);
  return batches;
}

}  // namespace

OffPolicy::Replay::Replay(const Agent& agent)
    : buffer(agent.problem, agent.settings.buffer_size),
      sampler(buffer, sampler_options(agent.settings), agent.stream("replay")),
      noise_stream(agent.stream("update noise")) {}

void OffPolicy::Replay::noise(std::span<float> noise) {
  kernels::gaussian_noise(noise_stream.bits(), noise);
}

OffPolicy::OffPolicy(Agent& agent)
    : agent_(agent),
      settings_(agent.settings),
      batches_(make_batches(agent)),
      critics_(agent, batches_.front(), std::max(batches_.front().size, batches_.back().size)),
      replay_(agent),
      stepper_(agent.actor, agent.actor_input, agent.problem.envs),
      exploration_(agent.problem.envs, agent.problem.action, settings_.noise_correlation,
                   agent.stream("exploration")) {}

void OffPolicy::act(const Situation& situation, Matrix action) {
  const ConstMatrix noise = exploration_.next(situation.actor.starts);
  if (!is_warming_up()) return explore(stepper_.forward(situation.actor), noise, action);
  // Φ(noise) is uniform, and keeps the noise's correlation in time.
  kernels::normal_probability(noise.flat(), action.flat());
  for (float& element : action.flat()) element = 2 * element - 1;
}

void OffPolicy::record(const Transition& transition) {
  const bool was_warming_up = is_warming_up();
  if (!was_warming_up) stepper_.commit();
  replay_.buffer.add(transition);
  const std::int64_t steps_before = agent_.steps;
  agent_.observe(transition);
  if (agent_.steps == steps_before) return;  // every environment skipped
  agent_.refresh_normalizers();
  agent_.refresh_reward_factor();

  // A recurrent actor has no memory of the episodes that it would take over.
  if (was_warming_up && !is_warming_up() && agent_.actor.is_recurrent()) {
    agent_.wants_new_episodes = true;
  }
  if (++steps_since_round_ < settings_.train_freq) return;
  steps_since_round_ = 0;
  if (has_started(std::min(settings_.critic_learning_starts, settings_.actor_learning_starts))) {
    pending_updates_ = settings_.gradient_steps;
  }
}

void OffPolicy::update_from(Draws& draws) {
  Turn turn{{}, nullptr, draws, updates_ + 1};
  const auto refill = [&](Batch& batch) {
    const InStage sampling(Stage::kSampling);
    draws.batch(batch);
    batch.encode(agent_);
  };
  if (has_started(settings_.critic_learning_starts)) {
    turn.critic_batches = std::span(batches_).first(settings_.shared_batch ? 1 : 2);
    for (Batch& batch : turn.critic_batches) refill(batch);
  }
  if (has_started(settings_.actor_learning_starts) && turn.is_every(settings_.policy_delay)) {
    if (!settings_.shared_batch || turn.critic_batches.empty()) refill(batches_.back());
    turn.actor_batch = &batches_.back();
  }
  const InStage actor(Stage::kActor);  // all of it but what the critics claim
  learn(turn);
  ++updates_;
  pending_updates_ = std::max(0, pending_updates_ - 1);
}

void OffPolicy::list_state(StateList& state) {
  critics_.list_state(state);
  state.add("replay", replay_.buffer);
  state.add("sampler", replay_.sampler);
  state.add("update_noise", replay_.noise_stream);
  state.add("acting", stepper_);
  state.add("exploration", exploration_);
  state.add("steps_since_round", steps_since_round_);
  state.require_range(0, settings_.train_freq - 1);
  state.add("pending_updates", pending_updates_);
  state.require_range(0, settings_.gradient_steps);
  state.add("updates", updates_);
  state.require_range(0, kLargestCount);
}

}  // namespace alula
