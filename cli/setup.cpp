#include "setup.h"

#include "alula/errors.h"
#include "formats/value.h"

namespace alula::cli {

std::vector<Option> config_options() {
  return {{"TASK", "", "A task's name, or a configuration FILE.toml"},
          {"--algo", "NAME", "sac, td3 or ppo; each task has a default"},
          {"--seed", "N", "Decides every random draw"},
          {"--steps", "N", "Transitions to train for"},
          {"--threads", "N", "Threads to use; 0 chooses from the sizes"},
          {"--set", "KEY=VALUE", "Any key, or env.KEY for the task's own; may be repeated"}};
}

void apply_settings(const std::vector<std::string>& settings, Config& config) {
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      throw ConfigError("--set takes KEY=VALUE, not " + in_quotes(setting));
    }
    config.set(setting.substr(0, equals), setting.substr(equals + 1));
  }
}

Config config_flags(const Arguments& arguments) {
  Config flags;
  if (arguments.has("--algo")) flags.set("algorithm", arguments.text("--algo"));
  for (const std::string key : {"seed", "steps", "threads"}) {
    if (arguments.has("--" + key)) flags.set(key, arguments.text("--" + key));
  }
  apply_settings(arguments.all("--set"), flags);
  return flags;
}

std::string out_folder(const Arguments& arguments) {
  if (arguments.has("--out") && arguments.text("--out").empty()) {
    throw ConfigError("--out is empty; name a folder, or leave it out for one under runs/");
  }
  return arguments.text("--out");
}

}  // namespace alula::cli
