#pragma once

#include "flight/identify/fit_regression.h"

namespace alula::flight::fitting {

/// Fewer give the jackknife too little to go on.
constexpr int kFewestLivelyBlocks = 4;

/// The plainest model that the evidence allows.
struct Selection {
  UsedChannels used;  // those that move enough, and follow the commands
  /// Those that follow them the wrong way round.
  UsedChannels reversed;
  bool is_contradicted = false;  // the rotors are not as given, so no turning channel is used
  FreeShared free;               // the rest is: no delay, one lag, and a thrust curve of two terms
  Solution plain;
  Solution full;  // with everything free, which shows what holding the rest may hide
};

Selection select_model(const Evidence& evidence);

/// If four rotors do not explain roll and pitch as they are listed, but do in another order: for
/// each motor, the rotor that it drives. Otherwise nothing.
std::vector<std::size_t> order_that_fits(const Evidence& evidence, const Selection& selection);

}  // namespace alula::flight::fitting
