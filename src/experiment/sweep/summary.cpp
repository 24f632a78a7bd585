#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/statistics.h"
#include "experiment/sweep/folder.h"
#include "formats/value.h"

namespace alula::sweep {
namespace {

void summarise(SweepSetting& setting) {
  std::vector<double> scores;
  for (const SweepTrial& trial : setting.trials) {
    if (trial.mean_return) scores.push_back(*trial.mean_return);
    if (!trial.error.empty()) ++setting.failed;
  }
  setting.finished = static_cast<int>(scores.size());
  if (scores.empty()) return;
  setting.iqm = interquartile_mean(scores);
  setting.mean = std::accumulate(scores.begin(), scores.end(), 0.0) / setting.finished;
  setting.min = std::ranges::min(scores);
  setting.max = std::ranges::max(scores);
  if (scores.size() == 1) return;  // an interval of no width would claim certainty
  const Interval interval = bootstrap_interval(scores);
  setting.ci_low = interval.low;
  setting.ci_high = interval.high;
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

void rank_settings(std::vector<SweepSetting>& settings) {
  for (SweepSetting& setting : settings) summarise(setting);
  std::ranges::stable_sort(settings, [](const SweepSetting& a, const SweepSetting& b) {
    return a.finished > 0 && (b.finished == 0 || a.iqm > b.iqm);
  });
  for (std::size_t i = 0; i < settings.size() && settings[i].finished > 0; ++i) {
    const bool is_tied = i > 0 && settings[i].iqm == settings[i - 1].iqm;
    settings[i].rank = is_tied ? settings[i - 1].rank : static_cast<int>(i + 1);
  }
}

}  // namespace

void write_summary(const OpenFolder& folder, Sweep& result) {
  rank_settings(result.settings);
  std::string csv = "rank";
  for (const auto& [key, value] : result.settings.front().grid) csv += "," + text_cell(key);
  csv += ",iqm,ci_low,ci_high,mean,min,max,finished,failed,folder\n";
  for (const SweepSetting& each : result.settings) {
    if (each.rank > 0) csv += std::to_string(each.rank);
    for (const auto& [key, value] : each.grid) csv += "," + value_cell(value);
    for (const double figure :
         {each.iqm, each.ci_low, each.ci_high, each.mean, each.min, each.max}) {
      csv += std::isfinite(figure) ? fmt::format(",{}", figure) : ",";
    }
    const std::string run = each.trials.front().run.substr(result.folder.size() + 1);
    const std::string name = each.grid.empty() ? "." : run.substr(0, run.find('/'));
    csv += fmt::format(",{},{},{}\n", each.finished, each.failed, text_cell(name));
  }
  write_file(folder.file(kSummaryFile), csv, Durability::kCached);
}

}  // namespace alula::sweep
