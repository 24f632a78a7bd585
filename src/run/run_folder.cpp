#include "run/run_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <filesystem>

#include "alula/errors.h"
#include "formats/checksum.h"

namespace alula {
namespace {

namespace fs = std::filesystem;

using Fill = std::function<void(const OpenFolder&)>;

constexpr std::array kRunFiles = {kCheckpointFile, kConfigFile,  kPolicyFile,
                                  kBestPolicyFile, kMetricsFile, kEventsFile};

std::optional<std::string_view> first_run_file(const std::string& folder) {
  for (const std::string_view name : kRunFiles) {
    if (is_present(path_in(folder, name))) return name;
  }
  return std::nullopt;
}

/// Nothing if another holds the lock. Otherwise, clears away what a killed holder left.
std::optional<OpenFolder> try_lock(const std::string& path) {
  OpenFolder folder(path);
  if (!folder.try_lock()) return std::nullopt;
  for (const std::string_view name : kRunFiles) folder.remove_temporaries_of(name);
  return folder;
}

void remove_run_files(const OpenFolder& folder) {
  for (const std::string_view name : kRunFiles) folder.remove(name);
  folder.remove(kLockFile);
}

/// A folder that exists may be a mount point or a shell's directory, so it is never replaced.
std::optional<OpenFolder> fill_in_place(const std::string& path, const Fill& fill) {
  if (first_run_file(path)) return std::nullopt;
  std::optional<OpenFolder> folder = try_lock(path);
  if (!folder || first_run_file(path)) return std::nullopt;
  try {
    fill(*folder);
  } catch (...) {
    remove_run_files(*folder);
    throw;
  }
  return folder;
}

/// It is fixed, so that the next start takes over a draft that a kill left behind.
std::string draft_name(const std::string& name) {
  constexpr std::size_t kLongest = 200;  // names end at 255 bytes
  return fmt::format(".{}.draft", name.size() > kLongest ? std::to_string(crc32c(name)) : name);
}

std::optional<OpenFolder> fill_and_rename(const std::string& path, const Fill& fill) {
  fs::path target = path;
  while (!target.has_filename() || target.filename() == ".") target = target.parent_path();
  create_folder(target.parent_path().string());
  const std::string draft = (target.parent_path() / draft_name(target.filename())).string();
  std::error_code failure;
  std::filesystem::create_directory(draft, failure);
  if (failure) throw_write_error(path, failure.value());
  std::optional<OpenFolder> folder;
  try {
    folder = try_lock(draft);
    // The draft that was opened may have become another process's run before it was locked.
    if (!folder || !folder->is_in_place()) return std::nullopt;
    fill(*folder);
    folder->move_to(target.string());
    return folder;
  } catch (const Error&) {
    if (folder) {
      remove_run_files(*folder);
      std::filesystem::remove(draft, failure);
    }
    if (is_present(path)) return std::nullopt;  // another process was quicker
    throw;
  }
}

/// Resuming through a link would rewrite a file elsewhere, such as one in a data tool's cache.
void require_no_links(const std::string& folder) {
  std::error_code ignored;
  for (const std::string_view name : kRunFiles) {
    if (!fs::is_symlink(path_in(folder, name), ignored)) continue;
    throw FileError(fmt::format("cannot resume {}: its {} is a link; resume a copy made by cp -rL",
                                folder, name));
  }
}

std::string safe_in_a_path(std::string_view label) {
  constexpr std::size_t kLongest = 64;
  constexpr std::string_view kSafe =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-";
  std::string name(label.substr(0, kLongest));
  std::replace_if(
      name.begin(), name.end(),
      [&](char letter) { return kSafe.find(letter) == std::string_view::npos; }, '_');
  return name.empty() ? "env" : name;
}

std::string local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", &parts)};
}

/// The system finds nothing at "missing/..", so what is there would go unseen until too late.
void require_no_step_back_from_nowhere(const std::string& path) {
  std::error_code ignored;
  fs::path so_far;
  for (const fs::path& part : fs::path(path)) {
    if (part == ".." && !so_far.empty() && !fs::is_directory(so_far, ignored)) {
      throw ConfigError(fmt::format("{} goes back from {}, which is no folder; leave out the '..'",
                                    path, so_far.string()));
    }
    so_far /= part;
  }
}

[[noreturn]] void throw_in_use(const std::string& path) {
  throw ConfigError(
      fmt::format("{} is in use by a run that is still going; stop that first, or in Python call "
                  "close() on its agent",
                  path));
}

}  // namespace

std::string path_in(const std::string& folder, std::string_view name) {
  return (fs::path(folder) / name).string();
}

bool is_present(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool holds_run(const std::string& folder) { return is_present(path_in(folder, kCheckpointFile)); }

std::string default_folder(std::string_view task, std::string_view label) {
  const std::string stem =
      fmt::format("runs/{}-{}-{}", safe_in_a_path(task), safe_in_a_path(label), local_time());
  std::string path = stem;
  for (int number = 2; is_present(path); ++number) path = fmt::format("{}-{}", stem, number);
  return path;
}

Policy load_policy(const std::string& run_or_policy) {
  std::error_code ignored;
  if (!fs::is_directory(run_or_policy, ignored)) return Policy::load(run_or_policy);
  const std::string file = path_in(run_or_policy, kPolicyFile);
  if (!fs::exists(file, ignored)) {
    throw FileError(fmt::format("{} holds no policy.safetensors; {}", run_or_policy,
                                holds_run(run_or_policy) ? "'alula resume' continues this run"
                                                         : "give a run folder or a policy file"));
  }
  return Policy::load(file);
}

std::optional<OpenFolder> create_run_folder(const std::string& path, const Fill& fill) {
  require_no_step_back_from_nowhere(path);
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  if (!is_folder && is_present(path)) return std::nullopt;
  return is_folder ? fill_in_place(path, fill) : fill_and_rename(path, fill);
}

OpenFolder open_run_folder(const std::string& path) {
  if (path.empty() || !holds_run(path)) {
    std::error_code ignored;
    const std::string cause = fs::is_directory(path, ignored)
                                  ? fmt::format("it has no {}", kCheckpointFile)
                              : is_present(path) ? "it is a file; name the run's folder"
                                                 : "there is no such folder";
    throw FileError(fmt::format("cannot resume {}: {}", path, cause));
  }
  require_no_links(path);
  std::optional<OpenFolder> folder = try_lock(path);
  if (!folder) throw_in_use(path);
  return std::move(*folder);
}

void remove_run(const std::string& path, std::initializer_list<std::string> inputs) {
  if (path.empty() || !holds_run(path)) return;
  for (const std::string& input : inputs) {
    for (const std::string& own :
         {path, path_in(path, kPolicyFile), path_in(path, kBestPolicyFile)}) {
      std::error_code absent;
      if (!fs::equivalent(input, own, absent)) continue;
      throw ConfigError(fmt::format(
          "the new run reads {}, which replacing {} would delete; choose another folder", input,
          path));
    }
  }
  const std::optional<OpenFolder> folder = try_lock(path);
  if (!folder) throw_in_use(path);
  for (const std::string_view name : {kVideoFile, kChangesFile}) folder->remove(name);
  // The checkpoint goes last, so that what a kill leaves is still a run, and can be replaced.
  for (const std::string_view name : kRunFiles) {
    if (name != kCheckpointFile) folder->remove(name);
  }
  folder->remove(kCheckpointFile);
}

void set_results_aside(const OpenFolder& folder) {
  std::string aside = "interrupted-1";
  for (int number = 2; !folder.add_folder(aside); ++number) {
    aside = fmt::format("interrupted-{}", number);
  }
  for (const std::string_view name : {kPolicyFile, kBestPolicyFile, kMetricsFile, kEventsFile}) {
    const std::string bytes = read_if_present(folder.file(name));
    if (!bytes.empty()) write_file(folder.file(path_in(aside, name)), bytes);
  }
}

void refuse_run_folder(const std::string& path) {
  if (holds_run(path)) {
    throw ConfigError(fmt::format(
        "{0} already holds a run; choose another folder, replace it with --overwrite (in Python, "
        "overwrite=True), or continue it with 'alula resume {0}'",
        path));
  }
  if (const std::optional<std::string_view> name = first_run_file(path)) {
    throw ConfigError(fmt::format(
        "{} already holds a {}, which a run would overwrite; choose another folder", path, *name));
  }
  std::error_code ignored;
  if (is_present(path) && !fs::is_directory(path, ignored)) {
    throw ConfigError(fmt::format("{} is a file; name a folder for the run", path));
  }
  throw_in_use(path);
}

}  // namespace alula
