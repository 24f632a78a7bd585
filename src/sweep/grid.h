#pragma once

#include <string>
#include <vector>

#include "io/value.h"

namespace alula::sweep {

/// One value of one key of the grid.
struct Choice {
  std::string key;   // a task parameter is "env.NAME"
  std::string text;  // as the user wrote it, which is how `--set` takes it
  Value value;       // in the key's type, so 1e-3 and 0.001 are the same

  /// The value for people: TOML, but a plain word has no quotes.
  std::string shown() const;
};

/// A choice for each key of the grid.
using Point = std::vector<Choice>;

/// Every combination of the values in each "KEY=V1,V2", the last key changing fastest; for no keys,
/// one empty point. Checks each value alone, and throws ConfigError.
std::vector<Point> grid_points(const std::vector<std::string>& axes);

/// Such as "gamma=0.9 activation=tanh".
std::string describe(const Point& point);

/// For each point, a folder's name that any file system takes and tells from the others. That of
/// the empty point is empty.
std::vector<std::string> folder_names(const std::vector<Point>& points);

/// `text` with an underscore for whatever a file system or a shell might mind.
std::string safe_name(std::string text);

/// Eight hexadecimal digits that stand for `text` in a name.
std::string short_hash(const std::string& text);

}  // namespace alula::sweep
