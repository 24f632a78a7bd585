#pragma once

#include "nn/input_encoder.h"
#include "nn/network.h"
#include "policy/policy_data.h"

// Between a policy's plain arrays and the network that computes with them.

namespace alula {

NetworkShape shape_of(const PolicyData& data);

/// Into a network with the same layers. A log std that only one of the two has is left out.
void load_weights(const PolicyData& data, Network& actor);

/// Sets the layers, the activation and the log std.
void store_weights(const Network& actor, int action_size, PolicyData& data);

void load_normalizer(const PolicyData& data, InputEncoder& encoder);
void store_normalizer(const InputEncoder& encoder, PolicyData& data);

}  // namespace alula
