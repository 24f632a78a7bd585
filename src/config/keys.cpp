#include "config/keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "algorithms/registry.h"
#include "config/assign.h"
#include "core/activation.h"

namespace alula {
namespace {

// The vocabulary of alula/config_keys.h.

Fallback same_as(std::string_view key) { return {.same_as = key}; }
Fallback automatic(std::string_view meaning) { return {.automatic = meaning}; }
std::vector<int> widths(auto... each) { return {each...}; }

Allowed any() { return {}; }
Allowed between(double low, double high) { return {.low = low, .high = high}; }
Allowed at_least(double low) { return {.low = low}; }
Allowed above(double low) { return {.low = low, .excludes_low = true}; }
Allowed fraction_below_one() { return {.low = 0, .high = 1, .excludes_high = true}; }
Allowed one_of(auto... choices) { return {.choices = {choices...}}; }
Allowed registered() { return {.choices = algorithm_names()}; }
Allowed layer_widths() { return between(1, kMaxWidth); }
Allowed activations() { return {.choices = {kActivationNames.begin(), kActivationNames.end()}}; }

// Between a member's type and Value.

template <class T>
constexpr KeyType kTypeOf = std::is_same_v<T, bool>          ? KeyType::kBool
                            : std::is_integral_v<T>          ? KeyType::kInteger
                            : std::is_same_v<T, double>      ? KeyType::kNumber
                            : std::is_same_v<T, std::string> ? KeyType::kText
                                                             : KeyType::kWidths;

template <class T>
std::optional<Value> to_value(const std::optional<T>& member) {
  if (!member) return std::nullopt;
  if constexpr (kTypeOf<T> == KeyType::kWidths) {
    return std::vector<double>(member->begin(), member->end());
  } else if constexpr (kTypeOf<T> == KeyType::kInteger) {
    return static_cast<std::int64_t>(*member);
  } else {
    return *member;
  }
}

template <class T>
void assign(std::optional<T>& member, const std::optional<Value>& value) {
  if (!value) {
    member.reset();
  } else if constexpr (kTypeOf<T> == KeyType::kWidths) {
    const auto& numbers = std::get<std::vector<double>>(*value);
    member.emplace(numbers.begin(), numbers.end());
  } else if constexpr (kTypeOf<T> == KeyType::kInteger) {
    member = static_cast<T>(std::get<std::int64_t>(*value));
  } else {
    member = std::get<T>(*value);
  }
}

template <class T, class Given>
Fallback to_fallback(const Given& given) {
  if constexpr (std::is_same_v<Given, Fallback>) {
    return given;
  } else {
    return {.value = to_value<T>(T(given))};
  }
}

template <class T>
Allowed within_type(Allowed allowed) {
  if (std::is_same_v<T, int>) {
    allowed.high = std::min<double>(allowed.high, std::numeric_limits<int>::max());
  }
  return allowed;
}

std::vector<Key> make_keys() {
  std::vector<Key> keys;
#define ALULA_KEY(type, name, used_by, fallback, allowed, help)                                 \
  keys.push_back(                                                                               \
      {#name, kTypeOf<type>, #used_by, to_fallback<type>(fallback), within_type<type>(allowed), \
       help, [](const Config& config) { return to_value(config.name); },                        \
       [](Config& config, const std::optional<Value>& to) { assign(config.name, to); }});
#include "alula/config_keys.h"
#undef ALULA_KEY
  return keys;
}

std::string join(const std::vector<std::string>& words, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 == words.size() ? conjunction : ", ";
    text += words[i];
  }
  return text;
}

std::string describe_range(const Allowed& allowed) {
  if (std::isinf(allowed.low)) return "";
  if (allowed.excludes_low) return fmt::format(" above {}", allowed.low);
  if (std::isinf(allowed.high)) return fmt::format(" of at least {}", allowed.low);
  return fmt::format(" from {} to {}{}", allowed.low, allowed.excludes_high ? "below " : "",
                     allowed.high);
}

}  // namespace

std::vector<std::string> algorithm_names() {
  std::vector<std::string> names;
  for (const Algorithm* algorithm : algorithms()) names.emplace_back(algorithm->name);
  return names;
}

bool Key::applies_to(std::string_view algorithm) const {
  return used_by == "all" || used_by == algorithm ||
         std::ranges::count(find_algorithm(algorithm)->key_groups, used_by) > 0;
}

std::optional<Value> Key::default_for(std::string_view algorithm) const {
  for (const auto& [key, value] : find_algorithm(algorithm)->defaults) {
    if (key == name) return checked_value(*this, std::string(value));
  }
  return fallback.value;
}

std::string Key::describe_algorithms() const {
  std::vector<std::string> names = algorithm_names();
  std::erase_if(names, [this](const std::string& algorithm) { return !applies_to(algorithm); });
  return join(names, " and ");
}

std::string Key::describe_values() const {
  switch (type) {
    case KeyType::kBool:
      return "true or false";
    case KeyType::kInteger:
      return "a whole number" + describe_range(allowed);
    case KeyType::kNumber:
      return "a number" + describe_range(allowed);
    case KeyType::kWidths:
      return fmt::format("a list of up to {} widths{}", kMaxLayers, describe_range(allowed));
    case KeyType::kText:
      break;
  }
  return allowed.choices.empty() ? "text" : join(allowed.choices, " or ");
}

std::span<const Key> all_keys() {
  static const std::vector<Key> keys = make_keys();
  return keys;
}

const Key* find_key(std::string_view name) {
  const std::span<const Key> keys = all_keys();
  const auto found = std::ranges::find(keys, name, &Key::name);
  return found == keys.end() ? nullptr : &*found;
}

}  // namespace alula
