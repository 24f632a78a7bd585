#include "model/distribution.h"

#include <cmath>

namespace alula {
namespace {

constexpr float kHalfLogTwoPi = 0.918938533F;

}  // namespace

Draw::Draw(int rows, int action_size, Arena& memory)
    : log_std(memory.matrix(rows, action_size)),
      deviation(memory.matrix(rows, action_size)),
      unsquashed(memory.matrix(rows, action_size)),
      action(memory.matrix(rows, action_size)),
      log_slope(memory.matrix(rows, action_size)),
      log_probability(memory.array<float>(rows)) {}

Comparison::Comparison(int max_samples, int agent_count, int action_size, Arena& memory)
    : agents(agent_count),
      log_ratio(memory.array<float>(max_samples)),
      kl(memory.array<float>(max_samples)),
      entropy(memory.array<float>(max_samples)),
      elements(memory.array<Element>(action_size)),
      z(memory.matrix(rows_of(max_samples, agents), action_size)) {}

Block Distribution::parameters(int action_size, float log_std) const {
  return spread == Spread::kParameter ? Block::vector("log_std", action_size, 0, log_std) : Block();
}

float Distribution::mean_for(float action) const {
  constexpr float kLargestSquashed = 0.99F;
  if (squash != Squash::kTanh) return action;
  return std::atanh(std::clamp(action, -kLargestSquashed, kLargestSquashed));
}

void Distribution::mode(Device& device, ConstMatrix output, Matrix action) const {
  if (is_discrete()) return choices.most_likely(device, output, action);
  const ConstMatrix mean = output.col_range(0, action.cols);
  if (squash == Squash::kTanh) return device.activate(Activation::kTanh, mean, action);
  // As one column where that can be, which the compiler vectorises.
  if (mean.is_contiguous() && action.is_contiguous()) {
    return device.for_each(
        static_cast<int>(action.size()),
        [from = mean.data, to = action.data](int i) { to[i] = clip_to_unit(from[i]); });
  }
  device.for_each(action.rows, action.cols,
                  [=](int r, int c) { action(r, c) = clip_to_unit(mean(r, c)); });
}

// log π = Σ −noise² / 2 − log std − log √(2π) − log(1 − a²)
void Distribution::draw(Device& device, ConstMatrix output, const float* log_std, ConstMatrix noise,
                        Draw& draw) const {
  assert(output.rows == draw.action.rows);
  draw.output = output;
  draw.noise = noise;
  if (is_discrete()) {
    choices.draw(device, output, noise, draw.deviation, draw.unsquashed);
    return device.copy(draw.unsquashed, draw.action);
  }
  if (spread == Spread::kNone) return mode(device, output, draw.action);
  const int rows = output.rows;
  const int size = noise.cols;
  if (spread == Spread::kParameter) {
    device.exponential({log_std, log_std + size}, draw.deviation.top(1).flat());
    device.for_each(rows, size, [=, u = draw.unsquashed, deviation = draw.deviation](int r, int c) {
      u(r, c) = output(r, c) + deviation(0, c) * noise(r, c);
    });
    return mode(device, draw.unsquashed, draw.action);
  }
  const Matrix logs = draw.log_std;
  device.for_each(rows, size, [=](int r, int c) {
    logs(r, c) = std::min(std::max(output(r, size + c), kMinLogStd), kMaxLogStd);
  });
  device.exponential(logs.flat(), draw.deviation.flat());
  device.for_each(rows, size, [=, u = draw.unsquashed, deviation = draw.deviation](int r, int c) {
    u(r, c) = output(r, c) + deviation(r, c) * noise(r, c);
  });
  assert(squash == Squash::kTanh);
  device.squash(draw.unsquashed.flat(), draw.action.flat(), draw.log_slope.flat());
  device.for_ranges(
      rows, [=, log_pi = draw.log_probability, log_slope = draw.log_slope](int begin, int end) {
        std::fill(&log_pi[begin], log_pi.data() + end, -kHalfLogTwoPi * static_cast<float>(size));
        for (int c = 0; c < size; ++c) {
          for (int r = begin; r < end; ++r) {
            log_pi[r] -= 0.5F * noise(r, c) * noise(r, c) + logs(r, c) + log_slope(r, c);
          }
        }
      });
}

// With u = mean + std · noise:  du = 2 α a − (1 − a²) ∂Q/∂a,  d log std = du · std · noise − α
void Distribution::draw_backward(Device& device, const Draw& draw, const float* weight,
                                 const float* alpha, ConstMatrix dq_da, Matrix d_output) const {
  assert(squash == Squash::kTanh && spread != Spread::kParameter);
  const int size = dq_da.cols;
  if (spread == Spread::kNone) {
    return device.for_each(d_output.rows, size, [=, action = draw.action](int r, int c) {
      d_output(r, c) = -weight[r] * (1 - action(r, c) * action(r, c)) * dq_da(r, c);
    });
  }
  device.for_each(d_output.rows, size, [=](int r, int c) {
    const float a = draw.action(r, c);
    const float du = 2 * *alpha * a - (1 - a * a) * dq_da(r, c);
    const bool was_clamped = draw.log_std(r, c) != draw.output(r, size + c);
    const float d_log_std = du * draw.deviation(r, c) * draw.noise(r, c) - *alpha;
    d_output(r, c) = weight[r] * du;
    d_output(r, size + c) = was_clamped ? 0 : weight[r] * d_log_std;
  });
}

// With z = (a − μ) / σ, each action element adds (z₀² − z²) / 2 − log(σ / σ₀) to the log ratio,
// and log(σ₀ / σ) + (σ² + (μ − μ₀)²) / (2 σ₀²) − 1/2 to the KL.
void Distribution::compare(Device& device, ConstMatrix output, const float* log_std,
                           const Comparison& comparison) const {
  if (is_discrete()) return choices.compare(device, output, comparison);
  assert(spread == Spread::kParameter);
  const Comparison& with = comparison;
  device.for_each(output.cols, [=, elements = with.elements, old = with.recorded_log_std](int c) {
    const double widening = static_cast<double>(log_std[c]) - old[c];
    elements[c] = {std::exp(-log_std[c]), std::exp(-old[c]), log_std[c] - old[c],
                   static_cast<float>(std::expm1(2 * widening) / 2 - widening),
                   log_std[c] + 0.5F + kHalfLogTwoPi};
  });
  device.for_ranges(output.rows / with.agents, [=](int begin, int end) {
    for (const std::span<float> sums : {with.log_ratio, with.kl, with.entropy}) {
      std::fill(sums.data() + begin, sums.data() + end, 0.0F);
    }
    for (int c = 0; c < output.cols; ++c) {
      const Comparison::Element element = with.elements[c];
      for (int agent = 0; agent < with.agents; ++agent) {
        for (int sample = begin; sample < end; ++sample) {
          const int row = sample * with.agents + agent;
          const int recorded = with.recorded_row[row];
          if (recorded < 0) continue;
          const float action = with.recorded_action(recorded, c);
          const float old_mean = with.recorded_output(recorded, c);
          const float old_z = (action - old_mean) * element.recorded_precision;
          const float shift = (output(row, c) - old_mean) * element.recorded_precision;
          const float z = with.z(row, c) = (action - output(row, c)) * element.precision;
          with.log_ratio[sample] += 0.5F * (old_z * old_z - z * z) - element.widening;
          with.kl[sample] += element.kl + 0.5F * shift * shift;
          with.entropy[sample] += element.entropy;
        }
      }
    }
  });
}

// d log π / dμ = z / σ,  d log π / d log σ = z² − 1,  d entropy / d log σ = 1
void Distribution::compare_backward(Device& device, const Comparison& comparison,
                                    const float* d_log_ratio, const float* d_entropy,
                                    Matrix d_output, float* d_log_std) const {
  if (is_discrete()) {
    return choices.compare_backward(device, comparison, d_log_ratio, d_entropy, d_output);
  }
  assert(spread == Spread::kParameter);
  device.sum_columns<float>(
      d_output.rows, d_output.cols,
      [=, with = comparison](int row, int c, float& sum) {
        if (with.recorded_row[row] < 0) return;
        const float slope = d_log_ratio[with.agents == 1 ? row : row / with.agents];
        const float z = with.z(row, c);
        d_output(row, c) = slope * z * with.elements[c].precision;
        sum += slope * (z * z - 1);
      },
      [=](int c, float sum) { d_log_std[c] = sum + *d_entropy; });
}

}  // namespace alula
