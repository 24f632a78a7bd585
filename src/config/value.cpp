#include "config/value.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <locale>
#include <sstream>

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

Parameter to_parameter(const Value& value) {
  return std::visit(
      []<class T>(const T& held) -> Parameter {
        if constexpr (std::is_same_v<T, std::int64_t>) {
          return static_cast<double>(held);
        } else {
          return held;
        }
      },
      value);
}

Value from_parameter(const Parameter& parameter) {
  return std::visit([](const auto& held) { return Value(held); }, parameter);
}

std::string to_toml(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* number = std::get_if<double>(&value)) return toml_float(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return toml_string(*text);
  std::string list;
  for (const double number : std::get<std::vector<double>>(value)) {
    if (!list.empty()) list += ", ";
    list += toml_float(number);
  }
  return "[" + list + "]";
}

std::optional<Value> parse_number(std::string_view text) {
  text = trimmed(text);
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) {
    return std::nullopt;
  }
  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (error == std::errc() && end == text.data() + text.size()) return whole;

  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  double number = 0;
  if (stream >> number && stream.eof()) return number;
  return std::nullopt;
}

Parameters with_numbers_unquoted(Parameters parameters) {
  for (auto& [name, parameter] : parameters) {
    const auto* text = std::get_if<std::string>(&parameter);
    const std::optional<Value> number = text ? parse_number(*text) : std::nullopt;
    if (number) parameter = to_parameter(*number);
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
