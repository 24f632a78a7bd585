#include "algorithms/agent.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/optimize.h"

namespace alula {
namespace {

int previous_action_size(const Settings& settings, const std::vector<int>& gru, int action) {
  return !gru.empty() && settings.previous_action ? action : 0;
}

Activation activation_named(const std::string& name) {
  return find_activation(name).value_or(Activation::kNone);
}

Multiplier multiplier_of(const Settings& settings) {
  if (settings.blas) return Multiplier::kBlas;
  return settings.precision == "bf16" ? Multiplier::kBf16 : Multiplier::kFp32;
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

/// Observes each run of rows that count in one call.
template <class Counts>
void observe_rows(Normalizer& normalizer, ConstMatrix rows, const Counts& counts) {
  int first = 0;
  for (int row = 0; row <= rows.rows; ++row) {
    if (row < rows.rows && counts(row)) continue;
    normalizer.observe(rows.row_range(first, row - first));
    first = row + 1;
  }
}

}  // namespace

NetworkShape actor_shape(const Settings& settings, const Problem& problem) {
  return {
      .inputs = problem.actor_observation +
                previous_action_size(settings, settings.actor_gru, problem.action),
      .encoder = settings.actor_encoder,
      .gru = settings.actor_gru,
      .hidden = settings.actor_hidden,
      .outputs = (settings.algorithm == "sac" ? 2 : 1) * problem.action,
      .activation = activation_named(settings.actor_activation),
      .log_std_size = settings.algorithm == "ppo" ? problem.action : 0,
      .multiplier = multiplier_of(settings),
  };
}

NetworkShape critic_shape(const Settings& settings, const Problem& problem) {
  return {
      .inputs = problem.critic_observation + previous_action_size(settings, settings.critic_gru,
                                                                  problem.agents * problem.action),
      .encoder = settings.critic_encoder,
      .gru = settings.critic_gru,
      .side_inputs = settings.algorithm == "ppo" ? 0 : problem.action,
      .hidden = settings.critic_hidden,
      .outputs = 1,
      .activation = activation_named(settings.critic_activation),
      .layer_norm = settings.critic_layer_norm,
      .multiplier = multiplier_of(settings),
  };
}

AdamOptions critic_adam_options(const Settings& settings) {
  return adam_options(settings, "the critic", settings.critic_adam_beta1,
                      settings.critic_adam_beta2, settings.critic_adam_epsilon);
}

Agent::Agent(const Settings& run_settings, const Problem& sizes, std::span<const float> rest_action)
    : settings(run_settings),
      problem(sizes),
      actor_input(problem.actor_observation, settings.normalize_observations,
                  actor_shape(settings, problem).inputs - problem.actor_observation),
      critic_input(problem.critic_observation, settings.normalize_observations,
                   critic_shape(settings, problem).inputs - problem.critic_observation),
      actor(actor_shape(settings, problem), stream("actor weights")),
      actor_optimizer(actor.layout(),
                      adam_options(settings, "the actor", settings.actor_adam_beta1,
                                   settings.actor_adam_beta2, settings.actor_adam_epsilon)),
      discounted_return_(problem.envs),
      reward_factor_(static_cast<float>(settings.reward_scale)) {
  initialize_output(rest_action);
}

/// A new actor's mean is close to the rest action, whatever it sees.
void Agent::initialize_output(std::span<const float> rest_action) {
  constexpr float kOutputShrink = 0.1F;
  constexpr float kLargestSquashed = 0.99F;
  kernels::scale(kOutputShrink, actor.block("output.weight").flat());
  const Matrix bias = actor.block("output.bias");
  fill(bias, 0);
  const bool is_squashed = settings.algorithm != "ppo";
  for (std::size_t i = 0; i < rest_action.size(); ++i) {
    bias.data[i] = is_squashed
                       ? std::atanh(std::clamp(rest_action[i], -kLargestSquashed, kLargestSquashed))
                       : rest_action[i];
  }
  if (!is_squashed)
    fill(actor.block("log_std"), static_cast<float>(std::log(settings.initial_std)));
}

void Agent::observe(const Transition& transition) {
  observe_inputs(transition);
  for (int env = 0; env < problem.envs; ++env) {
    if (transition.outcome[env] == Outcome::kSkipped) continue;
    ++steps;
    if (!settings.normalize_rewards) continue;
    double& sum = discounted_return_[env];
    const bool is_start = transition.before.critic.starts[env] != 0;
    sum = transition.reward[env] + (is_start ? 0 : settings.gamma * sum);
    return_moments_.add(sum);
  }
}

void Agent::observe_inputs(const Transition& transition) {
  if (!actor_input.normalizer || !critic_input.normalizer) return;
  const Situation& before = transition.before;
  const auto stepped = [&](int env) { return transition.outcome[env] != Outcome::kSkipped; };
  observe_rows(*critic_input.normalizer, before.critic.observation, stepped);
  observe_rows(*actor_input.normalizer, before.actor.observation, [&](int row) {
    return before.active[row] != 0 && stepped(problem.agents == 1 ? row : row / problem.agents);
  });
}

void Agent::refresh_normalizers() {
  if (actor_input.normalizer) actor_input.normalizer->refresh();
  if (critic_input.normalizer) critic_input.normalizer->refresh();
}

void Agent::refresh_reward_factor() {
  // Until returns differ there is no scale to divide by.
  constexpr double kLeastVariance = 1e-12;
  const double variance = return_moments_.variance();
  if (variance > kLeastVariance) {
    reward_factor_ = static_cast<float>(settings.reward_scale / std::sqrt(variance));
  }
}

double Agent::scheduled(double initial_rate, std::int64_t steps_ago) const {
  const double progress = std::clamp(
      static_cast<double>(steps - steps_ago) / static_cast<double>(settings.steps), 0.0, 1.0);
  const std::string_view schedule = settings.lr_schedule;
  if (schedule == "linear") return initial_rate * (1 - progress);
  if (schedule == "cosine") return initial_rate * (1 + std::cos(std::numbers::pi * progress)) / 2;
  return initial_rate;
}

void Agent::step_actor(double learning_rate, double loss) {
  stats.add(Stat::kActorGradNorm, actor_optimizer.step(actor.parameters(), learning_rate, loss));
  stats.add(Stat::kActorLoss, loss);
  stats.add(Stat::kActorLearningRate, learning_rate);
}

void Agent::list_state(StateList& state) {
  state.add("steps", steps);
  state.require_range(0, kLargestCount);
  state.add("wants_new_episodes", wants_new_episodes);
  state.add("actor", actor);
  state.add("actor_adam", actor_optimizer);
  state.add("actor_input", actor_input);
  state.add("critic_input", critic_input);
  state.add("discounted_return", discounted_return_);
  state.add("return_moments", return_moments_);
  state.add("reward_factor", reward_factor_);
  state.add("stats", stats);
}

}  // namespace alula
