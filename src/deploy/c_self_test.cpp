#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstddef>

#include "alula/random.h"
#include "deploy/c_parts.h"
#include "policy/action_bounds.h"

namespace alula {
namespace {

// A wide observation gets fewer steps, to spare flash.
constexpr int kRecordedFloats = 256;
constexpr int kFewestSteps = 4;
constexpr int kMostSteps = 8;

/// In standard deviations. Small ones keep the action off its bounds, which would hide errors.
constexpr std::array<double, 4> kSpreads = {0.1, 1, 0.3, 3};

/// Of the action range: well above what rounding differs by between processors.
constexpr float kTolerance = 1e-4F;

float draw_element(const PolicyData& data, std::size_t index, double spread, float limit,
                   Random& random) {
  double value = spread * random.uniform(-1, 1);
  if (!data.observation_mean.empty()) {
    const double scale = data.observation_scale[index];
    value = data.observation_mean[index] + (scale == 0 ? value : value / scale);
  }
  return static_cast<float>(std::clamp<double>(value, -limit, limit));
}

}  // namespace

Recording record_steps(const Policy& policy, float limit) {
  std::vector<float> observation(static_cast<std::size_t>(policy.observation_size()));
  std::vector<float> action(static_cast<std::size_t>(policy.action_size()));
  Recording recording;
  recording.steps = std::clamp(kRecordedFloats / (policy.observation_size() + policy.action_size()),
                               kFewestSteps, kMostSteps);
  recording.reset_before = recording.steps - 2;
  const ActionBounds bounds(policy.data());
  for (const ActionBounds::Range& range : bounds.ranges()) {
    // The second term is for a narrow range far from zero, where floats are sparse.
    recording.tolerances.push_back(2 * kTolerance * range.radius +
                                   2 * FLT_EPSILON * std::abs(range.centre));
  }

  Random random(0, "self-test");
  PolicyState state(policy);
  for (int step = 0; step < recording.steps; ++step) {
    if (step == recording.reset_before) state.reset();
    const double spread = kSpreads[static_cast<std::size_t>(step) % kSpreads.size()];
    for (std::size_t i = 0; i < observation.size(); ++i) {
      observation[i] = draw_element(policy.data(), i, spread, limit, random);
    }
    policy.act(observation, action, state);
    recording.observations.insert(recording.observations.end(), observation.begin(),
                                  observation.end());
    recording.actions.insert(recording.actions.end(), action.begin(), action.end());
  }
  return recording;
}

std::uint32_t checksum_of(std::span<const float> constants) {
  std::uint32_t hash = 2166136261U;
  for (const float value : constants) {
    hash = (std::rotl(hash, 13) ^ std::bit_cast<std::uint32_t>(value)) * 16777619U;
  }
  return hash;
}

}  // namespace alula
