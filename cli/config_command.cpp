#include "command.h"
#include "config/keys.h"
#include "experiment/setup.h"
#include "output.h"
#include "setup.h"
#include "tasks/registry.h"

namespace alula::cli {
namespace {

std::string to_json(const Config& config) {
  JsonFields fields;
  for (const Key& key : all_keys()) {
    if (const auto value = key.get(config)) fields.emplace_back(key.name, json_value(*value));
  }
  JsonFields env;
  for (const auto& [name, value] : config.env) env.emplace_back(name, json_value(value));
  fields.emplace_back("env", json_object(env));
  return json_object(fields);
}

int show_config(const Arguments& arguments, const Hooks& hooks) {
  const Config config =
      resolve_config(arguments.text("TASK"), config_flags(arguments), hooks).config;
  const std::string task = config.task.value_or("");
  // Only making it shows whether a Gymnasium id and its keywords are right.
  if (!find_task(task)) make_outside_env(task, 1, config.env, {}, 0, hooks);
  print(arguments.has("--json") ? to_json(config) + "\n" : config.to_toml());
  return kSuccess;
}

}  // namespace

Command config_command() {
  std::vector<Option> options = config_options();
  options.push_back({"--out", "DIR", "Ignored, so that any train command can be previewed"});
  options.push_back({"--quiet", "", "Ignored likewise"});
  options.push_back(json_option());
  return {"config", "Print the resolved configuration as commented TOML", options, show_config};
}

}  // namespace alula::cli
