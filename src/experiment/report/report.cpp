#include "alula/report.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "alula/errors.h"
#include "experiment/report/stages.h"
#include "formats/value.h"
#include "formats/web_page.h"
#include "os/file.h"
#include "tasks/registry.h"

namespace alula {
namespace {

/// The ending keeps a slip from replacing one of a run's files.
void check_path(const std::filesystem::path& path) {
  const std::string ending = lower_case(path.extension().string());
  std::error_code ignored;
  if ((ending != ".html" && ending != ".htm") || std::filesystem::is_directory(path, ignored)) {
    throw ConfigError("a report must be a file that ends in .html, not " +
                      in_quotes(path.string()));
  }
}

std::vector<std::string> page_scripts() {
  const auto own = [](std::string_view name) {
    return fmt::format("src/experiment/report/templates/{}.js", name);
  };
  std::vector<std::string> scripts;
  for (const char* name : {"metrics", "selection", "curves", "results", "settings", "robustness",
                           "vectors", "pen", "camera", "player"}) {
    scripts.push_back(own(name));
  }
  std::set<std::string> scenes;
  for (const Task& task : all_tasks()) {
    if (task.scene.name.empty() || !scenes.insert(task.scene.script).second) continue;
    scripts.push_back(task.scene.script);
  }
  scripts.push_back(own("main"));
  return scripts;
}

}  // namespace

Report write_report(const std::vector<std::string>& folders, const std::string& path) {
  return detail::write_report(folders, path, {});
}

Report detail::write_report(const std::vector<std::string>& folders, const std::string& path,
                            const Hooks& hooks) {
  check_path(path);
  if (folders.empty()) throw ConfigError("a report needs the folder of a run or a sweep");
  std::vector<std::string> warnings;
  const std::vector<report::RunRecord> runs = report::find_runs(folders, warnings);
  std::vector<report::Comparison> comparisons = report::compare(runs);
  report::play_policies(comparisons, warnings);
  report::add_videos(comparisons, hooks, warnings);
  write_file(path, web::page("report", report::page_data(comparisons, warnings), page_scripts()));
  return {static_cast<int>(runs.size()), warnings};
}

}  // namespace alula
