#include "algorithms/surrogate.h"

#include <algorithm>
#include <cmath>

namespace alula {
namespace {

using Sample = Minibatches::Sample;

enum SurrogateSum { kObjectiveSum, kClippedSum, kKlSum, kEntropySum, kBoundLoss };

}  // namespace

ALULA_ON_DEVICE Surrogate::Scales::Scales(const Survey& survey, bool normalizes, double ent_coef,
                                          bool is_discrete, int shards)
    : samples(survey[0]), valued(static_cast<float>(survey[4])) {
  const auto [count, actions, sum, square_sum, values] = survey;
  const double divisor = std::max(count, 1.0);
  share = 1 / static_cast<float>(divisor);
  // Each row adds a choice's entropy, and each shard its part of a Gaussian's.
  d_entropy = -static_cast<float>(ent_coef * ((is_discrete ? 1 : actions / shards) / divisor));
  if (!normalizes || count < 2) return;
  const double variance = std::max(0.0, square_sum - sum * sum / count) / (count - 1);
  advantage_mean = static_cast<float>(sum / count);
  advantage_scale = static_cast<float>(1 / (std::sqrt(variance) + 1e-8));
}

ALULA_ON_DEVICE Surrogate::Result::Result(const Adam::Sums& sums, const Scales& scales,
                                          double ent_coef) {
  const double count = std::max(scales.samples, 1.0);
  loss = -(sums[kObjectiveSum] + ent_coef * sums[kEntropySum]) / count + sums[kBoundLoss];
  entropy = sums[kEntropySum] / count;
  kl = sums[kKlSum] / count;
  clip_fraction = sums[kClippedSum] / count;
}

Surrogate::Surrogate(const Learner& learner, const Rollout& rollout, const Minibatches& minibatches,
                     Arena& memory)
    : learner_(learner),
      rollout_(rollout),
      minibatches_(minibatches),
      comparison_(minibatches.max_rows(), rollout.agents, rollout.action.cols,
                  memory.charge(Arena::kBatches)),
      recorded_row_(memory.array<int>(comparison_.z.rows)),
      advantage_(memory.array<float>(minibatches.max_rows())),
      d_log_ratio_(memory.array<float>(minibatches.max_rows())) {
  comparison_.recorded_row = recorded_row_.data();
  comparison_.recorded_action = rollout.action;
  comparison_.recorded_output = rollout.mean;
  comparison_.recorded_log_std = rollout.log_std.data();
}

void Surrogate::evaluate(const Scales* scales, ConstMatrix mean, const float* log_std,
                         Matrix d_mean, float* d_log_std, Adam::Sums* sums) {
  learner_.distribution.compare(learner_.device, mean, log_std, comparison_);
  clip_ratios(scales, sums);
  learner_.distribution.compare_backward(learner_.device, comparison_, d_log_ratio_.data(),
                                         &scales->d_entropy, d_mean, d_log_std);
  if (learner_.settings.bound_coef > 0 &&
      learner_.distribution.squash == Distribution::Squash::kClip) {
    add_bound_loss(scales, mean, d_mean, sums);
  }
}

/// Also finds each sample's advantage and agents.
void Surrogate::survey(Sample::Kind unvalued, Survey* survey) {
  learner_.device.sum(
      minibatches_.rows(), survey,
      [samples = minibatches_.samples(), agents = rollout_.agents, active = rollout_.active,
       advantages = rollout_.advantage, gathered = advantage_, recorded_row = recorded_row_,
       unvalued](int row, auto& sums) {
        auto& [count, actions, sum, square_sum, values] = sums;
        const auto [kind, index] = samples[row];
        values += kind != Sample::kNone && kind != unvalued ? 1 : 0;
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
      });
}

// L = −mean min(ρ A, clip(ρ) A) − c H.  dL / d log ρ = −ρ A / n, or 0 where the clip is in force.
void Surrogate::clip_ratios(const Scales* scales, Adam::Sums* to) {
  const std::span<float> ratio = comparison_.log_ratio.first(minibatches_.rows());
  const auto range = static_cast<float>(learner_.settings.clip_range);
  learner_.device.exponential(ratio, ratio);
  learner_.device.sum(
      minibatches_.rows(), to,
      [=, samples = minibatches_.samples(), advantages = advantage_, d_log_ratio = d_log_ratio_,
       kls = comparison_.kl, entropies = comparison_.entropy](int row, auto& sums) {
        if (samples[row].kind != Sample::kRl) return;
        const float advantage =
            (advantages[row] - scales->advantage_mean) * scales->advantage_scale;
        const float bounded = std::min(std::max(ratio[row], 1 - range), 1 + range);
        const float plain = ratio[row] * advantage;
        const float pessimistic = std::min(plain, bounded * advantage);
        sums[kObjectiveSum] += pessimistic;
        sums[kClippedSum] += static_cast<float>(bounded != ratio[row]);
        sums[kKlSum] += kls[row];
        sums[kEntropySum] += entropies[row];
        d_log_ratio[row] = plain == pessimistic ? -scales->share * plain : 0;
      });
}

// L = c · mean Σ max(|μ| − 1, 0)² / 2. Far past a bound every sample is clipped to the same action,
// and nothing else would bring the mean back.
void Surrogate::add_bound_loss(const Scales* scales, ConstMatrix mean, Matrix d_mean,
                               Adam::Sums* to) {
  const auto coefficient = static_cast<float>(learner_.settings.bound_coef);
  learner_.device.sum<float>(
      mean.rows,
      [=, recorded_row = recorded_row_](int row, float& square_excess) {
        if (recorded_row[row] < 0) return;
        const float weight = scales->share * coefficient;
        for (int c = 0; c < mean.cols; ++c) {
          const float excess = mean(row, c) - clip_to_unit(mean(row, c));
          d_mean(row, c) += weight * excess;
          square_excess += excess * excess;
        }
      },
      [=](float square_excess) {
        (*to)[kBoundLoss] = scales->share * coefficient * square_excess / 2;
      });
}

}  // namespace alula
