#pragma once

#include <map>
#include <string>
#include <vector>

#include "alula/parameters.h"

namespace alula::report {

/// An array of the task's listed state that the page draws.
struct Channel {
  std::string name;
  /// An episode's last state is gone by the time its last step returns. Where it matters, it is
  /// read from the critic's final observation: from this element on, `final_stride` apart.
  int final_index = -1;
  int final_stride = 1;
};

/// What the page needs to draw a built-in task; templates/scene_NAME.js does the drawing.
struct Scene {
  std::string name;
  std::vector<Channel> channels;
  std::map<std::string, std::vector<double>> constants{};
  double steps_per_second = 0;  // for a task without a control rate
};

/// Throws ConfigError if the task has no scene, or the parameters do not suit it.
Scene scene_of(const std::string& task, const Parameters& parameters);

}  // namespace alula::report
