#include "policy/action_bounds.h"

#include <fmt/format.h>

namespace alula {

ActionBounds::ActionBounds(const std::vector<float>& low, const std::vector<float>& high,
                           bool is_discrete) {
  for (std::size_t i = 0; i < low.size(); ++i) {
    ranges_.push_back({low[i], high[i], high[i] / 2 + low[i] / 2, high[i] / 2 - low[i] / 2});
    if (is_discrete) ends_.push_back((i == 0 ? 0 : ends_.back()) + ranges_.back().choices());
  }
}

std::string ActionBounds::discrete_flaw(const std::vector<float>& low,
                                        const std::vector<float>& high) {
  constexpr float kLargestWhole = 1 << 24;  // up to which a float holds every whole number
  constexpr double kMostChoices = 1 << 16;
  double choices = 0;
  for (std::size_t i = 0; i < low.size(); ++i) {
    for (const float bound : {low[i], high[i]}) {
      if (bound == std::round(bound) && std::abs(bound) < kLargestWhole) continue;
      return fmt::format(
          "element {} has the bound {}, which is not a whole number below {} in size", i, bound,
          kLargestWhole);
    }
    choices += static_cast<double>(high[i]) - low[i] + 1;
  }
  if (choices <= kMostChoices) return {};
  return fmt::format("they have {} choices in all, and the most is {}", choices, kMostChoices);
}

void ActionBounds::to_unit(ConstMatrix action, Matrix unit) const {
  if (!ends_.empty()) fill(unit, 0);
  for (int c = 0; c < action.cols; ++c) {
    const auto [low, high, centre, radius] = ranges_[c];
    for (int r = 0; r < action.rows; ++r) {
      if (ends_.empty()) {
        unit(r, c) = radius > 0 ? clip_to_unit((action(r, c) - centre) / radius) : 0;
      } else {
        const float below_highest = high - std::clamp(std::round(action(r, c)), low, high);
        unit(r, ends_[c] - 1 - static_cast<int>(below_highest)) = 1;
      }
    }
  }
}

void ActionBounds::from_one_hot(ConstMatrix unit, Matrix action) const {
  for (int r = 0; r < unit.rows; ++r) {
    const float* first = unit.row(r);
    for (int c = 0; c < action.cols; ++c) {
      const float* end = unit.row(r) + ends_[c];
      action(r, c) = ranges_[c].low + static_cast<float>(std::max_element(first, end) - first);
      first = end;
    }
  }
}

std::vector<float> to_unit(const EnvSpec& spec, std::span<const float> action) {
  if (action.empty()) return {};
  const ActionBounds bounds(spec);
  std::vector<float> unit(bounds.unit_size());
  bounds.to_unit({action.data(), 1, bounds.size()}, {unit.data(), 1, bounds.unit_size()});
  return unit;
}

}  // namespace alula
