#pragma once

#include <string>
#include <vector>

#include "experiment/report/runs.h"

// A report gets passed around, so it holds no absolute path of the machine.

namespace alula::report {

/// The last part of a folder's path, even if that is written as ".".
std::string folder_name(const std::string& folder);

/// `text` with `name` in place of `path`, if that is absolute.
std::string without_path(std::string text, const std::string& path, const std::string& name);

/// Names each run by the end of its path, and cuts the paths among its settings to their ends.
/// What differed still does.
void hide_paths(std::vector<RunRecord>& runs);

}  // namespace alula::report
