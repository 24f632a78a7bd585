#include "algorithms/learner.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "algorithms/atoms.h"
#include "core/matrix_state.h"
#include "model/architecture.h"

namespace alula {
namespace {

InputEncoder make_encoder(const Settings& settings, int observation, std::span<const int> gru,
                          int action, int groups, Resources& resources) {
  const int previous_action = !gru.empty() && settings.previous_action ? action : 0;
  return {observation, settings.normalize_observations, previous_action, resources, groups};
}

AdamOptions adam_options(const Settings& settings, const char* subject, double beta1, double beta2,
                         double epsilon) {
  return {subject,
          beta1,
          beta2,
          epsilon,
          {settings.input_weight_decay, settings.hidden_weight_decay, settings.output_weight_decay},
          settings.max_grad_norm,
          settings.max_grad_value};
}

}  // namespace

Learner::Learner(const Settings& run_settings, const Problem& sizes, Distribution actions,
                 Critic critic, Resources& resources)
    : device(resources.device),
      settings(run_settings),
      problem(sizes),
      shards(device, settings.shards),
      choice_ends(resources.memory.array<int>(problem.discrete_elements)),
      distribution{actions.squash, actions.spread, {choice_ends.data(), problem.discrete_elements}},
      has_critic(critic != Critic::kNone),
      actor_input(make_encoder(settings, problem.actor_observation, settings.actor_gru,
                               problem.action, problem.groups, resources)),
      critic_input(make_encoder(settings, problem.critic_observation, settings.critic_gru,
                                problem.agents * problem.action, problem.groups, resources)),
      critic_model(alula::critic_model(settings, critic_input.size(),
                                       critic == Critic::kOfAction ? problem.action : 0,
                                       resources.objects)),
      actor(actor_model(settings, actor_input.size(), distribution.outputs(problem.action),
                        distribution.parameters(problem.action,
                                                static_cast<float>(std::log(settings.initial_std))),
                        resources.objects),
            resources),
      actor_optimizer(actor.model(),
                      adam_options(settings, "the actor", settings.actor_adam_beta1,
                                   settings.actor_adam_beta2, settings.actor_adam_epsilon),
                      resources, &shards),
      stats(resources.memory.charge(Arena::kEnvironments).one<Stats>()),
      fault(resources.memory.one<Fault>()),
      reward_factor(resources.memory.one<float>()),
      returns_(problem.groups, resources.memory),
      groups_(make_per_shard<Group>(problem.groups, resources.objects, problem, resources.memory)),
      value_input_(resources.memory.matrix(1, critic_input.size())),
      no_previous_action_(resources.memory.matrix(1, problem.agents * problem.action)) {}

AdamOptions Learner::critic_adam_options() const {
  return adam_options(settings, "the critic", settings.critic_adam_beta1,
                      settings.critic_adam_beta2, settings.critic_adam_epsilon);
}

void Learner::initialize(std::span<const float> rest_action, std::span<const int> ends) {
  if (!ends.empty()) device.upload(ends.data(), ends.size_bytes(), choice_ends.data());
  for (InputEncoder* input : {&actor_input, &critic_input}) {
    if (input->normalizer) input->normalizer->initialize(settings.observation_epsilon);
  }
  actor.initialize(stream("actor weights"));
  actor_optimizer.initialize();
  device.write(reward_factor, static_cast<float>(settings.reward_scale));

  // A new actor's mean is close to the rest action, whatever it sees.
  constexpr float kOutputShrink = 0.1F;
  const Matrix weight = actor.block(actor.model().layers().back().blocks[0]);
  const Matrix bias = actor.block(actor.model().layers().back().blocks[1]);
  device.for_each(weight.rows, weight.cols, [=](int r, int c) { weight(r, c) *= kOutputShrink; });
  device.fill(bias, 0);
  for (std::size_t i = 0; i < rest_action.size(); ++i) {
    device.write(bias.data + i, distribution.mean_for(rest_action[i]));
  }
  initialize_parts();
}

void Learner::observe(int group, const Transition& transition) {
  const Group& own = groups_[group];
  const Observations& before = transition.before;
  const std::span<const Outcome> outcome = transition.outcome;
  if (actor_input.normalizer && critic_input.normalizer) {
    std::uint8_t* stepped = own.counted_rows.data();
    std::uint8_t* acted = stepped + problem.envs;
    device.for_each(problem.envs, problem.agents,
                    [=, active = before.active, agents = problem.agents](int env, int agent) {
                      const int row = env * agents + agent;
                      const bool is_step = outcome[env] != Outcome::kSkipped;
                      if (agent == 0) stepped[env] = is_step;
                      acted[row] = is_step && active[row] != 0;
                    });
    if (has_critic) critic_input.normalizer->observe(before.critic.observation, stepped, group);
    actor_input.normalizer->observe(before.actor.observation, acted, group);
  }
  if (!settings.scales_rewards()) return;
  device.accumulate(
      problem.envs, returns_[group],
      [outcome, reward = transition.reward, starts = before.critic.starts,
       sums = own.discounted_return, counts = own.discounted_steps, gamma = settings.gamma,
       never_ends = settings.ignore_termination](int env, Returns& returns) {
        if (outcome[env] == Outcome::kSkipped) return;
        sums[env] = reward[env] + (starts[env] != 0 ? 0 : gamma * sums[env]);
        counts[env] = 1 + (starts[env] != 0 ? 0 : gamma * counts[env]);
        returns.moments.add(sums[env]);
        // Values count on the rewards going on past such an end, however short the episode was.
        const bool goes_on = outcome[env] == Outcome::kTruncated ||
                             (outcome[env] == Outcome::kTerminated && never_ends);
        const double share_seen = goes_on && gamma < 1 ? counts[env] * (1 - gamma) : 1;
        returns.largest = std::max(returns.largest, std::abs(sums[env]) / share_seen);
      });
}

void Learner::refresh_normalizers() {
  if (actor_input.normalizer) actor_input.normalizer->refresh(&shards);
  if (critic_input.normalizer && has_critic) critic_input.normalizer->refresh(&shards);
}

void Learner::refresh_reward_factor() {
  if (!settings.scales_rewards()) return;
  returns_.share(shards);
  device.once([factor = reward_factor, returns = returns_, has_atoms = settings.critic_atoms > 0,
               scale = settings.reward_scale] {
    constexpr double kLeastVariance = 1e-12;  // until returns differ there is no scale to divide by
    const auto [moments, largest] = returns.total();
    const double least_deviation = has_atoms ? largest / Atoms::kReach : 0;
    const double variance = std::max(moments.variance(), least_deviation * least_deviation);
    if (variance > kLeastVariance) *factor = static_cast<float>(scale / std::sqrt(variance));
  });
}

double Learner::schedule(std::int64_t steps_ago) const {
  const double progress = std::clamp(
      static_cast<double>(steps - steps_ago) / static_cast<double>(settings.steps), 0.0, 1.0);
  if (settings.lr_schedule != "linear" && settings.lr_schedule != "cosine") return 1;
  const double left = settings.lr_schedule == "linear"
                          ? 1 - progress
                          : (1 + std::cos(std::numbers::pi * progress)) / 2;
  return settings.lr_floor + (1 - settings.lr_floor) * left;
}

void Learner::log_step(const Adam& optimizer, Stat loss) {
  device.once([loss, update = optimizer.update(), logged = stats, first_fault = fault] {
    if (!*first_fault) *first_fault = update->fault;
    if (!update->was_made) return;
    Stat stat = loss;
    for (const double figure : {update->loss, update->gradient_norm, update->learning_rate}) {
      logged->add(stat, figure);
      ++stat.index;
    }
  });
}

Fault Learner::take_fault() {
  Fault found = device.read(fault);
  if (found) device.write(fault, {});
  if (found.advice == nullptr) {
    found.advice = "try a lower learning_rate or reward_scale, or normalize_observations";
  }
  return found;
}

std::array<double, kStatNames.size()> Learner::take_stats() {
  Stats taken = device.read(stats);
  std::array<double, kStatNames.size()> means{};
  for (std::size_t i = 0; i < means.size(); ++i) means[i] = taken.lines[i].meter.take();
  device.write(stats, taken);
  return means;
}

float Learner::value(ConstMatrix observation, ConstMatrix action) {
  const ConstMatrix input = critic_input.encode(observation, no_previous_action_, value_input_);
  return device.read(estimate(input, action)) / device.read(reward_factor);
}

void Learner::list_lasting_state(StateList& state) {
  if (!kListsState) return;
  add_counter(state, "steps", steps);
  add_counter(state, "updates", updates);
  state.add("actor", actor);
  state.add("actor_adam", actor_optimizer);
  state.add("actor_input", actor_input);
  state.add("critic_input", critic_input);
  list_per_shard(state, groups_.size(), [&](int group) {
    state.add("return_moments", returns_[group]->moments);
    if (settings.critic_atoms > 0) state.add("largest_return", returns_[group]->largest);
    if (group == 0 || !actor_input.normalizer || !critic_input.normalizer) return;
    Normalizer::OfGroup of_actor{*actor_input.normalizer, group};
    Normalizer::OfGroup of_critic{*critic_input.normalizer, group};
    state.add("actor_input.normalizer", of_actor);
    state.add("critic_input.normalizer", of_critic);
  });
  state.add("reward_factor", *reward_factor);
  state.add("stats", *stats);
}

void Learner::list_passing_state(StateList& state) {
  if (!kListsState) return;
  state.add("wants_new_episodes", wants_new_episodes);
  list_per_shard(state, groups_.size(), [&](int group) {
    state.add("discounted_return", groups_[group].discounted_return);
    if (settings.critic_atoms > 0) state.add("discounted_steps", groups_[group].discounted_steps);
  });
}

}  // namespace alula
