#pragma once

#include "model/input_encoder.h"
#include "model/network.h"
#include "policy/policy_data.h"

// Between a policy's plain arrays and a network and normaliser on any device.

namespace alula {

/// For a network with the same layers. A log std that only one of the two has is left out.
void load_weights(const PolicyData& data, Device& device, const Network& actor);
void store_weights(Device& device, const Network& actor, int action_size, PolicyData& data);

void load_normalizer(const PolicyData& data, InputEncoder& encoder, double least_count = 0);
void store_normalizer(Device& device, const InputEncoder& encoder, PolicyData& data);

}  // namespace alula
