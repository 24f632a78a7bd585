// The command line: its commands and options, and how it is parsed.

#include "alula/program.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <cstring>
#include <filesystem>

#include "alula/version.h"
#include "command.h"
#include "output.h"

#ifndef ALULA_MPI_MODULE
#define ALULA_MPI_MODULE ""
#endif

namespace alula::cli {
namespace {

struct Option {
  std::string name;        // "--seed", or without dashes a positional argument
  std::string value_name;  // "N"; empty for a flag or a positional argument
  std::string help;
  bool is_required = false;  // a positional argument always is
  bool takes_many = false;   // for the last positional argument
};

struct Command {
  std::string name;
  std::string summary;
  int (*run)(const Call& call);
  std::vector<Option> options;
};

std::vector<Command> all_commands() {
  const Option task{"TASK", "", "A task's name, or a configuration FILE.toml"};
  const Option policy{"RUN", "", "A run's folder, or a policy file"};
  const Option algo{"--algo", "NAME", "sac, td3, ppo or apg; each task has a default"};
  const Option seed{"--seed", "N", "Decides every random draw"};
  const Option steps{"--steps", "N", "Transitions to train for"};
  const Option threads{"--threads", "N", "Threads to use; 0 chooses from the sizes"};
  const Option set{"--set", "KEY=VALUE", "Any key, or env.KEY for the task's own; may be repeated"};
  const Option imports{"--import", "MODULE", "A Python module that registers the environment"};
  const Option mpi{"--mpi", "", "Share the run's shards among the ranks that mpirun has started"};
  const Option quiet{"--quiet", "", "Show no progress"};
  const Option json{"--json", "", "Print the result as one JSON object"};
  const std::string episodes = fmt::format("; {} by default", kDefaultEpisodes);
  const std::string formats = fmt::format("{}", fmt::join(detail::export_format_names(), ", "));
  // clang-format off
  return {
      {"train", "Train a policy", train,
       {task, algo, seed, steps, threads, set,
        {"--out", "DIR", "The run's folder; runs/TASK-ALGO-TIME by default"},
        {"--overwrite", "", "Replace the run that is in that folder"},
        mpi, imports, quiet, json}},
      {"resume", "Continue or extend a run", resume,
       {{"RUN", "", "The run's folder"},
        {"--steps", "N", "A new total of transitions"},
        {"--threads", "N", "Threads to use; the result does not depend on it"},
        {"--set", "KEY=VALUE", "Go on with another value of a key or env.KEY; may be repeated"},
        mpi, imports, quiet, json}},
      {"eval", "Evaluate a policy on the task that it was trained on", eval,
       {policy,
        {"--episodes", "N", "Episodes to run" + episodes},
        {"--seed", "N", "Decides the episodes; 0 by default"},
        {"--set", "env.KEY=VALUE", "Change a parameter of the task; may be repeated"},
        {"--robustness", "", "For flight tasks: push mass, thrust, lag, delay and wind in turn"},
        {"--video", "FILE.mp4", "Film the first episode, in a Gymnasium environment that renders"},
        imports, json}},
      {"export", "Write a policy as plain C, as ONNX or for an autopilot", export_policy,
       {policy,
        {"--format", "NAME", "What to write: " + formats, true},
        {"--out", "PATH", "A file, or a folder for a format of several files such as c", true},
        {"--name", "NAME", "For c: names the files and starts every identifier; policy by default"},
        json}},
      {"recipe", "Size a learner for a microcontroller, and write its header", write_recipe,
       {task, algo, seed, steps, set,
        {"--out", "FILE.h", "The header to write; without it, only the sizes are printed"},
        imports, json}},
      {"sweep", "Train several seeds of a grid of settings, and rank them", sweep,
       {task, algo,
        {"--seed", "N", "The first seed"},
        steps,
        {"--threads", "N", "Threads for each trial; 1 by default"},
        set,
        {"--seeds", "N", "Trials of each setting, counting up from --seed", true},
        {"--grid", "KEY=V1,V2", "Values to try, with all those of other keys; may be repeated"},
        {"--episodes", "N", "Episodes that score a trial" + episodes},
        {"--out", "DIR", "The sweep's folder; runs/TASK-sweep-HASH by default"},
        {"--jobs", "N", "Trials at once; 0, the default, for all cores. Under MPI it is per rank, "
                        "and 1 by default"},
        {"--local", "", "Use this process's own workers, even if it is an MPI rank"},
        imports, quiet, json}},
      {"report", "Write one HTML page with curves, results and a replay", report,
       {{"RUN", "", "Folders of runs or sweeps, or that hold them", true, /*takes_many=*/true},
        {"--out", "FILE.html", "The page to write", true},
        imports, json}},
      {"identify", "Measure an airframe from flight logs", identify_airframe,
       {{"LOG", "", "PX4 ULog, Crazyflie micro-SD or CSV files of one vehicle", true,
         /*takes_many=*/true},
        {"--airframe", "NAME|FILE", "Its mass and rotors, and figures for what the logs cannot tell",
         true},
        {"--out", "FILE.toml", "The airframe to write; a page on the fit goes beside it", true},
        json}},
      {"tasks", "List the tasks and their presets", list_tasks, {json}},
      {"config", "Print the resolved configuration as commented TOML", show_config,
       {task, algo, seed, steps, threads, set,
        {"--out", "DIR", "Ignored, so that any train command can be previewed"},
        {"--quiet", "", "Ignored likewise"},
        {"--overwrite", "", "Ignored likewise"},
        {"--mpi", "", "Ignored likewise"},
        imports, json}},
      {"info", "Show the version, SIMD target, threads and optional features", show_info, {json}}};
  // clang-format on
}

void declare(const Option& option, CLI::App& parser) {
  const bool is_positional = !option.name.starts_with('-');
  if (!is_positional && option.value_name.empty()) {
    parser.add_flag(option.name)->description(option.help)->disable_flag_override();
    return;
  }
  CLI::Option* declared = parser.add_option(option.name)->description(option.help);
  declared->type_name(option.value_name)->required(is_positional || option.is_required);
  if (!is_positional) declared->take_all()->allow_extra_args(false);
  if (option.takes_many) declared->expected(1, -1)->allow_extra_args();
}

/// Names the first word that the parser had no use for, with the nearest one that it has.
void refuse_leftovers(const CLI::App& parser, const auto& choices) {
  const std::vector<std::string> leftovers = parser.remaining();
  if (leftovers.empty()) return;
  std::string word = leftovers.front();
  if (word.starts_with('-')) word = word.substr(0, word.find('='));
  const bool is_command = parser.get_parent() == nullptr;
  const std::string program = (is_command ? "" : "alula ") + parser.get_name();
  const char* kind = word.starts_with('-') ? "unknown option"
                     : is_command          ? "unknown command"
                                           : "unexpected argument";
  std::vector<std::string> known;
  for (const auto& choice : choices) known.push_back(choice.name);
  const std::string guess = detail::suggest(word, known);
  throw ConfigError(fmt::format("{} {}{}", kind, detail::quote(word),
                                guess.empty() ? fmt::format("; see '{} --help'", program) : guess));
}

void import_modules(const Call& call) {
  if (!call.has("--import")) return;
  if (!call.hooks.import_module) {
    throw ConfigError("--import needs the alula program that the Python package installs");
  }
  for (const std::string& name : call.given.at("--import")) call.hooks.import_module(name);
}

int parse_and_run(int argc, const char* const* argv, Call& call) {
  CLI::App program("Trains control policies with deep reinforcement learning.", call.program);
  program.set_version_flag("--version", fmt::format("alula {}", version()));
  program.allow_extras()->require_subcommand(0, 1);
  const std::vector<Command> commands = all_commands();
  for (const Command& command : commands) {
    CLI::App* parser = program.add_subcommand(command.name, command.summary);
    for (const Option& option : command.options) declare(option, *parser);
  }

  try {
    program.parse(argc, argv);
  } catch (const CLI::CallForVersion& request) {
    print_line(request.what());
    return kSuccess;
  } catch (const CLI::Success&) {
    detail::print(program.help());
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = program.get_subcommands();
    throw ConfigError(
        fmt::format("{}; see '{} --help'", error.what(),
                    chosen.empty() ? call.program : "alula " + chosen[0]->get_name()));
  }

  refuse_leftovers(program, commands);
  for (const Command& command : commands) {
    const CLI::App& parser = *program.get_subcommand(command.name);
    if (!parser.parsed()) continue;
    for (const Option& option : command.options) {
      call.given[option.name] = parser.get_option(option.name)->results();
    }
    refuse_leftovers(parser, command.options);
    import_modules(call);
    return command.run(call);
  }
  std::fputs(program.help().c_str(), stderr);
  return kBadInput;
}

/// Messages hint at commands such as 'alula resume', which a user's program has under its own name.
int fail(int status, std::string message, const Call& call) {
  for (const Command& command : all_commands()) {
    const std::size_t hint = message.rfind("'alula " + command.name);
    if (hint != std::string::npos) message.replace(hint + 1, std::strlen("alula"), call.program);
  }
  note("alula: " + message);
  return status;
}

}  // namespace

Config Call::config_flags() const {
  Config flags;
  if (has("--algo")) flags.set("algorithm", text("--algo"));
  for (const std::string key : {"seed", "steps", "threads"}) {
    if (has("--" + key)) flags.set(key, text("--" + key));
  }
  return with_settings(flags);
}

Config Call::with_settings(Config config) const {
  for (const std::string& setting : given.at("--set")) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      throw ConfigError("--set takes KEY=VALUE, not " + detail::quote(setting));
    }
    config.set(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return config;
}

std::string Call::out_folder() const {
  if (has("--out") && text("--out").empty()) {
    throw ConfigError("--out is empty; name a folder, or leave it out for one under runs/");
  }
  return text("--out");
}

}  // namespace alula::cli

int alula::main(int argc, const char* const* argv) {
  return detail::run_program(argc, argv, {.mpi_module = ALULA_MPI_MODULE});
}

int alula::detail::run_program(int argc, const char* const* argv, const Hooks& hooks) {
  using namespace cli;
  Call call{argc > 0 ? std::filesystem::path(argv[0]).filename() : "alula", hooks};
  return with_signals_handled([&] {
    try {
      return parse_and_run(argc, argv, call);
    } catch (const ConfigError& error) {
      return fail(kBadInput, error.what(), call);
    } catch (const FileError& error) {
      return fail(kBadInput, error.what(), call);
    } catch (const std::bad_alloc&) {
      return fail(kRunFailed, kOutOfMemory, call);
    } catch (const std::exception& error) {
      return fail(kRunFailed, error.what(), call);
    }
  });
}
