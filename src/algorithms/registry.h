#pragma once

#include <array>
#include <span>
#include <string_view>

#include "core/settings.h"

namespace alula {

class Learner;
struct Problem;
struct Resources;

/// Why settings do not go together, if there is a message. In it "{key}" stands for a key's value.
struct Conflict {
  const char* message = nullptr;
  std::array<std::string_view, 2> keys{};  // those at fault, the likeliest first
};

/// All that the rest of Alula knows of an algorithm. Each defines one, at the end of its file.
struct Algorithm {
  struct Default {
    std::string_view key;
    std::string_view value;  // as for --set
  };

  std::string_view name;

  /// It takes the keys that config_keys.h marks with `all`, with its name, or with these groups.
  std::array<std::string_view, 2> key_groups{};
  std::span<const Default> defaults{};  // where they differ from the keys' own

  bool splits_envs = false;  // among the shards; otherwise only its batches are
  bool trains_teams = false;
  bool takes_teacher = false;
  bool takes_discrete_actions = false;
  bool takes_demonstrations = false;
  bool needs_derivative = false;  // of the task, in Problem

  Conflict (*check)(const Settings& settings) = nullptr;

  /// Null if `resources.objects` is too small. Once all has fitted, call Learner::initialize.
  Learner* (*make)(const Settings& settings, const Problem& problem,
                   Resources& resources) = nullptr;
};

inline constexpr Conflict kUnevenBatch{
    "'batch_size' ({batch_size}) must be a multiple of 'shards' ({shards})",
    {"shards", "batch_size"}};
inline constexpr Conflict kUnevenEnvs{
    "'n_envs' ({n_envs}) must be a multiple of 'shards' ({shards})", {"shards", "n_envs"}};

/// For Algorithm::check, where there is no divergence to adapt the rate to.
Conflict refuse_kl_schedule(const Settings& settings);

/// The first is the default.
std::span<const Algorithm* const> algorithms();

/// Null if there is none of that name.
const Algorithm* find_algorithm(std::string_view name);

}  // namespace alula
