// An identification as people read it: in the terminal, the file's comments and the page.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "alula/detail/commands.h"
#include "flight/identify/stages.h"
#include "formats/json_text.h"
#include "formats/value.h"

namespace alula::identification {

std::string one_line(std::string_view text) {
  std::string line = valid_utf8(trimmed(text));
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, '?');
  return line;
}

std::string listed(const Texts& names) {
  if (names.size() < 2) return names.empty() ? "" : names[0];
  return fmt::format("{} and {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

std::string values_in_words(const IdentifiedFigure& figure) {
  Texts words;
  for (std::size_t i = 0; i < figure.values.size(); ++i) {
    words.push_back(fmt::format("{}", figure.values[i]));
    if (i < figure.uncertainties.size()) words[i] += fmt::format(" ± {}", figure.uncertainties[i]);
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

Texts reasons_in_words(const Identification& result) {
  std::vector<std::pair<std::string, Texts>> groups;  // a reason, and the figures that have it
  for (const IdentifiedFigure& figure : result.figures) {
    if (figure.source == "log") continue;
    auto group = std::ranges::find(groups, figure.reason, [](const auto& g) { return g.first; });
    if (group == groups.end()) group = groups.insert(group, {figure.reason, {}});
    group->second.push_back(figure.name);
  }
  Texts sentences;
  for (const auto& [reason, names] : groups) {
    const bool is_all = names.size() == result.figures.size();
    sentences.push_back(
        is_all ? reason : fmt::format("The logs do not determine {}: {}", listed(names), reason));
  }
  return sentences;
}

}  // namespace alula::identification

namespace alula {

std::vector<std::vector<std::string>> detail::figure_rows(const Identification& identification) {
  std::vector<std::vector<std::string>> rows;
  for (const IdentifiedFigure& figure : identification.figures) {
    const std::string source = figure.source == "log"        ? "measured"
                               : figure.source == "airframe" ? "as given"
                               : figure.source == "none"     ? "unknown"
                                                             : figure.source;
    rows.push_back({figure.name, figure.unit, source, identification::values_in_words(figure)});
  }
  return rows;
}

std::string detail::parameter_options(const Identification& identification) {
  std::string options;
  for (const auto& [key, value] : identification.parameters) {
    const std::string setting = fmt::format("env.{}={}", key, to_toml(value));
    options += " --set " + (setting.ends_with(']') ? "'" + setting + "'" : setting);
  }
  return options;
}

}  // namespace alula
