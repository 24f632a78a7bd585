#include "algorithms/imitation.h"

#include <cmath>

#include "core/matrix_state.h"

namespace alula {
namespace {

struct WeightRule {
  double fixed;
  double ratio;
  double largest;

  /// The norms are of the gradients at the actor's mean, the imitation one before its weight.
  ALULA_ON_DEVICE double choose(double imitation_norm, double rl_norm, Stats& stats) const {
    constexpr double kVanishingNorm = 1e-9;
    double weight = fixed;
    if (ratio > 0) {
      const bool falls_back = imitation_norm < kVanishingNorm || rl_norm < kVanishingNorm;
      if (!falls_back) weight = ratio * rl_norm / imitation_norm;
      const bool is_capped = !falls_back && weight > largest;
      if (is_capped) weight = largest;
      stats.add("imitation/fell_back", falls_back ? 1 : 0);
      stats.add("imitation/capped", is_capped ? 1 : 0);
    }
    stats.add("imitation/norm", imitation_norm);
    stats.add("imitation/rl_norm", rl_norm);
    stats.add("imitation/weight", weight);
    if (rl_norm >= kVanishingNorm) stats.add("imitation/ratio", weight * imitation_norm / rl_norm);
    return weight;
  }
};

}  // namespace

Imitation::Imitation(const Learner& learner, const Rollout& rollout, int max_samples, Arena& memory)
    : learner_(learner),
      rollout_(rollout),
      labels_(memory.charge(Arena::kRollout)
                  .matrix(is_used() ? rollout.action.rows : 0, rollout.action.cols)),
      own_(memory.matrix(is_used() ? rows_of(max_samples, rollout.agents) : 0, labels_.cols)),
      rl_square_norm_(memory.one<float>()) {}

void Imitation::begin_rollout() {
  teacher_drives_ = is_used() && learner_.updates < learner_.settings.teacher_forcing_updates;
}

void Imitation::label(int step, ConstMatrix teacher_action, Matrix action) {
  if (!is_used()) return;
  const int rows = teacher_action.rows;
  const int first = action.rows - rows;
  learner_.device.copy(teacher_action, labels_.row_range(step * action.rows + first, rows));
  if (teacher_drives_) learner_.device.copy(teacher_action, action.row_range(first, rows));
}

/// What differs from a label by the loss's gradient: a mean, its tanh, or probabilities.
ConstMatrix Imitation::comparable(ConstMatrix output) const {
  const Distribution& distribution = learner_.distribution;
  if (distribution.squash == Distribution::Squash::kClip) return output;
  const Matrix own = own_.top(output.rows);
  distribution.is_discrete() ? distribution.choices.probabilities(learner_.device, output, own)
                             : distribution.mode(learner_.device, output, own);
  return own;
}

/// A kernel's visit(row, use), which calls use(error, gradient) for each element of an imitation
/// row.
auto Imitation::error_visitor(const Minibatches& minibatches, Matrix d_mean) const {
  return [=, mean = compared_, samples = minibatches.samples(), agents = rollout_.agents,
          active = rollout_.active, labels = labels_](int row, const auto& use) {
    const auto [kind, index] = samples[row / agents];
    const int recorded = index * agents + row % agents;
    if (kind != Minibatches::Sample::kImitation || active[recorded] == 0) return;
    for (int c = 0; c < mean.cols; ++c) use(mean(row, c) - labels(recorded, c), d_mean(row, c));
  };
}

void Imitation::measure(const Minibatches& minibatches, ConstMatrix output, Matrix d_mean,
                        Errors* errors) {
  compared_ = comparable(output);
  learner_.device.sum_of_squares(d_mean.flat(), rl_square_norm_);
  learner_.device.sum<std::array<double, 2>>(
      output.rows,
      [visit = error_visitor(minibatches, d_mean)](int row, auto& sums) {
        visit(row, [&](float error, float& /*gradient*/) {
          sums[0] += 1;
          sums[1] += error * error;
        });
      },
      [errors, square = rl_square_norm_](const auto& sums) {
        *errors = {sums[0], sums[1], *square};
      });
}

// L = weight · mean (μ − teacher)² / 2, over the elements of the imitation rows. With another
// squash that is only logged, and the gradient is that of the cross-entropy.
void Imitation::weigh(const Learner& learner, const Board<Errors>& errors, Weight* weight) {
  const Settings& settings = learner.settings;
  const WeightRule rule{settings.imitation_weight, settings.imitation_ratio,
                        settings.imitation_max_weight};
  errors.share(learner.shards);
  learner.device.once([rule, errors, weight, stats = learner.stats] {
    const auto [elements, square_error, rl_square_norm] = errors.total();
    *weight = {};
    if (elements == 0) return;
    const double chosen = rule.choose(std::sqrt(square_error) / elements,
                                      std::sqrt(static_cast<float>(rl_square_norm)), *stats);
    stats->add("imitation/error", square_error / elements);
    *weight = {chosen * square_error / elements / 2, static_cast<float>(chosen / elements), true};
  });
}

void Imitation::add_gradient(const Minibatches& minibatches, const Weight* weight,
                             Matrix d_mean) const {
  learner_.device.for_each(
      d_mean.rows, [visit = error_visitor(minibatches, d_mean), weight](int row) {
        visit(row, [&](float error, float& gradient) { gradient = weight->factor * error; });
      });
}

void Imitation::list_state(StateList& state) {
  if (!is_used()) return;
  state.add("teacher_drives", teacher_drives_);
  add_matrix(state, "labels", labels_);
}

}  // namespace alula
