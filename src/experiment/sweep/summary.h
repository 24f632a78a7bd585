#pragma once

#include <string>
#include <vector>

#include "alula/sweep.h"

namespace alula::sweep {

/// Fills in each setting's figures and rank from its trials, and puts the best first.
void rank_settings(std::vector<SweepSetting>& settings);

/// A row for each setting. No text in it is a formula to a spreadsheet.
std::string to_csv(const SweepResult& result);

}  // namespace alula::sweep
