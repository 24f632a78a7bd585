#include "formats/json_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "formats/value.h"

namespace alula {
namespace {

using Json = nlohmann::json;

/// A scalar, or one array or object of scalars; else a discarded value. Nothing deeper is built,
/// since its memory could be many times that of its text.
Json parse_flat(std::string_view text) {
  const auto refuse_nesting = [](int depth, Json::parse_event_t event, const Json& /*value*/) {
    const bool opens =
        event == Json::parse_event_t::array_start || event == Json::parse_event_t::object_start;
    if (opens && depth > 0) throw std::range_error("nested");
    return true;
  };
  try {
    return Json::parse(text.begin(), text.end(), refuse_nesting, false);
  } catch (const std::range_error&) {
    return Json::value_t::discarded;
  }
}

/// JSON lacks the numbers that are not finite, so their words reach the parser as strings.
Json parse_numbers(std::string_view text) {
  std::string quoted;
  for (const char letter : text) {
    if (letter == '"') return Json::value_t::discarded;
    quoted += letter;
    for (const std::string_view word : {"NaN", "-Infinity", "Infinity"}) {
      if (quoted.ends_with(word)) quoted.insert(quoted.size() - word.size(), 1, '"') += '"';
    }
  }
  return parse_flat(quoted);
}

std::optional<double> to_number(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;
  return std::strtod(value.get_ref<const std::string&>().c_str(), nullptr);
}

bool is_int64(const Json& value) {
  return value.is_number_integer() &&
         (!value.is_number_unsigned() || value.get<std::int64_t>() >= 0);
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  return Json::parse(json_string(text)).get<std::string>();
}

std::string json_string(std::string_view text) {
  return Json(std::string(text)).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string json_strings(const std::vector<std::string>& texts) {
  return Json(texts).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string json_number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  if (value == 0 && std::signbit(value)) return "-0.0";  // "-0" would be read as an integer
  return fmt::format("{}", value);
}

std::string json_parameter(const Parameter& value) {
  const auto typed = [](double number) { return marked_as_float(json_number(number)); };
  return to_text(value, {typed, json_string, ","});
}

std::optional<std::vector<std::string>> parse_json_strings(std::string_view json) {
  const Json list = parse_flat(json);
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), std::mem_fn(&Json::is_string)))
    return std::nullopt;
  return list.get<std::vector<std::string>>();
}

std::optional<double> parse_json_number(std::string_view json) {
  return to_number(parse_numbers(json));
}

std::optional<double> parse_json_field(std::string_view json, const std::string& key) {
  const Json object = parse_flat(json);
  if (!object.contains(key) || !object[key].is_number()) return std::nullopt;
  return object[key].get<double>();
}

std::optional<Parameter> parse_json_parameter(std::string_view json) {
  const bool is_text = json.starts_with('"');
  const Json value = is_text ? parse_flat(json) : parse_numbers(json);
  if (is_text && value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return Parameter(value.get<bool>());
  if (is_int64(value)) return value.get<std::int64_t>();
  if (!value.is_array()) return to_number(value);
  if (!value.empty() && std::all_of(value.begin(), value.end(), is_int64)) {
    return value.get<std::vector<std::int64_t>>();
  }
  std::vector<double> numbers;
  for (const Json& element : value) {
    const std::optional<double> number = to_number(element);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace alula
