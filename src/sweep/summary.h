#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sweep/plan.h"

namespace alula::sweep {

/// With neither, the trial is still to do.
struct TrialResult {
  std::optional<double> score;
  std::string error;
};

/// A setting's finished trials, summarised. A figure that too few of them leave open is NaN.
struct Standing {
  const Setting* setting;
  std::vector<int> trials;
  int rank = 0;  // from 1, and shared by equals; 0 without a finished trial
  int finished = 0;
  int failed = 0;
  double iqm, ci_low, ci_high, mean, min, max;

  /// Those six, with the names that the CSV and JSON give them.
  std::vector<std::pair<const char*, double>> figures() const;
};

/// The best interquartile mean comes first. `results` has an element for each trial.
std::vector<Standing> rank_settings(const Plan& plan, const std::vector<TrialResult>& results);

/// A row for each setting. No text in it is a formula to a spreadsheet.
std::string to_csv(const std::vector<Standing>& standings);

}  // namespace alula::sweep
