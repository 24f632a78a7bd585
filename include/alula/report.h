#pragma once

#include <string>
#include <vector>

namespace alula {

struct Report {
  int runs = 0;
  std::vector<std::string> warnings{};  ///< What was left out, and why. The page has them too.
};

/// Writes one HTML page on every run in or below `folders`, which it only reads. Throws ConfigError
/// unless `path` ends in .html, FileError for a folder without a run, or WriteError.
Report write_report(const std::vector<std::string>& folders, const std::string& path);

}  // namespace alula
