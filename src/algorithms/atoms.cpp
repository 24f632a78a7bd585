#include "algorithms/atoms.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace alula {
namespace {

/// In several sums, which the compiler can keep in one vector.
ALULA_ON_DEVICE float dot_product(const float* a, const float* b, int size) {
  constexpr int kSums = 8;
  std::array<float, kSums> sums{};
  int i = 0;
  for (; i + kSums <= size; i += kSums) {
    for (int k = 0; k < kSums; ++k) sums[k] += a[i + k] * b[i + k];
  }
  return std::inner_product(a + i, a + size, b + i,
                            std::accumulate(sums.begin(), sums.end(), 0.0F));
}

}  // namespace

Atoms::Reading::Reading(int max_rows, int count, Arena& memory)
    : probability(memory.matrix(max_rows, count)),
      log_sum(memory.array<float>(count > 0 ? max_rows : 0)),
      mean(memory.array<float>(count > 0 ? max_rows : 0)) {}

Atoms::Atoms(int count, double limit, Resources& resources)
    : device_(resources.device),
      limit_(static_cast<float>(limit)),
      values_(resources.memory.array<float>(count)) {}

void Atoms::initialize() {
  device_.for_each(count(), [z = values_, limit = limit_](int i) {
    z[i] = limit * (2 * static_cast<float>(i) / static_cast<float>(z.size() - 1) - 1);
  });
}

const float* Atoms::read(ConstMatrix logits, Reading& reading) const {
  reading.logits = logits;
  device_.softmax(logits, values_.data(), reading.probability.top(logits.rows),
                  reading.log_sum.data(), reading.mean.data());
  return reading.mean.data();
}

// Atom j lands on t₀ + discount · (z_j − z₀), and its probability goes to the two atoms around
// that.
void Atoms::project(const ReplayBatch& batch, const float* lowest_target,
                    const std::array<const Reading*, 2>& next, Matrix target) const {
  const auto last = static_cast<float>(count() - 1);
  device_.for_each(
      target.rows, [=, limit = limit_, discount = batch.discount, next_row = batch.next_row,
                    first = *next[0], second = *next[1]](int r) {
        const int row = next_row[r];
        const float* p = (second.mean[row] < first.mean[row] ? second : first).probability.row(row);
        const float start = (lowest_target[r] + limit) * last / (2 * limit);
        const float step = discount[r];
        float* mass = target.row(r);
        std::fill_n(mass, target.cols, 0.0F);
        // Atoms move by at most one place from each to the next, so two sums follow them along.
        int below = 0;
        float lower = 0;
        float upper = 0;
        for (int j = 0; j < target.cols; ++j) {
          const float unclipped = start + step * static_cast<float>(j);
          const float place = std::min(std::max(0.0F, unclipped), last);
          const int index = std::min(static_cast<int>(place), target.cols - 2);
          if (index != below) {
            mass[below] += lower;
            lower = index == below + 1 ? upper : 0;
            if (index != below + 1) mass[below + 1] += upper;
            upper = 0;
            below = index;
          }
          const float raised = p[j] * (place - static_cast<float>(index));
          lower += p[j] - raised;
          upper += raised;
        }
        mass[below] += lower + 0 * start;  // which passes on a target that is not finite
        mass[below + 1] += upper;
      });
}

// L = −Σ m log p,  ∂L / ∂logit = p − m
void Atoms::compare(const Reading& reading, ConstMatrix target, const float* weight, float* loss,
                    Matrix d_logits) const {
  device_.for_each(target.rows, [=](int r) {
    const float* p = reading.probability.row(r);
    const float* mass = target.row(r);
    loss[r] = reading.log_sum[r] - dot_product(mass, reading.logits.row(r), target.cols);
    float* gradient = d_logits.row(r);
    const float share = weight[r];
    for (int i = 0; i < target.cols; ++i) gradient[i] = share * (p[i] - mass[i]);
  });
}

// ∂Q / ∂logit = p (z − Q)
void Atoms::mean_gradient(const Reading& reading, RowList rows, Matrix d_logits) const {
  device_.for_each(d_logits.rows, [=, z = values_](int k) {
    if (rows.rows != nullptr && k >= *rows.count) return;
    const int row = rows.rows != nullptr ? rows.rows[k] : k;
    const float* p = reading.probability.row(row);
    const float q = reading.mean[row];
    float* gradient = d_logits.row(k);
    for (int i = 0; i < d_logits.cols; ++i) gradient[i] = p[i] * (z[i] - q);
  });
}

}  // namespace alula
