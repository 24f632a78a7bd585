#include "flight/logs/csv_table.h"

#include <algorithm>
#include <cmath>

#include "formats/value.h"

namespace alula::flight::log_reading {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

std::size_t closing_quote(std::string_view row, std::size_t opening) {
  std::size_t at = row.find('"', opening + 1);
  while (at != kNotFound && row.substr(at).starts_with("\"\"")) at = row.find('"', at + 2);
  return at;
}

/// Without the spaces and with the minus sign that typography put there.
std::string without_typography(std::string_view cell) {
  std::string plain;
  const auto skip = [&](std::string_view start) {
    const bool is_there = cell.starts_with(start);
    if (is_there) cell.remove_prefix(start.size());
    return is_there;
  };
  while (!cell.empty()) {
    if (skip("\u2212")) {
      plain += '-';
    } else if (!skip("\u00a0") && !skip("\u202f") && !skip("\u200b") && !skip("\ufeff")) {
      plain += cell.front();
      cell.remove_prefix(1);
    }
  }
  return std::string(trimmed(plain));
}

std::string plain_unit(std::string_view unit) {
  std::string plain = lower_case(unit);
  const auto respell = [&](std::string_view from, std::string_view to) {
    const std::size_t at = plain.find(from);
    if (at != kNotFound) plain.replace(at, from.size(), to);
  };
  std::erase(plain, ' ');
  for (const char* second : {"seconds", "second", "secs", "sec"}) respell(second, "s");
  for (const char* radian : {"radians", "radian"}) respell(radian, "rad");
  respell("^-", "-");
  respell("s-1", "/s");
  respell("s-2", "/s2");
  // "\xb2" is the ² of Windows-1252.
  for (const char* squared : {"s²", "s\xb2", "s^2", "s**2", "s/s"}) respell(squared, "s2");
  return plain;
}

std::optional<double> plain_number(std::string_view text) {
  const std::optional<Value> number = parse_number(text);
  if (!number) return std::nullopt;
  const auto* whole = std::get_if<std::int64_t>(&*number);
  return whole != nullptr ? static_cast<double>(*whole) : std::get<double>(*number);
}

}  // namespace

bool split_cells(std::string_view row, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  for (std::size_t start = 0; start <= row.size();) {
    start = std::min(row.find_first_not_of(' ', start), row.size());
    const bool is_quoted = row.substr(start).starts_with('"');
    const std::size_t quote = is_quoted ? closing_quote(row, start) : start;
    if (quote == kNotFound) return false;
    const std::size_t end = std::min(row.find(separator, quote), row.size());
    std::string_view cell = trimmed(row.substr(start, end - start));
    if (is_quoted && cell.ends_with('"')) cell = trimmed(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
    start = end + 1;
  }
  return true;
}

Heading read_heading(std::string_view cell) {
  if (cell.starts_with('#')) cell.remove_prefix(1);  // as NumPy writes a header
  std::string_view unit;
  const std::size_t bracket = cell.find_first_of("([");
  if (bracket != kNotFound && (cell.ends_with(')') || cell.ends_with(']'))) {
    unit = trimmed(cell.substr(bracket + 1, cell.size() - bracket - 2));
    cell = cell.substr(0, bracket);
  }
  std::string name = lower_case(without_typography(cell));
  std::ranges::replace_if(
      name, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return {name, std::string(unit)};
}

bool is_same_unit(std::string_view one, std::string_view other) {
  return plain_unit(one) == plain_unit(other);
}

std::optional<double> cell_number(std::string_view cell) {
  constexpr std::size_t kLongestNumber = 400;
  if (cell.empty()) return NAN;
  if (cell.size() > kLongestNumber) return std::nullopt;
  if (const auto number = plain_number(cell)) return number;

  std::string text = lower_case(without_typography(cell));
  const bool is_percentage = text.ends_with('%');
  if (is_percentage) text.pop_back();
  // Of a point and a comma, the first separates thousands.
  const std::size_t point = text.find('.');
  const std::size_t comma = text.find(',');
  if (point != kNotFound && comma != kNotFound) std::erase(text, point < comma ? '.' : ',');
  std::ranges::replace(text, ',', '.');
  if (const auto number = plain_number(text)) return *number / (is_percentage ? 100 : 1);

  for (const char* blank : {"", "-", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"}) {
    if (text == blank) return NAN;
  }
  return std::nullopt;
}

}  // namespace alula::flight::log_reading
