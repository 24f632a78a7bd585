#include "output.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstring>

#include "alula/detail/process.h"

namespace alula::cli {

void print_line(std::string_view text) { detail::print(fmt::format("{}\n", text)); }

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
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || std::strchr("/.-_", c); };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

std::string json_number(double number) {
  if (!std::isfinite(number)) return "null";
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string json_strings(std::vector<std::string> texts) {
  for (std::string& text : texts) text = to_json(text);
  return json_array(texts);
}

std::string json_array(const std::vector<std::string>& elements) {
  return fmt::format("[{}]", fmt::join(elements, ", "));
}

std::string json_object(const JsonFields& fields) {
  std::vector<std::string> members;
  members.reserve(fields.size());
  for (const auto& [name, value] : fields) {
    members.push_back(fmt::format("{}: {}", to_json(name), value));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

}  // namespace alula::cli
