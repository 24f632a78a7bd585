#pragma once

#include <array>
#include <bitset>
#include <functional>
#include <vector>

#include "flight/identify/fit_rows.h"

// Weighted least squares over all four channels, each with a free constant in each block:
//   acceleration = gain (linear + bend square) + the other terms, each with a factor of its own

namespace alula::flight::fitting {

/// What the channels share.
enum Shared { kLogLag, kLogLagRatio, kDelay, kBend, kShared };
/// What each has for itself: the factors of the rotors, of Sensed::beside, and the rest of Driven.
enum Term { kGain, kDamping, kCoupling, kFlapping, kCollective, kReaction, kTerms };

struct Model {
  std::array<double, kShared> shared{};
  PerChannel<std::array<double, kTerms>> terms{};

  Timing timing() const;
  double modelled(int channel, const Sensed& sensed, const Driven& driven) const;
};

/// The blocks, and all about them that no model changes.
struct Evidence {
  Evidence(std::vector<Block> in_order, const Rotors& given_rotors);

  Rows<Driven> driven(std::size_t block, const Timing& timing) const {
    return driven_rows(blocks[block], rotors, timing, usual_command);
  }

  std::vector<Block> blocks;
  std::vector<Rows<Sensed>> sensed;
  /// For each block. In calm flight the commands only answer noise and gusts, and a regression
  /// would find the controller instead of the vehicle.
  std::vector<PerChannel<bool>> is_lively;
  PerChannel<int> lively_blocks{};
  PerChannel<double> least_lively{};  // the spread of acceleration that it takes
  Rotors rotors;
  double usual_command = 0;
};

using FreeShared = std::bitset<kShared>;
using UsedChannels = std::bitset<kChannels>;

struct Estimate {
  double value = 0;
  double deviation = 0;
};

struct Solution {
  Model model;
  std::vector<Model> without_each_block;
  /// The share of each channel's variance that is left; 1 if the channel was not used.
  PerChannel<double> unexplained{1, 1, 1, 1};

  /// With the jackknife's deviation, which asks only that blocks be independent, and not rows.
  Estimate estimate(const std::function<double(const Model&)>& figure) const;
  Estimate shared(Shared which) const {
    return estimate([=](const Model& each) { return each.shared[which]; });
  }
};

/// By Gauss-Newton steps from `start`. Blocks that fit badly count for less.
Solution regress(const Evidence& evidence, const Model& start, FreeShared free, UsedChannels used);

}  // namespace alula::flight::fitting
