#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace alula {

/// kFastTanh is x (27 + x²) / (27 + 9 x²) with x clamped to ±3. ELU has α = 1. GELU is x Φ(x).
enum class Activation { kRelu, kTanh, kFastTanh, kElu, kGelu, kNone };

/// The names in configurations and files, in the order of the enum.
inline constexpr std::array<std::string_view, 5> kActivationNames = {"relu", "tanh", "fast_tanh",
                                                                     "elu", "gelu"};

inline std::string_view name_of(Activation activation) {
  return kActivationNames[static_cast<std::size_t>(activation)];
}

inline std::optional<Activation> find_activation(std::string_view name) {
  for (std::size_t i = 0; i < kActivationNames.size(); ++i) {
    if (kActivationNames[i] == name) return static_cast<Activation>(i);
  }
  return std::nullopt;
}

/// Whether the derivative is computed from the activation's input. Otherwise its output serves.
constexpr bool slope_needs_input(Activation activation) {
  return activation == Activation::kFastTanh || activation == Activation::kGelu;
}

}  // namespace alula
