#include "alula/errors.h"
#include "command.h"
#include "experiment/setup.h"
#include "setup.h"
#include "signals.h"
#include "training.h"

namespace alula::cli {
namespace {

Run start(const ConfigFile& file, const std::string& folder, const Hooks& hooks) {
  try {
    RunParts parts = make_run_parts(file.config, hooks);
    defer_interrupts();
    return Run::start(file.config, folder, std::move(parts));
  } catch (const KeyError& error) {
    throw file.locate(error);
  }
}

int train(const Arguments& arguments, const Hooks& hooks) {
  const std::string folder = out_folder(arguments);
  const ConfigFile file = resolve_config(arguments.text("TASK"), config_flags(arguments), hooks);
  Run run = start(file, folder, hooks);
  return train_and_report(run, arguments);
}

}  // namespace

Command train_command() {
  std::vector<Option> options = config_options();
  options.push_back({"--out", "DIR", "The run's folder; runs/TASK-ALGO-TIME by default"});
  options.push_back(quiet_option());
  options.push_back(json_option());
  return {"train", "Train a policy", options, train};
}

}  // namespace alula::cli
