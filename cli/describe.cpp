// The short commands: report, tasks, config and info.

#include "alula/report.h"
#include "alula/version.h"
#include "command.h"
#include "output.h"

namespace alula::cli {

int report(const Call& call) {
  const std::string out = call.text("--out");
  const Report made = detail::write_report(call.given.at("RUN"), out, call.hooks);
  for (const std::string& warning : made.warnings) warn(warning);
  if (call.has("--json")) {
    print_line(json_object({{"file", to_json(out)}, {"runs", std::to_string(made.runs)}}));
  } else {
    print_line(fmt::format("Wrote {}, on {} run{}", out, made.runs, made.runs > 1 ? "s" : ""));
  }
  return kSuccess;
}

int list_tasks(const Call& call) {
  Table rows = {{"TASK", "DEFAULT", "PRESETS", "GOAL"}};
  std::vector<std::string> objects;
  for (const auto& [name, summary, algorithm, presets] : detail::list_tasks()) {
    rows.push_back({name, algorithm, fmt::to_string(fmt::join(presets, " ")), summary});
    objects.push_back(json_object({{"name", to_json(name)},
                                   {"summary", to_json(summary)},
                                   {"default_algorithm", to_json(algorithm)},
                                   {"presets", json_strings(presets)}}));
  }
  call.has("--json") ? print_line(json_object({{"tasks", json_array(objects)}}))
                     : print_table(rows);
  return kSuccess;
}

int show_config(const Call& call) {
  const Config config = detail::preview_config(call.text("TASK"), call.config_flags(), call.hooks);
  JsonFields fields = json_fields(detail::list_keys(config));
  fields.emplace_back("env", json_object(json_fields(config.env)));
  call.has("--json") ? print_line(json_object(fields)) : detail::print(config.to_toml());
  return kSuccess;
}

int show_info(const Call& call) {
  const auto [simd, targets, threads, features, gpus] = detail::describe_machine(call.hooks);
  const auto or_none = [](const std::vector<std::string>& words, std::string_view separator) {
    return words.empty() ? "none" : fmt::to_string(fmt::join(words, separator));
  };
  if (call.has("--json")) {
    print_line(json_object({{"version", to_json(std::string(version()))},
                            {"simd", to_json(simd)},
                            {"simd_targets", json_strings(targets)},
                            {"threads", to_json(threads)},
                            {"features", json_strings(features)},
                            {"gpus", json_strings(gpus)}}));
  } else {
    print_table({{"version", std::string(version())},
                 {"simd", simd},
                 {"simd_targets", fmt::to_string(fmt::join(targets, " "))},
                 {"threads", std::to_string(threads)},
                 {"features", or_none(features, " ")},
                 {"gpus", or_none(gpus, ", ")},
                 {"note", "the CUDA back end has never run on a GPU, only on a stand-in for one"}});
  }
  return kSuccess;
}

}  // namespace alula::cli
