#include "formats/value.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <locale>
#include <sstream>

#include "alula/errors.h"

namespace alula {
namespace {

bool is_control(char letter) { return static_cast<unsigned char>(letter) < 0x20 || letter == 0x7f; }

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (is_control(letter)) {
      result += fmt::format("\\u{:04x}", static_cast<int>(letter));
      continue;
    }
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result + '"';
}

std::string toml_float(double number) {
  // fmt gives the shortest digits that read back, and an exponent before int64 would overflow.
  return number == 0 && std::signbit(number) ? "-0.0" : fmt::format("{}", number);
}

}  // namespace

Value as_floats(Value value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value)) {
    return std::vector<double>(list->begin(), list->end());
  }
  return value;
}

double as_number(const Parameter& value) {
  const Value floats = as_floats(value);
  if (const auto* number = std::get_if<double>(&floats)) return *number;
  throw ConfigError("the parameter must be a number, not " + to_toml(value));
}

std::vector<double> as_numbers(const Parameter& value) {
  const Value floats = as_floats(value);
  if (const auto* list = std::get_if<std::vector<double>>(&floats)) return *list;
  throw ConfigError("the parameter must be a list of numbers, not " + to_toml(value));
}

std::string to_text(const Value& value, const Notation& notation) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* number = std::get_if<double>(&value)) return notation.number(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return notation.text(*text);
  if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value)) {
    return fmt::format("[{}]", fmt::join(*list, notation.separator));
  }
  std::string list;
  for (const double number : std::get<std::vector<double>>(value)) {
    list.append(list.empty() ? "" : notation.separator).append(notation.number(number));
  }
  return "[" + list + "]";
}

std::string to_toml(const Value& value) { return to_text(value, {toml_float, toml_string, ", "}); }

std::string to_typed_toml(const Value& value) {
  const auto typed = [](double number) { return marked_as_float(toml_float(number)); };
  return to_text(value, {typed, toml_string, ", "});
}

std::string marked_as_float(std::string number) {
  if (number.find_first_not_of("-0123456789") == std::string::npos) number += ".0";
  return number;
}

std::optional<Value> parse_number(std::string_view text) {
  text = trimmed(text);
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) {
    return std::nullopt;
  }
  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (error == std::errc() && end == text.data() + text.size()) return whole;

  double number = 0;
#ifdef __cpp_lib_to_chars  // Many times faster than a stream, but libc++ has it only for integers.
  const auto fast = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fast.ec == std::errc() && fast.ptr == text.data() + text.size()) return number;
#endif
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  if (stream >> number && stream.eof()) return number;
  return std::nullopt;
}

Parameters with_numbers_unquoted(Parameters parameters) {
  for (auto& [name, parameter] : parameters) {
    const auto* text = std::get_if<std::string>(&parameter);
    const std::optional<Value> number = text ? parse_number(*text) : std::nullopt;
    if (number) parameter = as_floats(*number);
  }
  return parameters;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string result = "'";
  for (const char letter : text) {
    const bool starts_character = (static_cast<unsigned char>(letter) & 0xc0U) != 0x80U;
    if (result.size() > kLongest && starts_character) return result + "...'";
    result += is_control(letter) ? '?' : letter;
  }
  return result + "'";
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

}  // namespace alula
