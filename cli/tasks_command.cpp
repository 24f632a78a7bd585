#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "command.h"
#include "config/keys.h"
#include "output.h"
#include "tasks/registry.h"

namespace alula::cli {
namespace {

std::vector<std::string> presets_of(const Task& task) {
  std::vector<std::string> algorithms;
  for (const std::string_view algorithm : algorithm_names()) {
    if (task.preset(algorithm)) algorithms.emplace_back(algorithm);
  }
  return algorithms;
}

int list_tasks(const Arguments& arguments, const Hooks& /*hooks*/) {
  Table rows = {{"TASK", "DEFAULT", "PRESETS", "GOAL"}};
  std::vector<std::string> objects;
  for (const Task& task : all_tasks()) {
    std::vector<std::string> presets = presets_of(task);
    rows.push_back({task.name, task.default_algorithm, fmt::format("{}", fmt::join(presets, " ")),
                    task.summary});
    std::ranges::transform(presets, presets.begin(), json_string);
    objects.push_back(json_object({{"name", json_string(task.name)},
                                   {"summary", json_string(task.summary)},
                                   {"default_algorithm", json_string(task.default_algorithm)},
                                   {"presets", json_array(presets)}}));
  }
  if (arguments.has("--json")) {
    print_line(json_object({{"tasks", json_array(objects)}}));
  } else {
    print_table(rows);
  }
  return kSuccess;
}

}  // namespace

Command tasks_command() {
  return {"tasks", "List the tasks and their presets", {json_option()}, list_tasks};
}

}  // namespace alula::cli
