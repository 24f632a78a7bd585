#pragma once

#include <map>
#include <string>
#include <vector>

#include "alula/policy.h"
#include "tasks/task.h"

namespace alula::report {

struct Episode {
  int steps = 0;
  bool is_cut = false;  // it went on for longer than a replay has room for
  /// The scene's channels, the "return" so far and, for one agent, the "action" taken next. Each
  /// has a frame every Replay::stride steps, and one after the last step.
  std::map<std::string, std::vector<std::vector<double>>> channels;
};

struct Replay {
  Scene scene;
  Scene::Constants constants;
  bool is_real_time = false;
  int stride = 1;
  std::vector<Episode> episodes;
};

/// A few episodes of a policy for a task with a scene, of bounded size. Episode i is the one that
/// `evaluate(policy, 1, i)` plays. Throws Error.
Replay record_replay(const Policy& policy);

}  // namespace alula::report
