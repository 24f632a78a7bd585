#pragma once

#include <map>
#include <string>
#include <vector>

#include "alula/detail/commands.h"
#include "experiment/sweep/grid.h"

namespace alula::sweep {

/// Each key that a result depends on, bar the seed, with its value as TOML.
using Keys = std::map<std::string, std::string>;
Keys keys_of(const Config& config);

/// Keys as one text, and back.
std::string pack(const Keys& keys);
Keys unpack(const std::string& text);

/// The configuration that `keys` stand for, over no preset and under `changes`. A key that came
/// with a later release than the one that stored them takes its default. Throws ConfigError.
Config config_from(const Keys& keys, const Config& changes = {});

/// Such as "'gamma' is 0.9 there and 0.99 here", or empty.
std::string describe_difference(const Keys& there, const Keys& here);

/// A point of the grid, resolved.
struct Setting {
  Point point{};
  std::string name{};  // of its folder; empty without a grid
  Config given{};      // by the user
  Config config{};     // with the preset, the defaults and the first seed
};

struct Plan {
  std::vector<Setting> settings;
  int seeds = 1;
  std::string folder;
  std::string remark;  // for the user, about a stored sweep

  /// The folder of the setting's trial with the `index`th seed.
  std::string folder_of(const Setting& setting, int index) const;

  /// Whether settings differ in their task, or in its parameters beyond the grid's own `env.` keys.
  /// Presets may bring their own rewards, and then the scores are of different things.
  bool mixes_tasks() const;
};

/// The number of trials. Throws ConfigError for options that make no sense.
int count_trials(const SweepOptions& options);

/// What `alula train` would use with the point's values among its flags.
Setting resolve_setting(const std::string& source, Config flags, Point point,
                        const detail::Hooks& hooks);

/// Resolves every point of the grid, and looks at no folder. Throws ConfigError or FileError.
Plan make_plan(const std::string& source, const Config& flags, const SweepOptions& options,
               const detail::Hooks& hooks);

}  // namespace alula::sweep
