#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "alula/config.h"
#include "sweep/grid.h"

namespace alula::sweep {

/// A point of the grid, resolved.
struct Setting {
  Point point;
  std::string name;  // of its folder; empty without a grid
  Config given;      // by the user
  Config config;     // with the preset, the defaults and the first seed
};

/// All that a sweep is to do. Its trials are numbered through every setting for one seed and then
/// for the next, so that a sweep cut short has about as many of each.
struct Plan {
  std::vector<Setting> settings;
  int seeds = 1;
  int episodes = 1;  // of the evaluation that scores a trial
  std::string folder;
  std::string remark;  // for the user, about a stored sweep

  int trials() const { return seeds * static_cast<int>(settings.size()); }
  const Setting& setting_of(int trial) const { return settings[trial % settings.size()]; }
  std::int64_t seed_of(int trial) const;
  Config config_of(int trial) const;
  std::string folder_of(int trial) const;
  std::string folder_of(const Setting& setting) const;

  /// Whether settings differ in their task, or in its parameters beyond the grid's own `env.` keys.
  /// Presets may bring their own rewards, and then the scores are of different things.
  bool mixes_tasks() const;

  /// Stands for the settings, in any order, but not for the seeds.
  std::string settings_hash() const;
};

/// Each key that a result depends on, bar the seed, with its value as TOML.
using Keys = std::map<std::string, std::string>;
Keys keys_of(const Config& resolved);

/// Stands for those keys. Keeping them for every setting would make each trial's fork slow.
std::uint64_t hash_of(const Config& resolved);

/// The configuration that `keys` stand for, over no preset. A key that came with a later release
/// than the one that stored them takes its default. Throws ConfigError for a bad one.
Config config_from(const Keys& keys, const Config& changes = {});

/// Such as "'gamma' is 0.9 there and 0.99 here", or empty.
std::string describe_difference(const Config& there, const Config& here);

}  // namespace alula::sweep
