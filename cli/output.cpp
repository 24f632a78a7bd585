#include "output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdio>

#include "formats/json_text.h"
#include "formats/value.h"
#include "os/file.h"

namespace alula::cli {

void print(std::string_view text) {
  const bool is_written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
  // A reader such as `head` may leave once it has seen enough.
  if ((!is_written || std::fflush(stdout) != 0) && errno != EPIPE) {
    throw_write_error("the standard output", errno);
  }
}

void print_line(std::string_view text) { print(fmt::format("{}\n", text)); }

void print_table(const Table& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}  ", row[i], widths[i]);
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void note(std::string_view text) { std::fputs(fmt::format("{}\n", text).c_str(), stderr); }

void warn(const std::string& warning) {
  if (!warning.empty()) note("Warning: " + warning);
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '/' || letter == '.' || letter == '-' ||
           letter == '_';
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

std::string json_string(std::string_view text) { return alula::json_string(text); }

std::string json_value(const Parameter& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return json_string(*text);
  // JSON spells the rest as TOML does, but has neither nan nor inf.
  const std::string toml = to_toml(value);
  return toml.find('n') == std::string::npos ? toml : json_string(toml);
}

std::string json_number(double number) {
  return std::isfinite(number) ? marked_as_float(alula::json_number(number)) : "null";
}

std::string json_array(const std::vector<std::string>& elements) {
  return fmt::format("[{}]", fmt::join(elements, ", "));
}

std::string json_object(const JsonFields& fields) {
  std::vector<std::string> members;
  members.reserve(fields.size());
  for (const auto& [name, value] : fields) {
    members.push_back(fmt::format("{}: {}", json_string(name), value));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

}  // namespace alula::cli
