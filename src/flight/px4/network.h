#pragma once

#include <vector>

#include "policy/policy_data.h"

namespace alula::raptor {

/// Outputs × inputs.
struct Dense {
  Tensor weights;
  Tensor biases;
};

/// A policy with its rotors in the module's order.
struct Network {
  Dense encoder, gru_input, gru_hidden;
  Tensor first_memory;
  Dense output;
};

constexpr int kExampleSteps = 500;
constexpr int kExampleSequences = 2;

/// What the module tests a file with. Both are step × sequence × value; outputs are not clipped.
struct Example {
  std::vector<float> inputs, outputs;
};

/// Throws as `require_fit` does.
Network network_of(const PolicyData& data);

/// Draws the same inputs every time. Throws ConfigError if rounding could fail the module's test.
Example make_example(const Network& network);

}  // namespace alula::raptor
