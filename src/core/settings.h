#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace alula {

/// Text and lists are views, so that settings need no heap.
template <class T>
using Setting = std::conditional_t<
    std::is_arithmetic_v<T>, T,
    std::conditional_t<std::is_same_v<T, std::string>, std::string_view, std::span<const int>>>;

/// A resolved Config as plain values. A key that was left to another holds that key's value (even
/// one of another algorithm, such as SAC's critic_tau), and an automatic one holds NaN.
struct Settings {
#define ALULA_KEY(type, name, used_by, fallback, allowed, help) Setting<type> name{};
#include "alula/config_keys.h"
#undef ALULA_KEY

  bool is_recurrent() const { return !actor_gru.empty() || !critic_gru.empty(); }
  bool scales_rewards() const { return normalize_rewards || critic_atoms > 0; }

  /// Of the episodes that begin after that many steps, from 0 to 1.
  float difficulty_after(std::int64_t done) const {
    const double rising = curriculum_fraction * static_cast<double>(steps);
    return static_cast<double>(done) < rising
               ? static_cast<float>(static_cast<double>(done) / rising)
               : 1;
  }
};

}  // namespace alula
