#pragma once

#include "alula/tasks.h"
#include "config/task_schema.h"

namespace alula {

/// A closed interval.
struct Bounds {
  double low = 0;
  double high = 0;
};

/// An array of the task's listed state that a report draws.
struct Channel {
  std::string name;
  /// An episode's last state is gone by the time its last step returns. Where it matters, it is
  /// read from the critic's final observation: from this element on, `final_stride` apart.
  int final_index = -1;
  int final_stride = 1;
};

/// How a report draws a task.
struct Scene {
  using Constants = std::map<std::string, std::vector<double>>;

  std::string name{};    // empty if there is none
  std::string script{};  // an embedded file, which sets SCENES[name]
  std::vector<Channel> channels{};
  double steps_per_second = 0;  // for a task without a control rate
  /// What the script needs beside the task's parameters that are single numbers.
  std::function<Constants(const Parameters& given)> constants{};
};

/// A parameter that a robustness table pins to each of `values` in turn.
struct Stress {
  std::string quantity;  // for people
  std::string parameter;
  Bounds trained;
  std::vector<double> values;
};

/// C that is exported with a policy, and feeds it from a machine's sensors.
struct Controller {
  std::string header;  // an embedded template, as is each of the sources
  std::vector<std::string> sources;
  std::map<std::string, std::string, std::less<>> values{};  // for their placeholders
  std::map<std::string, bool, std::less<>> conditions{};
  /// Upper bounds for a Cortex-M4F. The RAM is beside the policy's memory, observation and action.
  int flash_bytes = 0;
  int ram_bytes = 0;
};

/// All that the rest of Alula knows of a task. Its functions throw ConfigError or FileError.
struct Task : TaskSchema {
  std::string summary;
  std::function<std::unique_ptr<Env>(int count, const Parameters& given, TaskMode mode)> make{};

  // A task may leave out the rest.
  Scene scene{};
  /// Where parameters also decide what an action means: the changed task, for evaluating a policy
  /// whose actions go on meaning what they did in training.
  std::function<std::unique_ptr<Env>(int count, const Parameters& changed,
                                     const Parameters& trained)>
      make_as_trained{};
  std::function<Controller(const Parameters& given)> controller{};
  /// Where ending before the time limit is a crash: that limit, in steps.
  std::function<int(const Parameters& given)> steps_to_survive{};
  std::function<std::vector<Stress>(const Parameters& given)> stresses{};
};

}  // namespace alula
