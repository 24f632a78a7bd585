#include "model/categorical.h"

#include <algorithm>
#include <cmath>

#include "model/distribution.h"

namespace alula {
namespace {

ALULA_ON_DEVICE float log_sum_exp(const float* logits, int count) {
  const float largest = *std::max_element(logits, logits + count);
  float sum = 0;
  for (int c = 0; c < count; ++c) sum += std::exp(logits[c] - largest);
  return largest + std::log(sum);
}

}  // namespace

void Categorical::most_likely(Device& device, ConstMatrix logits, Matrix action) const {
  device.for_each(action.rows, [=, self = *this](int r) {
    self.for_each_element([&](int first, int count) {
      const float* from = logits.row(r) + first;
      const auto best = std::max_element(from, from + count) - from;
      // A logit that has overflowed must show in the action, as a mean would.
      for (int c = 0; c < count; ++c) action(r, first + c) = (c == best ? 1.0F : 0) + 0 * from[c];
    });
  });
}

void Categorical::probabilities(Device& device, ConstMatrix logits, Matrix probability) const {
  device.for_each(logits.rows, [=, self = *this](int r) {
    self.for_each_element([&](int first, int count) {
      const float total = log_sum_exp(logits.row(r) + first, count);
      for (int c = first; c < first + count; ++c)
        probability(r, c) = std::exp(logits(r, c) - total);
    });
  });
}

// The largest of logit − log(−log Φ(noise)) follows the softmax, and noise that is correlated in
// time makes choices last.
void Categorical::draw(Device& device, ConstMatrix logits, ConstMatrix noise, Matrix scratch,
                       Matrix action) const {
  device.normal_probability(noise.flat(), scratch.flat());
  device.for_each(action.rows, action.cols, [=](int r, int c) {
    const float uniform = std::min(std::max(scratch(r, c), 1e-30F), 0.9999999F);
    scratch(r, c) = logits(r, c) - std::log(-std::log(uniform));
  });
  most_likely(device, scratch, action);
}

// Each element adds log p(a) − log p₀(a) to the log ratio, and Σ p (log p − log p₀) to the KL.
void Categorical::compare(Device& device, ConstMatrix logits, const Comparison& comparison) const {
  device.for_each(
      logits.rows / comparison.agents, [=, self = *this, with = comparison](int sample) {
        float log_ratio = 0;
        float kl = 0;
        float entropy = 0;
        for (int row = sample * with.agents; row < (sample + 1) * with.agents; ++row) {
          const int recorded = with.recorded_row[row];
          if (recorded < 0) continue;
          self.for_each_element([&](int first, int count) {
            const float total = log_sum_exp(logits.row(row) + first, count);
            const float old_total = log_sum_exp(with.recorded_output.row(recorded) + first, count);
            for (int c = first; c < first + count; ++c) {
              const float log_p = with.z(row, c) = logits(row, c) - total;
              const float change = log_p - (with.recorded_output(recorded, c) - old_total);
              const float p = std::exp(log_p);
              log_ratio += with.recorded_action(recorded, c) * change;
              kl += p * change;
              entropy -= p * log_p;
            }
          });
        }
        with.log_ratio[sample] = log_ratio;
        with.kl[sample] = kl;
        with.entropy[sample] = entropy;
      });
}

// d log p(a) / d logit = one-hot − p,  dH / d logit = −p (log p + H)
void Categorical::compare_backward(Device& device, const Comparison& comparison,
                                   const float* d_log_ratio, const float* d_entropy,
                                   Matrix d_logits) const {
  device.for_each(d_logits.rows, [=, self = *this, with = comparison](int row) {
    const int recorded = with.recorded_row[row];
    if (recorded < 0) return;
    const float slope = d_log_ratio[row / with.agents];
    self.for_each_element([&](int first, int count) {
      float entropy = 0;
      for (int c = first; c < first + count; ++c) {
        const float p = d_logits(row, c) = std::exp(with.z(row, c));
        entropy -= p * with.z(row, c);
      }
      for (int c = first; c < first + count; ++c) {
        const float p = d_logits(row, c);
        d_logits(row, c) = slope * (with.recorded_action(recorded, c) - p) -
                           *d_entropy * p * (with.z(row, c) + entropy);
      }
    });
  });
}

}  // namespace alula
