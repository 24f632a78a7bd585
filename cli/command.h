#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "program.h"

namespace alula::cli {

constexpr int kSuccess = 0;
constexpr int kRunFailed = 1;
constexpr int kBadInput = 2;
constexpr int kInterrupted = 130;

/// Commands describe their options as data, so that only program.cpp has to compile CLI11.
struct Option {
  std::string name;        // "--seed", or without dashes a positional argument
  std::string value_name;  // "N"; empty for a flag or a positional argument
  std::string help;
  bool is_required = false;  // a positional argument always is
  bool takes_many = false;   // for the last positional argument
};

/// What the user gave, by the option's name.
class Arguments {
 public:
  explicit Arguments(std::map<std::string, std::vector<std::string>> given)
      : given_(std::move(given)) {}

  bool has(const std::string& name) const { return !all(name).empty(); }

  /// Each value of an option that may be repeated.
  const std::vector<std::string>& all(const std::string& name) const { return given_.at(name); }

  /// The last value.
  std::string text(const std::string& name, const std::string& fallback = {}) const;

  /// The last value, which may be written as 1e6. Throws ConfigError unless in [low, high].
  std::optional<std::int64_t> integer(const std::string& name, std::int64_t low,
                                      std::int64_t high = INT64_MAX) const;

 private:
  std::map<std::string, std::vector<std::string>> given_;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  /// Returns the exit status. ConfigError and FileError become kBadInput, others kRunFailed.
  int (*run)(const Arguments& arguments, const Hooks& hooks);
};

Command train_command();
Command resume_command();
Command eval_command();
Command export_command();
Command sweep_command();
Command report_command();
Command tasks_command();
Command config_command();
Command info_command();

Option json_option();

}  // namespace alula::cli
