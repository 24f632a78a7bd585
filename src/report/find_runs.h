#pragma once

#include <string>
#include <vector>

#include "report/run_record.h"

namespace alula::report {

/// Reads each run in or below `folders` once, and names it. What cannot be read goes to `warnings`.
/// Throws FileError if one of `folders` holds no run, or if none can be read.
std::vector<RunRecord> find_runs(const std::vector<std::string>& folders,
                                 std::vector<std::string>& warnings);

}  // namespace alula::report
