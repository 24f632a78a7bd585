#include "sweep/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/statistics.h"

namespace alula::sweep {
namespace {

Standing summarise(const Plan& plan, int setting, const std::vector<TrialResult>& results) {
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  Standing standing{&plan.settings[setting], {}, 0, 0, 0, kNaN, kNaN, kNaN, kNaN, kNaN, kNaN};
  std::vector<double> scores;
  for (int trial = setting; trial < plan.trials();
       trial += static_cast<int>(plan.settings.size())) {
    standing.trials.push_back(trial);
    if (results[trial].score) scores.push_back(*results[trial].score);
    if (!results[trial].error.empty()) ++standing.failed;
  }
  standing.finished = static_cast<int>(scores.size());
  if (scores.empty()) return standing;
  standing.iqm = interquartile_mean(scores);
  standing.mean = std::accumulate(scores.begin(), scores.end(), 0.0) / standing.finished;
  standing.min = *std::min_element(scores.begin(), scores.end());
  standing.max = *std::max_element(scores.begin(), scores.end());
  if (scores.size() == 1) return standing;  // an interval of no width would claim certainty
  const Interval interval = bootstrap_interval(scores);
  standing.ci_low = interval.low;
  standing.ci_high = interval.high;
  return standing;
}

std::string text_cell(std::string_view text) {
  // Quotes do not stop a spreadsheet from running a formula; an apostrophe does.
  const bool may_be_formula =
      !text.empty() && (static_cast<unsigned char>(text.front()) <= ' ' ||
                        std::string_view("=+-@").find(text.front()) != std::string_view::npos);
  std::string cell = may_be_formula ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string value_cell(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return text_cell(*text);
  const Value floats = as_floats(value);
  const auto* number = std::get_if<double>(&floats);
  return number && std::isfinite(*number) ? to_toml(value) : text_cell(to_toml(value));
}

}  // namespace

std::vector<std::pair<const char*, double>> Standing::figures() const {
  return {{"iqm", iqm},   {"ci_low", ci_low}, {"ci_high", ci_high},
          {"mean", mean}, {"min", min},       {"max", max}};
}

std::vector<Standing> rank_settings(const Plan& plan, const std::vector<TrialResult>& results) {
  std::vector<Standing> standings;
  for (int setting = 0; setting < static_cast<int>(plan.settings.size()); ++setting) {
    standings.push_back(summarise(plan, setting, results));
  }
  std::stable_sort(standings.begin(), standings.end(), [](const Standing& a, const Standing& b) {
    return a.finished > 0 && (b.finished == 0 || a.iqm > b.iqm);
  });
  for (std::size_t i = 0; i < standings.size() && standings[i].finished > 0; ++i) {
    const bool is_tied = i > 0 && standings[i].iqm == standings[i - 1].iqm;
    standings[i].rank = is_tied ? standings[i - 1].rank : static_cast<int>(i + 1);
  }
  return standings;
}

std::string to_csv(const std::vector<Standing>& standings) {
  std::string csv = "rank";
  for (const Choice& choice : standings.front().setting->point) csv += "," + text_cell(choice.key);
  for (const auto& [name, figure] : standings.front().figures()) csv += fmt::format(",{}", name);
  csv += ",finished,failed,folder\n";
  for (const Standing& standing : standings) {
    if (standing.rank > 0) csv += std::to_string(standing.rank);
    for (const Choice& choice : standing.setting->point) csv += "," + value_cell(choice.value);
    for (const auto& [name, figure] : standing.figures()) {
      csv += std::isfinite(figure) ? fmt::format(",{}", figure) : ",";
    }
    const std::string& name = standing.setting->name;
    csv += fmt::format(",{},{},{}\n", standing.finished, standing.failed,
                       text_cell(name.empty() ? "." : name));
  }
  return csv;
}

}  // namespace alula::sweep
