#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "model/categorical.h"

namespace alula {

constexpr float clip_to_unit(float action) { return std::min(std::max(action, -1.0F), 1.0F); }

/// Actions drawn from a batch of the actor's outputs, with what their gradient needs.
struct Draw {
  Draw(int rows, int action_size, Arena& memory);

  ConstMatrix output;
  ConstMatrix noise;
  Matrix log_std;
  Matrix deviation;  // only its first row, if that is the same for all
  Matrix unsquashed;
  Matrix action;
  Matrix log_slope;
  std::span<float> log_probability;  // of the squashed Gaussian
};

/// Actions that an earlier actor drew, as the present one sees them. A sample is the joint action
/// of `agents` consecutive rows of output.
struct Comparison {
  Comparison(int max_samples, int agent_count, int action_size, Arena& memory);

  // Given.
  int agents;
  const int* recorded_row = nullptr;  // per row of output; negative to leave it out
  ConstMatrix recorded_action;        // before the squash
  ConstMatrix recorded_output;
  const float* recorded_log_std = nullptr;

  // Found, per sample.
  std::span<float> log_ratio;
  std::span<float> kl;  // KL(present ‖ earlier)
  std::span<float> entropy;

  struct Element {
    float precision, recorded_precision, widening, kl, entropy;
  };
  std::span<Element> elements;
  Matrix z;  // or of discrete actions, log p
};

/// How the actor's output becomes a unit action: a = squash(mean + std · noise), in [-1, 1]. With
/// the argmax squash the output is logits, which need no spread, and the action is one-hot.
struct Distribution {
  enum class Squash { kTanh, kClip, kArgmax };
  /// Where the log std comes from: there is none, the model's free vector, or further outputs.
  enum class Spread { kNone, kParameter, kOutput };

  static constexpr float kMinLogStd = -20;
  static constexpr float kMaxLogStd = 2;

  Squash squash;
  Spread spread;
  Categorical choices{};  // for the argmax squash

  bool is_discrete() const { return squash == Squash::kArgmax; }
  bool has_noise() const { return spread != Spread::kNone || is_discrete(); }

  // What it needs of the actor.
  int outputs(int action_size) const { return (spread == Spread::kOutput ? 2 : 1) * action_size; }
  Block parameters(int action_size, float log_std = 0) const;
  float mean_for(float action) const;

  /// The action without noise.
  void mode(Device& device, ConstMatrix output, Matrix action) const;

  /// For all rows of `draw`. `noise` is standard normal; it and the output must last until
  /// backward.
  void draw(Device& device, ConstMatrix output, const float* log_std, ConstMatrix noise,
            Draw& draw) const;

  /// After a draw with the tanh squash: the gradient of Σ weight · (α log π − Q) with respect to
  /// the output, given ∂Q / ∂a. Without a spread there is no log π, and `alpha` is not read.
  void draw_backward(Device& device, const Draw& draw, const float* weight, const float* alpha,
                     ConstMatrix dq_da, Matrix d_output) const;

  /// For a log std that is a parameter, or for discrete actions.
  void compare(Device& device, ConstMatrix output, const float* log_std,
               const Comparison& comparison) const;

  /// Given a loss's gradient by each sample's log ratio and by the entropy: of all rows at once
  /// where a log std makes them equal, and otherwise of one row.
  void compare_backward(Device& device, const Comparison& comparison, const float* d_log_ratio,
                        const float* d_entropy, Matrix d_output, float* d_log_std) const;

  bool operator==(const Distribution&) const = default;
};

inline constexpr std::array<std::string_view, 3> kSquashNames = {"tanh", "clip", "argmax"};

inline std::string_view name_of(Distribution::Squash squash) {
  return kSquashNames[static_cast<std::size_t>(squash)];
}

inline std::optional<Distribution::Squash> find_squash(std::string_view name) {
  const auto* found = std::ranges::find(kSquashNames, name);
  if (found == kSquashNames.end()) return std::nullopt;
  return static_cast<Distribution::Squash>(found - kSquashNames.begin());
}

inline constexpr Distribution kSquashedGaussian{Distribution::Squash::kTanh,
                                                Distribution::Spread::kOutput};
inline constexpr Distribution kGaussian{Distribution::Squash::kClip,
                                        Distribution::Spread::kParameter};
inline constexpr Distribution kClipped{Distribution::Squash::kClip, Distribution::Spread::kNone};
inline constexpr Distribution kDeterministic{Distribution::Squash::kTanh,
                                             Distribution::Spread::kNone};

}  // namespace alula
