#pragma once

#include <string>
#include <vector>

#include "experiment/report/groups.h"

namespace alula::report {

/// All that the page shows, as JSON for templates/main.js that is safe in a script element. Curves
/// are thinned to bound its size.
std::string page_data(const std::vector<Comparison>& comparisons,
                      const std::vector<std::string>& warnings);

}  // namespace alula::report
