#include "report/page.h"

#include <fmt/format.h>

#include <set>

#include "core/embedded.h"
#include "tasks/registry.h"

namespace alula::report {
namespace {

std::string_view template_file(std::string_view name) {
  return embedded_file(fmt::format("src/report/templates/{}", name)).value();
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

/// Inside a script element only '<' can start markup, and JSON has it only within strings.
std::string inert(std::string_view json) {
  std::string text;
  text.reserve(json.size());
  for (const char letter : json) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

}  // namespace

std::string assemble_page(std::string_view json) {
  constexpr std::string_view kDataTag = R"(<script type="application/json" id="data">)";
  constexpr std::string_view kScenesTag = R"(<script id="scenes">)";
  std::string page(template_file("page.html"));
  inline_files(page, R"(<link rel="stylesheet" href=")", R"(">)", "style");
  inline_files(page, R"(<script src=")", R"("></script>)", "script");
  page.insert(page.find(kScenesTag) + kScenesTag.size(), scene_scripts());
  return page.insert(page.find(kDataTag) + kDataTag.size(), inert(json));
}

}  // namespace alula::report
