#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "alula/policy.h"
#include "io/file.h"

namespace alula {

inline constexpr std::string_view kConfigFile = "config.toml";
inline constexpr std::string_view kCheckpointFile = "checkpoint.safetensors";
inline constexpr std::string_view kPolicyFile = "policy.safetensors";
inline constexpr std::string_view kBestPolicyFile = "best.safetensors";
inline constexpr std::string_view kMetricsFile = "metrics.jsonl";
inline constexpr std::string_view kEventsFile = "events.out.tfevents.alula";

std::string path_in(const std::string& folder, std::string_view name);

/// Whether anything has that name, even a link that leads nowhere.
bool is_present(const std::string& path);

/// Whether `folder` has a checkpoint.
bool holds_run(const std::string& folder);

/// `runs/TASK-LABEL-TIME`, with a number added if that is taken.
std::string default_folder(std::string_view task, std::string_view label);

/// A policy file, or a run folder's latest policy. Throws FileError.
Policy load_policy(const std::string& run_or_policy);

/// The sole right to write a run's folder. The system takes it back from a process that is killed.
class RunFolder {
 public:
  /// Makes `path` a run, with the files that `fill` writes to the folder it is given. A new folder
  /// appears with them or not at all. Returns nothing if `path` has a run's files or is in use.
  static std::optional<RunFolder> create(const std::string& path,
                                         const std::function<void(const std::string&)>& fill);

  /// Throws FileError if `path` holds no run, and ConfigError if it is in use.
  static RunFolder open(const std::string& path);

  /// Throws ConfigError to say why `create` returned nothing.
  [[noreturn]] static void refuse(const std::string& path);

  RunFolder(RunFolder&&) noexcept = default;
  RunFolder& operator=(RunFolder&&) noexcept = default;
  ~RunFolder();

  const std::string& path() const { return path_; }
  std::string file(std::string_view name) const { return path_in(absolute_path_, name); }

  /// Copies the policies and metrics to the first free `interrupted-N` within the folder.
  void set_results_aside() const;

 private:
  RunFolder(const std::string& path, Descriptor lock);

  std::string path_;
  std::string absolute_path_;  // the program may change its directory while the run goes on
  Descriptor lock_;
  int owner_;  // the process
};

}  // namespace alula
