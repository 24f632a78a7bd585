#include "io/json_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "io/value.h"

namespace alula {
namespace {

using Json = nlohmann::json;

bool is_plain_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  });
}

/// Never builds an array or object, whose memory could be many times that of its text.
Json parse_scalar(std::string_view json) {
  if (json.find_first_of("[{") < json.find('"')) return nullptr;
  return Json::parse(json.begin(), json.end(), nullptr, false);
}

/// Where the first comma outside a string is, or the end.
std::size_t end_of_element(std::string_view json) {
  bool is_in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (json[i] == ',' && !is_in_string) return i;
    if (json[i] == '"') is_in_string = !is_in_string;
    if (json[i] == '\\') ++i;
  }
  return json.size();
}

template <class T>
std::optional<std::vector<T>> parse_list(std::string_view json,
                                         std::optional<T> (*parse)(std::string_view)) {
  if (!json.starts_with('[') || !json.ends_with(']')) return std::nullopt;
  json = trimmed(json.substr(1, json.size() - 2));
  std::vector<T> list;
  while (!json.empty()) {
    const std::size_t end = end_of_element(json);
    std::optional<T> element = parse(trimmed(json.substr(0, end)));
    if (!element) return std::nullopt;
    list.push_back(std::move(*element));
    json.remove_prefix(std::min(end + 1, json.size()));
  }
  return list;
}

template <class T, class Write>
std::string json_list(const std::vector<T>& list, Write write) {
  std::string json = "[";
  for (const T& element : list) json += (json.size() > 1 ? "," : "") + write(element);
  return json + "]";
}

std::optional<std::string> parse_json_string(std::string_view json) {
  const Json value = parse_scalar(json);
  if (!value.is_string()) return std::nullopt;
  return value.get<std::string>();
}

std::optional<std::int64_t> parse_json_integer(std::string_view json) {
  const std::optional<Value> number =
      parse_scalar(json).is_number() ? parse_number(json) : std::nullopt;
  if (!number || !std::holds_alternative<std::int64_t>(*number)) return std::nullopt;
  return std::get<std::int64_t>(*number);
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  return parse_json_string(json_string(text)).value_or("");
}

std::string json_string(std::string_view text) {
  if (is_plain_ascii(text)) return '"' + std::string(text) + '"';
  return Json(std::string(text)).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string json_strings(const std::vector<std::string>& texts) {
  return json_list(texts, json_string);
}

std::string json_number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  if (value == 0 && std::signbit(value)) return "-0.0";  // "-0" would be read as an integer
  return fmt::format("{}", value);
}

std::string json_parameter(const Parameter& value) {
  const auto integer = [](std::int64_t whole) { return std::to_string(whole); };
  const auto real = [](double number) { return marked_as_float(json_number(number)); };
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return integer(*whole);
  if (const auto* number = std::get_if<double>(&value)) return real(*number);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* text = std::get_if<std::string>(&value)) return json_string(*text);
  if (const auto* list = std::get_if<std::vector<double>>(&value)) return json_list(*list, real);
  return json_list(std::get<std::vector<std::int64_t>>(value), integer);
}

std::optional<std::vector<std::string>> parse_json_strings(std::string_view json) {
  return parse_list(json, parse_json_string);
}

std::optional<double> parse_json_number(std::string_view json) {
  if (json == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (json == "Infinity") return std::numeric_limits<double>::infinity();
  if (json == "-Infinity") return -std::numeric_limits<double>::infinity();
  const Json value = parse_scalar(json);
  if (!value.is_number()) return std::nullopt;
  return value.get<double>();
}

std::optional<Parameter> parse_json_parameter(std::string_view json) {
  if (json == "true" || json == "false") return Parameter(json == "true");
  if (json.starts_with('"')) return parse_json_string(json);
  if (const auto whole = parse_json_integer(json)) return *whole;
  if (!json.starts_with('[')) return parse_json_number(json);
  const auto integers = parse_list(json, parse_json_integer);
  if (integers && !integers->empty()) return *integers;
  return parse_list(json, parse_json_number);
}

}  // namespace alula
