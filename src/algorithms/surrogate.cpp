#include "algorithms/surrogate.h"

#include <algorithm>
#include <cmath>

namespace alula {

using Sample = Minibatches::Sample;

Surrogate::Surrogate(const Learner& learner, const Rollout& rollout, const Minibatches& minibatches,
                     Arena& memory)
    : learner_(learner),
      rollout_(rollout),
      minibatches_(minibatches),
      comparison_(minibatches.max_rows(), rollout.agents, rollout.action.cols,
                  memory.charge(Arena::kBatches)),
      recorded_row_(memory.array<int>(comparison_.z.rows)),
      advantage_(memory.array<float>(minibatches.max_rows())),
      d_log_ratio_(memory.array<float>(minibatches.max_rows())),
      numbers_(memory.one<Numbers>()) {
  comparison_.recorded_row = recorded_row_.data();
  comparison_.recorded_action = rollout.action;
  comparison_.recorded_output = rollout.mean;
  comparison_.recorded_log_std = rollout.log_std.data();
}

const Surrogate::Result* Surrogate::evaluate(ConstMatrix mean, const float* log_std, Matrix d_mean,
                                             float* d_log_std) {
  survey_samples();
  learner_.distribution.compare(learner_.device, mean, log_std, comparison_);
  clip_ratios();
  learner_.distribution.compare_backward(learner_.device, comparison_, d_log_ratio_.data(),
                                         &numbers_->d_entropy, d_mean, d_log_std);
  if (learner_.settings.bound_coef > 0 &&
      learner_.distribution.squash == Distribution::Squash::kClip) {
    add_bound_loss(mean, d_mean);
  }
  return &numbers_->result;
}

/// Finds each sample's advantage and agents, and what its minibatch makes of them.
void Surrogate::survey_samples() {
  learner_.device.sum<std::array<double, 4>>(
      minibatches_.rows(),
      [samples = minibatches_.samples(), agents = rollout_.agents, active = rollout_.active,
       advantages = rollout_.advantage, gathered = advantage_,
       recorded_row = recorded_row_](int row, auto& sums) {
        auto& [count, actions, sum, square_sum] = sums;
        const auto [kind, index] = samples[row];
        for (int agent = 0; agent < agents; ++agent) {
          const bool has_acted = kind == Sample::kRl && active[index * agents + agent] != 0;
          recorded_row[row * agents + agent] = has_acted ? index * agents + agent : -1;
          actions += has_acted ? 1 : 0;
        }
        if (kind != Sample::kRl) return;
        const double advantage = gathered[row] = advantages[index];
        count += 1;
        sum += advantage;
        square_sum += advantage * advantage;
      },
      [numbers = numbers_, normalizes = learner_.settings.normalize_advantage,
       ent_coef = learner_.settings.ent_coef,
       is_discrete = learner_.distribution.is_discrete()](const auto& sums) {
        const auto [count, actions, sum, square_sum] = sums;
        const double divisor = std::max(count, 1.0);
        *numbers = {{count, 0, 0, 0, 0},
                    1 / static_cast<float>(divisor),
                    0,
                    1,
                    -static_cast<float>(ent_coef * ((is_discrete ? 1 : actions) / divisor))};
        if (!normalizes || count < 2) return;
        const double variance = std::max(0.0, square_sum - sum * sum / count) / (count - 1);
        numbers->advantage_mean = static_cast<float>(sum / count);
        numbers->advantage_scale = static_cast<float>(1 / (std::sqrt(variance) + 1e-8));
      });
}

// L = −mean min(ρ A, clip(ρ) A) − c H.  dL / d log ρ = −ρ A / n, or 0 where the clip is in force.
void Surrogate::clip_ratios() {
  const std::span<float> ratio = comparison_.log_ratio.first(minibatches_.rows());
  const auto range = static_cast<float>(learner_.settings.clip_range);
  learner_.device.exponential(ratio, ratio);
  learner_.device.sum<std::array<float, 4>>(
      minibatches_.rows(),
      [=, samples = minibatches_.samples(), numbers = numbers_, advantages = advantage_,
       d_log_ratio = d_log_ratio_, kls = comparison_.kl,
       entropies = comparison_.entropy](int row, auto& sums) {
        if (samples[row].kind != Sample::kRl) return;
        auto& [objective, clipped, kl, entropy] = sums;
        const float advantage =
            (advantages[row] - numbers->advantage_mean) * numbers->advantage_scale;
        const float bounded = std::min(std::max(ratio[row], 1 - range), 1 + range);
        const float plain = ratio[row] * advantage;
        const float pessimistic = std::min(plain, bounded * advantage);
        objective += pessimistic;
        clipped += static_cast<float>(bounded != ratio[row]);
        kl += kls[row];
        entropy += entropies[row];
        d_log_ratio[row] = plain == pessimistic ? -numbers->share * plain : 0;
      },
      [result = &numbers_->result, ent_coef = learner_.settings.ent_coef](const auto& sums) {
        const auto [objective, clipped, kl, entropy] = sums;
        const double count = std::max(result->samples, 1.0);
        *result = {result->samples, -(objective + ent_coef * entropy) / count, entropy / count,
                   kl / count, clipped / count};
      });
}

// L = c · mean Σ max(|μ| − 1, 0)² / 2. Far past a bound every sample is clipped to the same action,
// and nothing else would bring the mean back.
void Surrogate::add_bound_loss(ConstMatrix mean, Matrix d_mean) {
  const auto coefficient = static_cast<float>(learner_.settings.bound_coef);
  learner_.device.sum<float>(
      mean.rows,
      [=, numbers = numbers_, recorded_row = recorded_row_](int row, float& square_excess) {
        if (recorded_row[row] < 0) return;
        const float weight = numbers->share * coefficient;
        for (int c = 0; c < mean.cols; ++c) {
          const float excess = mean(row, c) - clip_to_unit(mean(row, c));
          d_mean(row, c) += weight * excess;
          square_excess += excess * excess;
        }
      },
      [=, numbers = numbers_](float square_excess) {
        numbers->result.loss += numbers->share * coefficient * square_excess / 2;
      });
}

}  // namespace alula
