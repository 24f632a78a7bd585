#pragma once

#include "algorithms/learner.h"
#include "alula/env.h"
#include "ops/backend.h"

// What follows from the sizes of a run, before anything is allocated for it.

namespace alula {

/// Holds the objects of a learner with as many layers as a configuration may have.
inline std::size_t learner_object_bytes(const Settings& settings) {
  return (std::size_t{256} << 10U) * settings.shards;
}

/// Throws ConfigError where the settings and the environment do not go together.
Problem make_problem(const Settings& settings, const EnvSpec& spec, bool has_teacher = false);

/// For an algorithm that needs it: prepares the environment's derivative, or throws ConfigError.
Derivative* add_derivative(const Settings& settings, Env& env, Problem& problem);

/// These throw ConfigError where the environment has no goals, or the algorithm no use for them.
void add_goals(const Settings& settings, Env& env, Problem& problem);
void add_demonstrations(const Settings& settings, int slots, Problem& problem);

/// What a learner would take, found by building one without memory.
struct RunSize {
  RunSize(const Settings& settings, const Problem& problem);

  /// Throws ConfigError, with the figures, if the run cannot fit in this machine and its device.
  void check(const Backend& backend) const;

  /// As many as the work in one update can keep busy.
  int useful_threads() const;

  Arena learner;
  std::array<Arena::Need, Arena::kUseCount> needs;  // with the collector's
  double bytes = 0;                                 // once the buffers are full
  double multiply_adds = 0;                         // of one of the critic's passes
  bool overlaps = false;
  int shards = 1;
  const char* refusal = nullptr;
};

}  // namespace alula
