#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "experiment/report/stages.h"
#include "experiment/sweep/grid.h"
#include "run/run_folder.h"

namespace alula::report {
namespace {

namespace fs = std::filesystem;

fs::path full_path(const std::string& folder) {
  return (fs::absolute(folder) / "").lexically_normal().parent_path();
}

std::string last_parts(const fs::path& path, int count) {
  fs::path start = path;
  while (count-- > 0) start = start.parent_path();
  return (start.empty() ? path : path.lexically_relative(start)).string();
}

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size()) {
    text.replace(at, old.size(), with);
  }
  return text;
}

/// From the folder that all share, but above those that the user named only to tell runs apart.
void name_runs(std::vector<RunRecord>& runs) {
  fs::path shared = full_path(runs.front().folder).parent_path();
  std::set<fs::path> paths;
  for (const RunRecord& run : runs) {
    const fs::path parent = paths.insert(full_path(run.folder)).first->parent_path();
    while (*parent.lexically_relative(shared).begin() == "..") shared = shared.parent_path();
  }
  std::set<std::string> names;
  for (int parts = 1; names.size() < paths.size(); ++parts) {
    names.clear();
    for (RunRecord& run : runs) {
      run.name = last_parts(full_path(run.folder).lexically_relative(shared), run.depth + parts);
      names.insert(run.name);
    }
  }
}

}  // namespace

std::string without_path(std::string text, const std::string& path) {
  const std::string bare = path.substr(0, path.find_last_not_of('/') + 1);
  if (!bare.starts_with('/')) return text;
  return replaced(std::move(text), bare, last_parts(full_path(path), 1));
}

std::string without_flat_paths(std::string text) {
  for (std::size_t at = 0; (at = text.find("=_", at)) != std::string::npos;) {
    const std::size_t size = text.find_first_of(",/: ", at) - at;
    text.replace(at, size, "=" + sweep::short_hash(text.substr(at, size)));
  }
  return text;
}

void hide_paths(std::vector<RunRecord>& runs) {
  name_runs(runs);
  std::map<std::string, std::string> shown;  // by path
  std::map<std::string, int> uses;
  for (RunRecord& run : runs) {
    for (auto& [key, value] : run.settings) {
      if (!value.starts_with('/')) continue;
      std::string& end = shown[value];
      if (end.empty()) {
        const std::string file = last_parts(full_path(value), 1);
        end = last_parts(full_path(value), file == kPolicyFile || file == kBestPolicyFile ? 2 : 1);
        if (++uses[end] > 1) end += fmt::format(" ({})", uses[end]);
      }
      // A sweep names its folders after the values in its grid.
      run.name = replaced(run.name, "=" + sweep::safe_name(value), "=" + sweep::safe_name(end));
      value = end;
    }
    run.name = without_flat_paths(run.name);  // one that the sweep cut short
  }
}

}  // namespace alula::report
