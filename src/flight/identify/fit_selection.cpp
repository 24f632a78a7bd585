#include "flight/identify/fit_selection.h"

#include <algorithm>
#include <cmath>

#include "flight/identify/fit_thrust.h"

namespace alula::flight::fitting {
namespace {

constexpr double kMostUnexplained = 0.15;
constexpr double kSignificant = 3;  // standard deviations

/// The best of a few lags, as a start from which the steps find the right valley.
Solution rough_solution(const Evidence& evidence, UsedChannels used) {
  Solution best;
  double least = HUGE_VAL;
  for (const double lag : {0.01, 0.04, 0.15}) {
    Model model;
    model.shared = {std::log(lag), 0, 0, 1 / (2 * evidence.usual_command)};
    const Solution solution = regress(evidence, model, {}, used);
    double misfit = 1;
    for (const double share : solution.unexplained) misfit *= share;
    if (misfit < least) {
      least = misfit;
      best = solution;
    }
  }
  return best;
}

Solution with_timing(const Evidence& evidence, const Solution& rough, UsedChannels used) {
  return regress(evidence, rough.model, FreeShared().set(kLogLag).set(kDelay), used);
}

/// Whether the commands keep calling for a motion that the vehicle does not show. Six rotors in a
/// wrong order still follow each manoeuvre in proportion, and only this gives them away.
bool is_contradicted(const Evidence& evidence, const Model& model, UsedChannels used) {
  PerChannel<int> blocks{};
  for (std::size_t b = 0; b < evidence.blocks.size(); ++b) {
    const Rows<Driven> driven = evidence.driven(b, model.timing());
    for (const Channel c : {kRoll, kPitch, kYaw}) {
      const double shown = spread_of(evidence.sensed[b][c], &Sensed::acceleration);
      const double called_for = spread_of(driven[c], [&](const Driven& row) {
        return model.terms[c][kGain] * (row.linear + model.shared[kBend] * row.square);
      });
      if (used[c] && called_for > std::max(3 * shown, evidence.least_lively[c])) ++blocks[c];
    }
  }
  return std::ranges::any_of(std::array{kRoll, kPitch, kYaw}, [&](Channel c) {
    return blocks[c] >= std::max(kFewestLivelyBlocks, evidence.lively_blocks[c] / 4);
  });
}

/// How far a shared figure is from its plain value, as a share of what it takes to keep it.
double support_for(const Evidence& evidence, const Solution& solution, Shared which, double plain) {
  if (which == kBend) {
    const double hover = hover_command(evidence, solution.model).value;
    if (!shape_of(evidence, solution.model, hover).is_sound(hover)) return 0;
  }
  // Smaller departures than these may well come from what the model lacks.
  const std::array<double, kShared> negligible{0, 0.1, 0.0005, 0.1 / evidence.usual_command};
  const Estimate found = solution.shared(which);
  const double needed = std::max(kSignificant * found.deviation, negligible[which]);
  return std::abs(found.value - plain) / needed;
}

/// Holds the least supported figure at its plain value, until all that are left are called for.
void simplify(const Evidence& evidence, Selection& selection) {
  for (;;) {
    Model model = selection.plain.model;
    const std::array<double, kShared> plain{0, 0, 0, plainest_bend(evidence, model)};
    Shared weakest = kShared;
    double least = 1;
    for (const Shared which : {kLogLagRatio, kDelay, kBend}) {
      if (!selection.free[which]) continue;
      const double support = support_for(evidence, selection.plain, which, plain[which]);
      if (support >= least) continue;
      least = support;
      weakest = which;
    }
    if (weakest == kShared) return;
    selection.free.reset(weakest);
    model.shared[weakest] = plain[weakest];
    selection.plain = regress(evidence, model, selection.free, selection.used);
  }
}

}  // namespace

Selection select_model(const Evidence& evidence) {
  Selection selection;
  UsedChannels& used = selection.used;
  for (int c = 0; c < kChannels; ++c) used[c] = evidence.lively_blocks[c] >= kFewestLivelyBlocks;
  const Solution first = with_timing(evidence, rough_solution(evidence, used), used);
  Model model = first.model;
  for (int c = 0; c < kChannels; ++c) {
    const bool follows = first.unexplained[c] < kMostUnexplained;
    selection.reversed[c] = follows && model.terms[c][kGain] < 0;
    used[c] = follows && model.terms[c][kGain] > 0;
  }
  selection.is_contradicted = is_contradicted(evidence, model, used);
  if (selection.is_contradicted) used &= UsedChannels().set(kThrust);
  for (int c = 0; c < kChannels; ++c) {
    if (!used[c]) model.terms[c] = {};
  }
  selection.free.set();
  selection.full = selection.plain = regress(evidence, model, selection.free, used);
  simplify(evidence, selection);
  return selection;
}

std::vector<std::size_t> order_that_fits(const Evidence& evidence, const Selection& selection) {
  const UsedChannels tilts = UsedChannels().set(kRoll).set(kPitch);
  const int lively = std::min(evidence.lively_blocks[kRoll], evidence.lively_blocks[kPitch]);
  const Rotors& given = evidence.rotors;
  if (given.size() != 4 || lively < kFewestLivelyBlocks || (selection.used & tilts) == tilts) {
    return {};
  }
  const auto explains = [](const Solution& solution, double most_left) {
    return std::ranges::all_of(std::array{kRoll, kPitch}, [&](Channel c) {
      return solution.unexplained[c] < most_left && solution.model.terms[c][kGain] > 0;
    });
  };
  Evidence trial = evidence;
  std::vector<std::size_t> order{0, 1, 2, 3};
  while (std::ranges::next_permutation(order).found) {
    for (std::size_t m = 0; m < order.size(); ++m) trial.rotors[m] = given[order[m]];
    const Solution rough = rough_solution(trial, tilts);
    if (explains(rough, 0.6) && explains(with_timing(trial, rough, tilts), kMostUnexplained)) {
      return order;
    }
  }
  return {};
}

}  // namespace alula::flight::fitting
