#include "sweep/grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "alula/errors.h"
#include "config/keys.h"
#include "io/checksum.h"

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

Choice make_choice(const std::string& key, std::string_view text) {
  if (text.empty()) throw ConfigError("a value is empty");
  Config config;
  config.set(key, text);
  const Key* known = find_key(key);
  return {key, std::string(text), known ? *known->get(config) : config.env.begin()->second};
}

std::vector<Choice> parse_axis(std::string_view axis) {
  const std::size_t equals = axis.find('=');
  if (equals == std::string_view::npos) throw ConfigError("write KEY=V1,V2");
  const std::string key(trimmed(axis.substr(0, equals)));
  if (key == "seed") throw ConfigError("--seed and --seeds choose the seeds");
  if (key == "threads") throw ConfigError("no result depends on 'threads'");
  std::vector<Choice> choices;
  for (const std::string& text : split_values(axis.substr(equals + 1))) {
    choices.push_back(make_choice(key, trimmed(text)));
  }
  return choices;
}

/// A list is written as 64x64.
std::string name_of(const Choice& choice) {
  const auto* text = std::get_if<std::string>(&choice.value);
  std::string value = text ? *text : to_toml(choice.value);
  if (!text) {
    std::erase_if(value, [](char letter) { return letter != ',' && !is_plain(letter); });
    std::replace(value.begin(), value.end(), ',', 'x');
  }
  return safe_name(choice.key) + "=" + (value.empty() ? "none" : safe_name(value));
}

}  // namespace

std::string Choice::shown() const {
  const auto* text_value = std::get_if<std::string>(&value);
  const bool is_word = text_value && !text_value->empty() &&
                       std::all_of(text_value->begin(), text_value->end(), is_plain);
  return is_word ? *text_value : to_toml(value);
}

std::vector<Point> grid_points(const std::vector<std::string>& axes) {
  std::vector<Point> points(1);
  std::set<std::string> keys;
  for (const std::string& axis : axes) {
    std::vector<Choice> choices;
    try {
      choices = parse_axis(axis);
      if (!keys.insert(choices.front().key).second) {
        throw ConfigError("the key has a --grid already; give all its values in one");
      }
    } catch (const ConfigError& error) {
      throw ConfigError(fmt::format("--grid {}: {}", in_quotes(axis), error.what()));
    }
    if (points.size() * choices.size() > kMostPoints) {
      throw ConfigError(fmt::format("the grid has more than {} settings", kMostPoints));
    }
    std::vector<Point> longer;
    for (const Point& point : points) {
      for (const Choice& choice : choices) longer.emplace_back(point).push_back(choice);
    }
    points = std::move(longer);
  }
  return points;
}

std::string describe(const Point& point) {
  std::string text;
  for (const Choice& choice : point) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", choice.key, choice.shown());
  }
  return text;
}

std::vector<std::string> folder_names(const std::vector<Point>& points) {
  std::vector<std::string> names;
  std::map<std::string, int> uses;  // some file systems ignore case
  for (const Point& point : points) {
    std::string& name = names.emplace_back();
    for (const Choice& choice : point) name += (name.empty() ? "" : ",") + name_of(choice);
    ++uses[lower_case(name)];
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::string& name = names[i];
    if (uses[lower_case(name)] == 1 && name.size() <= kLongestName && !name.ends_with('.'))
      continue;
    std::string values;
    for (const Choice& choice : points[i]) values += to_typed_toml(choice.value) + "\n";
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
