#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "alula/config.h"
#include "formats/value.h"

namespace alula {

constexpr int kMaxLayers = 16;
constexpr int kMaxWidth = 65536;

/// A key of each type holds this in a Value: bool, int64, double, string, a list of whole numbers.
enum class KeyType { kBool, kInteger, kNumber, kText, kWidths };

/// Where the value of an unset key comes from. Exactly one of the three applies.
struct Fallback {
  std::optional<Value> value{};  // unless the algorithm has its own
  std::string_view same_as{};    // the shared key
  std::string_view automatic{};  // in words
};

/// The values that a key takes; for a list, each element.
struct Allowed {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
  bool excludes_high = false;
  std::vector<std::string> choices{};
};

/// One line of alula/config_keys.h.
struct Key {
  std::string_view name;
  KeyType type;
  std::string_view used_by;
  Fallback fallback;
  Allowed allowed;
  std::string_view help;
  std::optional<Value> (*get)(const Config& config);
  /// Takes only what `checked_value` returned, or a default. Nothing unsets the key.
  void (*put)(Config& config, const std::optional<Value>& value);

  bool applies_to(std::string_view algorithm) const;

  /// Nothing for a key that is inherited or automatic.
  std::optional<Value> default_for(std::string_view algorithm) const;

  /// Such as "sac and td3".
  std::string describe_algorithms() const;

  /// Such as "a number from 0 to 1".
  std::string describe_values() const;
};

std::span<const Key> all_keys();

/// The first is the default.
std::vector<std::string> algorithm_names();

/// Null if there is no such key.
const Key* find_key(std::string_view name);

}  // namespace alula
