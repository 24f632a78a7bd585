#include "alula/report.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "alula/errors.h"
#include "core/embedded.h"
#include "experiment/report/stages.h"
#include "formats/value.h"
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

std::string_view template_file(std::string_view name) {
  return embedded_file(fmt::format("src/experiment/report/templates/{}", name)).value();
}

std::string scene_scripts() {
  std::set<std::string> files;
  std::string text;
  for (const Task& task : all_tasks()) {
    if (task.scene.name.empty() || !files.insert(task.scene.script).second) continue;
    text += embedded_file(task.scene.script).value();
  }
  return text;
}

/// page.html with each {{NAME}} replaced: by `data`, the tasks' scenes or the file of that name.
std::string fill_page(const std::string& data) {
  std::string page(template_file("page.html"));
  for (std::size_t start = 0; (start = page.find("{{", start)) != std::string::npos;) {
    const std::string name = page.substr(start + 2, page.find("}}", start) - start - 2);
    const std::string text = name == "data"     ? data
                             : name == "scenes" ? scene_scripts()
                                                : std::string(template_file(name));
    page.replace(start, name.size() + 4, text);
    start += text.size();
  }
  return page;
}

}  // namespace

ReportResult write_report(const std::vector<std::string>& folders, const std::string& path) {
  check_path(path);
  if (folders.empty()) throw ConfigError("a report needs the folder of a run or a sweep");
  std::vector<std::string> warnings;
  const std::vector<report::RunRecord> runs = report::find_runs(folders, warnings);
  std::vector<report::Comparison> comparisons = report::compare(runs);
  report::play_policies(comparisons, warnings);
  write_file(path, fill_page(report::page_data(comparisons, warnings)));
  return {static_cast<int>(runs.size()), warnings};
}

}  // namespace alula
