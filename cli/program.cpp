#include "program.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <new>

#include "alula/errors.h"
#include "alula/version.h"
#include "command.h"
#include "core/suggest.h"
#include "formats/value.h"
#include "output.h"
#include "run/engine.h"
#include "signals.h"

namespace alula::cli {
namespace {

std::vector<Command> all_commands() {
  return {train_command(),  resume_command(), eval_command(),   export_command(), sweep_command(),
          report_command(), tasks_command(),  config_command(), info_command()};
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
void refuse_leftovers(const CLI::App& parser, const std::vector<std::string>& known) {
  const std::vector<std::string> leftovers = parser.remaining();
  if (leftovers.empty()) return;
  std::string word = leftovers.front();
  if (word.starts_with('-')) word = word.substr(0, word.find('='));
  const bool is_command = parser.get_parent() == nullptr;
  const std::string program = is_command ? "alula" : "alula " + parser.get_name();
  const char* kind = word.starts_with('-') ? "unknown option"
                     : is_command          ? "unknown command"
                                           : "unexpected argument";
  const std::string guess = did_you_mean(word, known);
  throw ConfigError(fmt::format("{} {}{}", kind, in_quotes(word),
                                guess.empty() ? fmt::format("; see '{} --help'", program) : guess));
}

int run_command(const Command& command, const CLI::App& parser, const Hooks& hooks) {
  std::vector<std::string> names;
  std::map<std::string, std::vector<std::string>> given;
  for (const Option& option : command.options) {
    names.push_back(option.name);
    given[option.name] = parser.get_option(option.name)->results();
  }
  refuse_leftovers(parser, names);
  return command.run(Arguments(std::move(given)), hooks);
}

int parse_and_run(int argc, const char* const* argv, const Hooks& hooks) {
  CLI::App program("Trains continuous-control policies with deep reinforcement learning.", "alula");
  program.set_version_flag("--version", fmt::format("alula {}", version()));
  program.allow_extras()->require_subcommand(0, 1);
  const std::vector<Command> commands = all_commands();
  std::vector<std::string> names;
  for (const Command& command : commands) {
    names.push_back(command.name);
    CLI::App* parser = program.add_subcommand(command.name, command.summary);
    for (const Option& option : command.options) declare(option, *parser);
  }

  try {
    program.parse(argc, argv);
  } catch (const CLI::CallForVersion& request) {
    print_line(request.what());
    return kSuccess;
  } catch (const CLI::Success&) {
    print(program.help());
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = program.get_subcommands();
    throw ConfigError(fmt::format("{}; see 'alula {}--help'", error.what(),
                                  chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }

  refuse_leftovers(program, names);
  for (const Command& command : commands) {
    const CLI::App& parser = *program.get_subcommand(command.name);
    if (parser.parsed()) return run_command(command, parser, hooks);
  }
  std::fputs(program.help().c_str(), stderr);
  return kBadInput;
}

int fail(int status, const char* message) {
  std::fprintf(stderr, "alula: %s\n", message);
  return status;
}

}  // namespace

int run(int argc, const char* const* argv, const Hooks& hooks) {
  const SignalHandlers handlers;
  try {
    return parse_and_run(argc, argv, hooks);
  } catch (const ConfigError& error) {
    return fail(kBadInput, error.what());
  } catch (const FileError& error) {
    return fail(kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kRunFailed, kOutOfMemory);
  } catch (const std::exception& error) {
    return fail(kRunFailed, error.what());
  }
}

}  // namespace alula::cli
