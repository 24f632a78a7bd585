#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace alula::report {

struct Report {
  std::string html;  // one page that needs nothing else
  std::size_t runs = 0;
  std::vector<std::string> warnings;  // what was left out, and why
};

/// A report on every run in or below `folders`, which it only reads. Throws FileError.
Report make_report(const std::vector<std::string>& folders);

}  // namespace alula::report
