#include "algorithms/imitation.h"

#include <cmath>
#include <string>

#include "alula/errors.h"
#include "kernels/optimize.h"

namespace alula {

int count_imitation_envs(const Settings& settings, int envs) {
  const double fraction = settings.imitation_fraction;
  const auto count = static_cast<int>(std::lround(fraction * envs));
  if ((count == 0 && fraction > 0) || (count == envs && fraction < 1)) {
    throw ConfigError("imitation_fraction leaves none of the " + std::to_string(envs) +
                      " environments for " + (count == 0 ? "imitation" : "PPO") +
                      "; raise n_envs or change the fraction");
  }
  return count;
}

Imitation::Imitation(Agent& agent, int envs)
    : agent_(agent),
      envs_(envs),
      labels_(envs == 0 ? 0 : agent.settings.n_steps * agent.problem.actor_rows(),
              agent.problem.action) {}

void Imitation::begin_rollout(std::int64_t updates_so_far) {
  teacher_drives_ = envs_ > 0 && updates_so_far < agent_.settings.teacher_forcing_updates;
}

void Imitation::label(int step, ConstMatrix teacher_action, Matrix action) {
  if (envs_ == 0) return;
  const int first = action.rows - teacher_action.rows;
  copy(teacher_action, labels_.view().row_range(step * action.rows + first, teacher_action.rows));
  if (teacher_drives_) copy(teacher_action, action.row_range(first, teacher_action.rows));
}

// L = weight · mean (μ − teacher)² / 2, over the elements of the imitation rows
double Imitation::add_gradient(const Rollout& rollout, std::span<const Minibatches::Sample> samples,
                               ConstMatrix mean, Matrix d_mean) {
  const int agents = agent_.problem.agents;
  const auto for_each_error = [&](const auto& use) {
    for (const Minibatches::Sample& sample : samples) {
      for (int agent = 0; agent < agents; ++agent) {
        const int stored = sample.index * agents + agent;
        if (rollout.active[stored] == 0) continue;
        const float* label = labels_.row(stored);
        const int r = sample.row * agents + agent;
        for (int c = 0; c < mean.cols; ++c) use(mean(r, c) - label[c], d_mean(r, c));
      }
    }
  };

  double elements = 0;
  double square_error = 0;
  for_each_error([&](float error, float& /*gradient*/) {
    elements += 1;
    square_error += error * error;
  });
  if (elements == 0) return 0;

  const double rl_norm = std::sqrt(kernels::sum_of_squares(d_mean.flat()));
  const double weight = choose_weight(std::sqrt(square_error) / elements, rl_norm);
  const auto factor = static_cast<float>(weight / elements);
  for_each_error([&](float error, float& gradient) { gradient = factor * error; });
  agent_.stats.add(Stat::kImitationError, square_error / elements);
  return weight * square_error / elements / 2;
}

/// The norms are of the gradients at the actor's mean, the imitation one before its weight.
double Imitation::choose_weight(double imitation_norm, double rl_norm) {
  constexpr double kVanishingNorm = 1e-9;
  const Settings& settings = agent_.settings;
  Stats& stats = agent_.stats;
  double weight = settings.imitation_weight;
  if (settings.imitation_ratio > 0) {
    const bool falls_back = imitation_norm < kVanishingNorm || rl_norm < kVanishingNorm;
    if (!falls_back) weight = settings.imitation_ratio * rl_norm / imitation_norm;
    const bool is_capped = !falls_back && weight > settings.imitation_max_weight;
    if (is_capped) weight = settings.imitation_max_weight;
    stats.add(Stat::kImitationFellBack, falls_back ? 1 : 0);
    stats.add(Stat::kImitationCapped, is_capped ? 1 : 0);
  }
  stats.add(Stat::kImitationNorm, imitation_norm);
  stats.add(Stat::kImitationRlNorm, rl_norm);
  stats.add(Stat::kImitationWeight, weight);
  if (rl_norm >= kVanishingNorm)
    stats.add(Stat::kImitationRatio, weight * imitation_norm / rl_norm);
  return weight;
}

void Imitation::list_state(StateList& state) {
  if (envs_ == 0) return;
  state.add("teacher_drives", teacher_drives_);
  labels_.add_to(state, "labels");
}

}  // namespace alula
