#pragma once

#include <vector>

#include "sweep/summary.h"

namespace alula::cli {

void print_sweep_table(const sweep::Plan& plan, const std::vector<sweep::Standing>& standings,
                       double seconds);

void print_sweep_json(const sweep::Plan& plan, const std::vector<sweep::Standing>& standings,
                      const std::vector<sweep::TrialResult>& results, double seconds);

}  // namespace alula::cli
