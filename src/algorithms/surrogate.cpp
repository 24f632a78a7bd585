#include "algorithms/surrogate.h"

#include <algorithm>
#include <cmath>

#include "core/moments.h"
#include "kernels/elementwise.h"
#include "nn/action_bounds.h"
#include "nn/squashed_gaussian.h"

namespace alula {

Surrogate::Surrogate(const Settings& settings, const Rollout& rollout, int agents, int max_samples)
    : settings_(settings),
      rollout_(rollout),
      agents_(agents),
      advantage_(max_samples),
      ratio_(max_samples),
      d_log_pi_(max_samples),
      moves_(static_cast<std::size_t>(max_samples) * agents),
      z_(rollout.action.cols(), max_samples * agents) {}

Surrogate::Result Surrogate::evaluate(Samples samples, ConstMatrix mean,
                                      std::span<const float> log_std, Matrix d_mean,
                                      std::span<float> d_log_std) {
  const auto count = static_cast<int>(samples.size());
  const float share = 1 / static_cast<float>(count);
  gather_advantages(samples);
  list_moves(samples);
  const double agents_per_sample = static_cast<double>(move_count_) / count;

  Result result{};
  const std::span<float> ratio = ratio_.first(count);
  std::fill(ratio.begin(), ratio.end(), 0.0F);
  for (int c = 0; c < mean.cols; ++c) {
    // KL = log(σ₀ / σ) + (σ² + (μ − μ₀)²) / (2 σ₀²) − 1/2
    const double widening = static_cast<double>(log_std[c]) - rollout_.log_std[c];
    result.kl += agents_per_sample * (std::expm1(2 * widening) / 2 - widening) +
                 share * add_log_ratios(mean, c, log_std[c]) / 2;
    result.entropy += agents_per_sample * (log_std[c] + 0.5 + kHalfLogTwoPi);
  }
  kernels::exponential(ratio, ratio);

  // L = −mean min(ρ A, clip(ρ) A) − c H.  dL / d log π = −ρ A / n, or 0 where the clip is in force.
  const auto range = static_cast<float>(settings_.clip_range);
  float objective = 0;
  int clipped = 0;
  for (int i = 0; i < count; ++i) {
    const float bounded = std::min(std::max(ratio[i], 1 - range), 1 + range);
    const float plain = ratio[i] * advantage_[i];
    const float pessimistic = std::min(plain, bounded * advantage_[i]);
    objective += pessimistic;
    clipped += static_cast<int>(bounded != ratio[i]);
    d_log_pi_[i] = plain == pessimistic ? -share * plain : 0;
  }
  result.loss = -share * objective - settings_.ent_coef * result.entropy;
  result.clip_fraction = static_cast<double>(clipped) / count;

  const auto entropy_slope = static_cast<float>(settings_.ent_coef * agents_per_sample);
  for (int c = 0; c < mean.cols; ++c)
    d_log_std[c] = backward(c, log_std[c], d_mean) - entropy_slope;
  if (settings_.bound_coef > 0) result.loss += add_bound_loss(mean, share, d_mean);
  return result;
}

// L = c · mean Σ max(|μ| − 1, 0)² / 2. Far past a bound every sample is clipped to the same action,
// and nothing else would bring the mean back.
double Surrogate::add_bound_loss(ConstMatrix mean, float share, Matrix d_mean) const {
  const float weight = share * static_cast<float>(settings_.bound_coef);
  float square_excess = 0;
  for (int k = 0; k < move_count_; ++k) {
    const int row = moves_[k].row;
    for (int c = 0; c < mean.cols; ++c) {
      const float excess = mean(row, c) - clip_to_unit(mean(row, c));
      d_mean(row, c) += weight * excess;
      square_excess += excess * excess;
    }
  }
  return weight * square_excess / 2;
}

void Surrogate::gather_advantages(Samples samples) {
  const std::span<float> advantage = advantage_.first(samples.size());
  Moments moments;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    advantage[i] = rollout_.advantage[samples[i].index];
    moments.add(advantage[i]);
  }
  const double count = moments.count();
  if (!settings_.normalize_advantage || count < 2) return;
  const auto mean = static_cast<float>(moments.mean());
  const auto scale =
      static_cast<float>(1 / (std::sqrt(moments.variance() * count / (count - 1)) + 1e-8));
  for (float& value : advantage) value = (value - mean) * scale;
}

void Surrogate::list_moves(Samples samples) {
  int count = 0;
  for (int i = 0; i < static_cast<int>(samples.size()); ++i) {
    for (int agent = 0; agent < agents_; ++agent) {
      const int stored = samples[i].index * agents_ + agent;
      moves_[count] = {i, samples[i].row * agents_ + agent, stored};
      count += static_cast<int>(rollout_.active[stored] != 0);
    }
  }
  move_count_ = count;
}

// With z = (a − μ) / σ, action element c adds (z₀² − z²) / 2 − log(σ / σ₀) to log ρ.
float Surrogate::add_log_ratios(ConstMatrix mean, int c, float log_std) {
  const float precision = std::exp(-log_std);
  const float old_precision = std::exp(-rollout_.log_std[c]);
  const float widening = log_std - rollout_.log_std[c];
  const ConstMatrix actions = rollout_.action.view();
  const ConstMatrix old_means = rollout_.mean.view();
  float* z = z_.row(c);
  float square_shift = 0;
  for (int k = 0; k < move_count_; ++k) {
    const auto [sample, row, stored] = moves_[k];
    const float action = actions(stored, c);
    const float old_z = (action - old_means(stored, c)) * old_precision;
    const float shift = (mean(row, c) - old_means(stored, c)) * old_precision;
    z[k] = (action - mean(row, c)) * precision;
    ratio_[sample] += 0.5F * (old_z * old_z - z[k] * z[k]) - widening;
    square_shift += shift * shift;
  }
  return square_shift;
}

// d log π / dμ = z / σ,  d log π / d log σ = z² − 1
float Surrogate::backward(int c, float log_std, Matrix d_mean) const {
  const float precision = std::exp(-log_std);
  const float* z = z_.row(c);
  float d_log_std = 0;
  for (int k = 0; k < move_count_; ++k) {
    const float d_log_pi = d_log_pi_[moves_[k].sample];
    d_mean(moves_[k].row, c) = d_log_pi * z[k] * precision;
    d_log_std += d_log_pi * (z[k] * z[k] - 1);
  }
  return d_log_std;
}

}  // namespace alula
