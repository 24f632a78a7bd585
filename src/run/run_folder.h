#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "alula/policy.h"
#include "os/open_folder.h"

namespace alula {

inline constexpr std::string_view kConfigFile = "config.toml";
inline constexpr std::string_view kCheckpointFile = "checkpoint.safetensors";
inline constexpr std::string_view kPolicyFile = "policy.safetensors";
inline constexpr std::string_view kBestPolicyFile = "best.safetensors";
inline constexpr std::string_view kMetricsFile = "metrics.jsonl";
inline constexpr std::string_view kChangesFile = "changes.jsonl";
inline constexpr std::string_view kVideoFile = "video.mp4";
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

/// Makes `path` a run and locks it, with the files that `fill` writes. A new folder appears with
/// them or not at all. Returns nothing if `path` has a run's files or is in use.
std::optional<OpenFolder> create_run_folder(const std::string& path,
                                            const std::function<void(const OpenFolder&)>& fill);

/// Throws ConfigError to say why `create_run_folder` returned nothing.
[[noreturn]] void refuse_run_folder(const std::string& path);

/// Locks it. Throws FileError if `path` holds no run, and ConfigError if it is in use.
OpenFolder open_run_folder(const std::string& path);

/// Deletes a run's own files, if `path` holds one. Throws ConfigError if it is in use, or if
/// its policies are among `inputs`.
void remove_run(const std::string& path, std::initializer_list<std::string> inputs);

/// Copies the policies and metrics to the first free `interrupted-N` within the folder.
void set_results_aside(const OpenFolder& folder);

}  // namespace alula
