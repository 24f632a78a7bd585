#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "alula/detail/commands.h"
#include "tasks/task.h"

// A report is made in stages, each in a file of its own. This is what passes between them.

namespace alula::report {

using Warnings = std::vector<std::string>;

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
  std::optional<std::string> setting(const std::string& key) const;
};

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

/// Runs that differ only in their seed and threads.
struct Group {
  std::vector<const RunRecord*> runs;  // by seed
  std::string label;

  // These come from the finished runs, or from all if none has finished.
  std::vector<double> scores;
  double score = 0;                      // their interquartile mean, if there are any
  std::map<std::string, double> finals;  // the interquartile mean of each metric's last values

  // Of the policy that stands for the group, if it is among those that are played.
  const RunRecord* played = nullptr;
  bool is_own_task = false;  // the user's, even if it has the name of a built-in one
  std::optional<Replay> replay;
  std::string video;  // an MP4 file's bytes, or none
  std::vector<RobustnessRow> robustness;
};

/// The runs of one task.
struct Comparison {
  std::string task;
  std::string score_metric;
  SettingList shared;
  std::vector<std::string> differing;
  std::vector<Group> groups;  // the best first
};

/// Reads each run in or below `folders` once. It takes no lock, and accepts keys that it does not
/// know. Throws FileError if one of `folders` holds no run, or if none can be read.
std::vector<RunRecord> find_runs(const std::vector<std::string>& folders, Warnings& warnings);

/// A report gets passed around. This names each run by the end of its path, and cuts the paths
/// among its settings to their ends. What differed still does.
void hide_paths(std::vector<RunRecord>& runs);

/// `text` with the last part of `path` in place of all of it, if that is absolute.
std::string without_path(std::string text, const std::string& path);

/// `text` with a hash for each absolute path that a sweep made part of a name: teacher=_home_a.
std::string without_flat_paths(std::string text);

/// One comparison for each task, in the order of `runs`, which must outlive them.
std::vector<Comparison> compare(const std::vector<RunRecord>& runs);

/// Gives a bounded number of groups a replay and a robustness table: each task's best, then each
/// one's second best, and so on.
void play_policies(std::vector<Comparison>& comparisons, Warnings& warnings);

/// Gives a few groups a video: their run's own, or else a new one if `hooks` can record it.
void add_videos(std::vector<Comparison>& comparisons, const detail::Hooks& hooks,
                Warnings& warnings);

/// A few episodes of a policy for a task with a scene, of bounded size. Episode i is the one that
/// `evaluate(policy, 1, i)` plays. Throws Error.
Replay record_replay(const Policy& policy);

/// A metric over a group's runs in 2 to `most_points` points, as the columns "steps", "middle" (the
/// interquartile mean) and, for several runs, "low", "high" and "seeds" (how many have got so far).
/// Where that takes thinning, a point is the mean of the logged values that are nearest to it.
std::map<std::string, std::vector<double>> make_curve(const Group& group, const std::string& metric,
                                                      std::size_t most_points);

/// All that the page shows, as JSON for templates/main.js that is safe in a script element.
std::string page_data(const std::vector<Comparison>& comparisons, const Warnings& warnings);

}  // namespace alula::report
