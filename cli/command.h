#pragma once

#include "alula/detail/commands.h"
#include "alula/detail/process.h"

namespace alula::cli {

constexpr int kSuccess = 0;
constexpr int kRunFailed = 1;
constexpr int kBadInput = 2;
using detail::kInterrupted;

/// Of an evaluation, and so of a trial's score.
constexpr int kDefaultEpisodes = 100;

/// One use of a command. Reading an option throws ConfigError if its value is bad.
struct Call {
  std::string program;  // its name, for hints
  detail::Hooks hooks;
  std::map<std::string, std::vector<std::string>> given{};  // by the option's name

  bool has(const std::string& name) const {
    return given.contains(name) && !given.at(name).empty();
  }

  /// The last value.
  std::string text(const std::string& name, const std::string& fallback = {}) const {
    return has(name) ? given.at(name).back() : fallback;
  }

  std::optional<std::int64_t> integer(const std::string& name, std::int64_t low,
                                      std::int64_t high = INT64_MAX) const {
    if (!has(name)) return std::nullopt;
    return detail::parse_integer(name, text(name), low, high);
  }

  /// The keys that --algo, --seed, --steps, --threads and --set give.
  Config config_flags() const;

  /// `config` with each `--set KEY=VALUE`.
  Config with_settings(Config config) const;

  /// `--out`, or nothing for a default folder.
  std::string out_folder() const;
};

// Each returns the exit status. ConfigError and FileError become kBadInput, others kRunFailed.
int train(const Call& call);
int resume(const Call& call);
int eval(const Call& call);
int export_policy(const Call& call);
int write_recipe(const Call& call);
int identify_airframe(const Call& call);
int sweep(const Call& call);
int report(const Call& call);
int list_tasks(const Call& call);
int show_config(const Call& call);
int show_info(const Call& call);

}  // namespace alula::cli
