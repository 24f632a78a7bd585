#include "train/run_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <filesystem>

#include "alula/errors.h"

namespace alula {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLockFile = ".lock";
constexpr std::array kRunFiles = {kCheckpointFile, kConfigFile,  kPolicyFile,
                                  kBestPolicyFile, kMetricsFile, kEventsFile};

std::optional<std::string_view> first_run_file(const std::string& folder) {
  for (const std::string_view name : kRunFiles) {
    if (is_present(path_in(folder, name))) return name;
  }
  return std::nullopt;
}

/// Nothing if another holds the lock. Otherwise, clears away what a killed holder left.
std::optional<Descriptor> try_lock(const std::string& folder) {
  constexpr int kFlags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
  Descriptor lock(::open(path_in(folder, kLockFile).c_str(), kFlags, 0666));
  if (lock.get() < 0) throw_write_error(folder, errno);
  // Any other failure means a file system without locks, as on some clusters. Train there anyway.
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return std::nullopt;
  for (const std::string_view name : kRunFiles) remove_stale_temporaries(path_in(folder, name));
  return lock;
}

void remove_run_files(const std::string& folder) {
  std::error_code ignored;
  for (const std::string_view name : kRunFiles) fs::remove(path_in(folder, name), ignored);
  fs::remove(path_in(folder, kLockFile), ignored);
}

void remove_draft(const std::string& draft) {
  remove_run_files(draft);
  ::rmdir(draft.c_str());
}

/// A folder that exists may be a mount point or a shell's directory, so it is never replaced.
std::optional<Descriptor> fill_in_place(const std::string& folder,
                                        const std::function<void(const std::string&)>& fill) {
  if (first_run_file(folder)) return std::nullopt;
  std::optional<Descriptor> lock = try_lock(folder);
  if (!lock || first_run_file(folder)) return std::nullopt;
  try {
    fill(folder);
  } catch (...) {
    remove_run_files(folder);
    throw;
  }
  return lock;
}

/// The draft's name is fixed, so that the next start takes over one that a kill left behind.
std::optional<Descriptor> fill_and_rename(const std::string& path,
                                          const std::function<void(const std::string&)>& fill) {
  fs::path folder = path;
  while (!folder.has_filename() || folder.filename() == ".") folder = folder.parent_path();
  create_folder(folder.parent_path().string());
  const std::string draft =
      (folder.parent_path() / ("." + folder.filename().string() + ".draft")).string();
  if (::mkdir(draft.c_str(), 0777) != 0 && errno != EEXIST) throw_write_error(path, errno);
  std::optional<Descriptor> lock;
  try {
    lock = try_lock(draft);
    if (!lock) return std::nullopt;
    fill(draft);
    if (std::rename(draft.c_str(), folder.c_str()) != 0) throw_write_error(path, errno);
    return lock;
  } catch (const Error&) {
    if (lock) remove_draft(draft);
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

RunFolder::RunFolder(const std::string& path, Descriptor lock)
    : path_(path),
      absolute_path_(fs::absolute(path).string()),
      lock_(std::move(lock)),
      owner_(::getpid()) {}

RunFolder::~RunFolder() {
  // Closing is not enough: processes forked since, such as an environment's workers, share the
  // lock.
  if (lock_.get() >= 0 && owner_ == ::getpid()) ::flock(lock_.get(), LOCK_UN);
}

std::optional<RunFolder> RunFolder::create(const std::string& path,
                                           const std::function<void(const std::string&)>& fill) {
  require_no_step_back_from_nowhere(path);
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  if (!is_folder && is_present(path)) return std::nullopt;
  std::optional<Descriptor> lock =
      is_folder ? fill_in_place(path, fill) : fill_and_rename(path, fill);
  if (!lock) return std::nullopt;
  return RunFolder(path, std::move(*lock));
}

RunFolder RunFolder::open(const std::string& path) {
  if (path.empty() || !holds_run(path)) {
    std::error_code ignored;
    const std::string cause = fs::is_directory(path, ignored)
                                  ? fmt::format("it has no {}", kCheckpointFile)
                              : is_present(path) ? "it is a file; name the run's folder"
                                                 : "there is no such folder";
    throw FileError(fmt::format("cannot resume {}: {}", path, cause));
  }
  require_no_links(path);
  std::optional<Descriptor> lock = try_lock(path);
  if (!lock) throw_in_use(path);
  return {path, std::move(*lock)};
}

void RunFolder::set_results_aside() const {
  std::string aside;
  for (int number = 1; aside.empty() || is_present(aside); ++number) {
    aside = file(fmt::format("interrupted-{}", number));
  }
  create_folder(aside);
  for (const std::string_view name : {kPolicyFile, kBestPolicyFile, kMetricsFile, kEventsFile}) {
    if (is_present(file(name))) write_file(path_in(aside, name), read_file(file(name)));
  }
}

void RunFolder::refuse(const std::string& path) {
  if (holds_run(path)) {
    throw ConfigError(fmt::format(
        "{0} already holds a run; choose another folder, or continue it with 'alula resume {0}'",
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
