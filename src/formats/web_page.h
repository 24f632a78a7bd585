#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// A self-contained page that draws itself from JSON, with the theme and charts in templates/.

namespace alula::web {

using Json = std::string;
using Fields = std::vector<std::pair<std::string, Json>>;

/// A JSON string that stays text inside a page.
Json text(std::string_view value);

template <class Range, class ToJson>
Json list(const Range& values, const ToJson& to_json) {
  Json json;
  for (const auto& value : values) json += (json.empty() ? "" : ",") + to_json(value);
  return "[" + json + "]";
}

template <class Map, class ToJson>
Json object(const Map& map, const ToJson& to_json) {
  Json json;
  for (const auto& [name, value] : map) {
    json += (json.empty() ? "" : ",") + text(name) + ":" + to_json(value);
  }
  return "{" + json + "}";
}

inline Json object(const Fields& fields) { return object(fields, std::identity()); }

/// The page titled "Alula `kind`". `scripts` are paths of embedded files, which run in turn.
std::string page(std::string_view kind, const Json& data, const std::vector<std::string>& scripts);

}  // namespace alula::web
