#pragma once

#include <string>
#include <vector>

#include "alula/sweep.h"

namespace alula::sweep {

/// A value for each key of the grid.
using Point = decltype(SweepSetting::grid);

/// The number of combinations. Throws ConfigError for keys that make no grid.
int count_points(const Grid& grid);

/// The last key changes fastest. Values are in their key's type, so 1e-3 and 0.001 are the same.
/// Throws ConfigError for a bad key or value.
Point point_at(const Grid& grid, int index);

/// Such as "gamma=0.9 activation=tanh".
std::string describe(const Point& point);

/// `message`, after the point that it is about if there is a grid.
std::string about(const Point& point, const std::string& message);

/// For each point, a folder's name that any file system takes and tells from the others. That of
/// the empty point is empty.
std::vector<std::string> folder_names(const Grid& grid);

/// `text` with an underscore for whatever a file system or a shell might mind.
std::string safe_name(std::string text);

/// Eight hexadecimal digits that stand for `text` in a name.
std::string short_hash(const std::string& text);

}  // namespace alula::sweep
