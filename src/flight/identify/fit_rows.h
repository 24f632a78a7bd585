#pragma once

#include <array>
#include <vector>

#include "flight/identify/fit_airspeed.h"
#include "flight/identify/fit_blocks.h"

// The two sides of the equations of motion, as rows for a regression. The model is taken at each
// sensor's own times and smoothed as that sensor is, so that smoothing biases nothing.

namespace alula::flight::fitting {

/// What the sensors say of one channel.
struct Sensed {
  double acceleration;
  /// Thrust: speed along z, and squared speed across it. The others: the rate about this axis, the
  /// product of the other two rates, and the speed that tilts the rotors' discs.
  std::array<double, 3> beside;
};

/// What the rotors do to one channel. x is a rotor's speed less the usual command.
struct Driven {
  double linear;      // Σ arm x
  double square;      // Σ arm x²
  double collective;  // Σ x, which turns a vehicle whose mass is off centre
  double reaction;    // Σ spin x', from the rotors' own inertia
};

struct Timing {
  double lag_up;
  double lag_down;
  double delay;
};

template <class Row>
using Rows = PerChannel<std::vector<Row>>;

double time_of_row(const Block& block, std::size_t row);

/// `airspeed` must be the block's log's, and not yet past its start.
Rows<Sensed> sensed_rows(const Block& block, Airspeed& airspeed);

Rows<Driven> driven_rows(const Block& block, const Rotors& rotors, const Timing& timing,
                         double usual_command);

}  // namespace alula::flight::fitting
