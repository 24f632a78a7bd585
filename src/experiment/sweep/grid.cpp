#include "experiment/sweep/grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "alula/detail/commands.h"
#include "alula/errors.h"
#include "config/assign.h"
#include "formats/checksum.h"

namespace alula::sweep {
namespace {

constexpr std::size_t kMostPoints = 10'000;
constexpr std::size_t kLongestName = 120;

bool is_plain(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '-' || letter == '_' || letter == '.';
}

/// Splits at the commas outside brackets and quotes. An apostrophe within a word is no quote.
std::vector<std::string> split_values(std::string_view list) {
  std::vector<std::string> values(1);
  int depth = 0;
  char quote = 0;
  bool is_escaped = false;
  for (const char letter : list) {
    if (quote != 0) {
      if (letter == quote && !is_escaped) quote = 0;
      is_escaped = quote == '"' && letter == '\\' && !is_escaped;
    } else if (letter == '"' || letter == '\'') {
      if (depth > 0 || trimmed(values.back()).empty()) quote = letter;
    } else if (letter == '[' || letter == ']') {
      depth += letter == '[' ? 1 : -1;
    } else if (letter == ',' && depth == 0) {
      values.emplace_back();
      continue;
    }
    values.back() += letter;
  }
  if (depth != 0) throw ConfigError("its brackets do not match");
  if (quote != 0) throw ConfigError("a quote is not closed");
  return values;
}

std::optional<Value> value_in(const Config& config, const std::string& key) {
  if (const Key* known = find_key(key)) return known->get(config);
  const auto found = key.starts_with("env.") ? config.env.find(key.substr(4)) : config.env.end();
  return found == config.env.end() ? std::nullopt : std::optional(found->second);
}

Value in_type_of(const std::string& key, const Value& value) {
  Config config;
  set_value(config, key, value);
  return value_in(config, key).value();
}

Grid::value_type parse_axis(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) throw ConfigError("write KEY=V1,V2");
  const std::string key(trimmed(text.substr(0, equals)));
  std::vector<Value> values;
  for (const std::string& value : split_values(text.substr(equals + 1))) {
    if (trimmed(value).empty()) throw ConfigError("a value is empty");
    Config config;
    config.set(key, trimmed(value));
    values.push_back(value_in(config, key).value());
  }
  return {key, values};
}

/// A list is written as 64x64.
std::string name_of(const std::string& key, const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  std::string name = text ? *text : to_toml(value);
  if (!text) {
    std::erase_if(name, [](char letter) { return letter != ',' && !is_plain(letter); });
    std::replace(name.begin(), name.end(), ',', 'x');
  }
  return safe_name(key) + "=" + (name.empty() ? "none" : safe_name(name));
}

}  // namespace

int count_points(const Grid& grid) {
  std::size_t count = 1;
  std::set<std::string> keys;
  for (const auto& [key, values] : grid) {
    if (key == "seed") throw ConfigError("the grid cannot have 'seed'; --seeds gives their number");
    if (key == "threads") throw ConfigError("the grid has 'threads', on which no result depends");
    if (values.empty()) throw ConfigError("the grid has no values for " + in_quotes(key));
    if (!keys.insert(key).second) {
      throw ConfigError(in_quotes(key) + " has a --grid already; give all its values in one");
    }
    if ((count *= values.size()) > kMostPoints) {
      throw ConfigError(fmt::format("the grid has more than {} settings", kMostPoints));
    }
  }
  return static_cast<int>(count);
}

Point point_at(const Grid& grid, int index) {
  Point point(grid.size());
  for (std::size_t i = grid.size(), rest = index; i-- > 0; rest /= grid[i].second.size()) {
    const auto& [key, values] = grid[i];
    point[i] = {key, in_type_of(key, values[rest % values.size()])};
  }
  return point;
}

std::string describe(const Point& point) {
  std::string text;
  for (const auto& [key, value] : point) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", key, detail::to_text(value));
  }
  return text;
}

std::string about(const Point& point, const std::string& message) {
  return point.empty() ? message : fmt::format("with {}: {}", describe(point), message);
}

std::vector<std::string> folder_names(const Grid& grid) {
  std::vector<std::string> names(count_points(grid));
  std::map<std::string, int> uses;  // some file systems ignore case
  for (int i = 0; i < std::ssize(names); ++i) {
    for (const auto& [key, value] : point_at(grid, i)) {
      names[i] += (names[i].empty() ? "" : ",") + name_of(key, value);
    }
    ++uses[lower_case(names[i])];
  }
  for (int i = 0; i < std::ssize(names); ++i) {
    std::string& name = names[i];
    if (uses[lower_case(name)] == 1 && name.size() <= kLongestName && !name.ends_with('.'))
      continue;
    std::string values;
    for (const auto& [key, value] : point_at(grid, i)) values += to_typed_toml(value) + "\n";
    name = fmt::format("{}-{}", name.substr(0, kLongestName), short_hash(values));
  }
  return names;
}

std::string safe_name(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](char letter) { return !is_plain(letter); }, '_');
  return text;
}

std::string short_hash(const std::string& text) {
  Xxh64 hash;
  hash.add(text);
  return fmt::format("{:08x}", hash.value() >> 32U);
}

}  // namespace alula::sweep

namespace alula::detail {

Grid parse_grid(const std::vector<std::string>& axes, const Config& flags) {
  Grid grid;
  for (const std::string& axis : axes) {
    try {
      grid.push_back(sweep::parse_axis(axis));
      if (sweep::value_in(flags, grid.back().first)) {
        throw ConfigError("the key is also set by another option; drop one");
      }
    } catch (const ConfigError& error) {
      throw ConfigError(fmt::format("--grid {}: {}", in_quotes(axis), error.what()));
    }
  }
  return grid;
}

std::string to_text(const Parameter& value) {
  const auto* text = std::get_if<std::string>(&value);
  const bool is_word = text && !text->empty() && std::ranges::all_of(*text, sweep::is_plain);
  return is_word ? *text : to_toml(value);
}

}  // namespace alula::detail
