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

/// Replaces each `before`NAME`after` by an element `tag` that holds the file NAME.
void inline_files(std::string& page, std::string_view before, std::string_view after,
                  std::string_view tag) {
  for (std::size_t start = 0; (start = page.find(before, start)) != std::string::npos;) {
    const std::size_t name = start + before.size();
    const std::size_t end = page.find(after, name);
    const std::string element =
        fmt::format("<{0}>\n{1}</{0}>", tag, template_file(page.substr(name, end - name)));
    page.replace(start, end + after.size() - start, element);
    start += element.size();
  }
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

}  // namespace

ReportResult write_report(const std::vector<std::string>& folders, const std::string& path) {
  check_path(path);
  if (folders.empty()) throw ConfigError("a report needs the folder of a run or a sweep");
  std::vector<std::string> warnings;
  const std::vector<report::RunRecord> runs = report::find_runs(folders, warnings);
  std::vector<report::Comparison> comparisons = report::compare(runs);
  report::play_policies(comparisons, warnings);

  constexpr std::string_view kDataTag = R"(<script type="application/json" id="data">)";
  constexpr std::string_view kScenesTag = R"(<script id="scenes">)";
  std::string page(template_file("page.html"));
  inline_files(page, R"(<link rel="stylesheet" href=")", R"(">)", "style");
  inline_files(page, R"(<script src=")", R"("></script>)", "script");
  page.insert(page.find(kScenesTag) + kScenesTag.size(), scene_scripts());
  page.insert(page.find(kDataTag) + kDataTag.size(), report::page_data(comparisons, warnings));
  write_file(path, page);
  return {static_cast<int>(runs.size()), warnings};
}

}  // namespace alula
