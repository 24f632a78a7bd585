#include "report/labels.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace alula::report {
namespace {

using Indices = std::vector<std::size_t>;  // into Comparison::differing

/// How many kinds of group these keys tell apart.
std::size_t count_kinds(const Comparison& comparison, const Indices& keys) {
  std::set<std::vector<std::optional<std::string>>> kinds;
  for (const Group& group : comparison.groups) {
    std::vector<std::optional<std::string>> kind;
    kind.reserve(keys.size());
    for (const std::size_t key : keys) kind.push_back(group.settings[key]);
    kinds.insert(kind);
  }
  return kinds.size();
}

/// Two algorithms' presets differ in dozens of keys, of which one says it all. So start from the
/// algorithm, and add whichever key tells the most groups apart until none tells more.
Indices telling_keys(const Comparison& comparison) {
  const std::vector<std::string>& differing = comparison.differing;
  const auto algorithm = std::ranges::find(differing, "algorithm");
  Indices keys;
  if (algorithm != differing.end()) keys.push_back(algorithm - differing.begin());
  while (true) {
    Indices best = keys;
    std::size_t most = count_kinds(comparison, keys);
    for (std::size_t key = 0; key < differing.size(); ++key) {
      Indices tried = keys;
      tried.push_back(key);
      const std::size_t kinds = count_kinds(comparison, tried);
      if (kinds <= most) continue;
      most = kinds;
      best = tried;
    }
    if (best == keys) break;
    keys = best;
  }
  std::ranges::sort(keys);
  return keys;
}

std::string algorithm_of(const Group& group) {
  const SettingList& settings = group.runs.front()->settings;
  const auto found = std::ranges::find(settings, "algorithm", &SettingList::value_type::first);
  std::string name = found == settings.end() ? "run" : found->second;
  for (char& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

std::string label_from(const Group& group, const std::vector<std::string>& names,
                       const Indices& keys) {
  std::vector<std::string> parts;
  for (const std::size_t key : keys) {
    if (names[key] == "algorithm") {
      parts.push_back(algorithm_of(group));
    } else if (const std::optional<std::string>& value = group.settings[key]) {
      parts.push_back(fmt::format("{} = {}", names[key], *value));
    }
  }
  return parts.empty() ? algorithm_of(group) : fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void label_groups(Comparison& comparison) {
  const Indices keys = telling_keys(comparison);
  std::map<std::string, int> uses;
  for (Group& group : comparison.groups) {
    group.label = label_from(group, comparison.differing, keys);
    ++uses[group.label];
  }
  for (Group& group : comparison.groups) {
    if (uses.at(group.label) > 1) group.label += fmt::format(" ({})", group.runs.front()->name);
  }
}

}  // namespace alula::report
