#pragma once

#include <string>
#include <vector>

#include "report/groups.h"
#include "report/showcase.h"

namespace alula::report {

/// All that the page shows, as JSON for templates/main.js. Curves are thinned to bound its size.
std::string page_data(const std::vector<Comparison>& comparisons, const Showcases& showcases,
                      const std::vector<std::string>& warnings);

}  // namespace alula::report
