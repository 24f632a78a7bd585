#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace alula::report {

/// One metric of one run. The steps rise, and the values are finite.
struct Series {
  std::vector<double> steps;
  std::vector<double> values;
};

/// Keys with their values as text, in the order of config.toml.
using SettingList = std::vector<std::pair<std::string, std::string>>;

/// For RunRecord::last: not a logged metric, but the score that a sweep gave its trial.
inline constexpr const char* kSweepScore = "sweep score";

/// What a run's folder says of it. The run may still be going.
struct RunRecord {
  std::string folder;
  int depth = 0;  // below the folder that the user named
  std::string name;
  std::string task;
  std::int64_t seed = 0;
  std::int64_t planned_steps = 0;
  SettingList settings;  // without the task, the seed and the threads

  double steps = 0;  // of the last line of metrics
  std::map<std::string, Series> metrics;
  int damaged_lines = 0;  // not counting a last line that is cut off
  std::optional<double> sweep_score;

  bool is_finished() const { return steps >= static_cast<double>(planned_steps); }
  std::optional<double> last(const std::string& metric) const;
};

/// Reads each run in or below `folders` once, and names it. It takes no lock, and accepts keys that
/// it does not know. What cannot be read goes to `warnings`. Throws FileError if one of `folders`
/// holds no run, or if none can be read.
std::vector<RunRecord> find_runs(const std::vector<std::string>& folders,
                                 std::vector<std::string>& warnings);

}  // namespace alula::report
