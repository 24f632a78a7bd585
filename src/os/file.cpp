#include "os/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "alula/errors.h"

namespace alula {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporarySuffix = ".tmp";
constexpr mode_t kNewFileMode = 0666;

std::string describe(int error) { return std::generic_category().message(error); }

std::string_view advice_for(int error) {
  if (error == ENOSPC || error == EDQUOT) return "; free some space and try again";
  if (error == EACCES || error == EROFS || error == EPERM) return "; choose a place you may write";
  if (error == ENOENT) return "; its folder may have been deleted";
  if (error == ENAMETOOLONG) return "; choose a shorter name, of at most 255 bytes";
  return "";
}

/// Returns errno, or 0.
int write_all(int descriptor, std::string_view bytes) {
  constexpr std::size_t kLargestWrite = std::size_t{1} << 30U;  // macOS refuses 2 GiB
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), std::min(bytes.size(), kLargestWrite));
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return 0;
}

void sync_descriptor(int descriptor, const std::string& path) {
  // Some file systems have no fsync, which is no reason to lose the file.
  if (::fsync(descriptor) != 0 && errno != EINVAL && errno != ENOTSUP) {
    throw_write_error(path, errno);
  }
}

std::string temporary_prefix(const fs::path& target) {
  constexpr std::size_t kLongestStem = 200;  // names end at 255 bytes
  return "." + target.filename().string().substr(0, kLongestStem) + ".";
}

fs::path follow_links(const std::string& path) {
  std::error_code error;
  if (!fs::is_symlink(path, error)) return path;
  const fs::path target = fs::canonical(path, error);
  return error ? fs::path(path) : target;
}

}  // namespace

void throw_write_error(const std::string& path, int error) {
  throw WriteError(fmt::format("cannot write {}: {}{}", path, describe(error), advice_for(error)));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

AtomicFile::AtomicFile(Location file) : file_(std::move(file)) {
  if (file_.name.empty()) throw WriteError("cannot write a file without a name");
  const bool is_path = file_.folder == AT_FDCWD;  // else no link may lead out of the folder
  struct stat old {};
  const bool exists =
      ::fstatat(file_.folder, file_.name.c_str(), &old, is_path ? 0 : AT_SYMLINK_NOFOLLOW) == 0;
  if (is_path && exists && !S_ISREG(old.st_mode)) {
    // Renaming over /dev/null or a pipe would destroy it.
    descriptor_ = Descriptor(::open(file_.name.c_str(), O_WRONLY | O_CLOEXEC));
    if (descriptor_.get() < 0) throw_write_error(file_.path, errno);
    return;
  }

  static std::atomic<unsigned> counter = 0;
  if (is_path) file_.name = follow_links(file_.name).string();
  const fs::path target = file_.name;
  if (is_path) create_folder(target.parent_path().string());
  while (descriptor_.get() < 0) {
    const std::string name =
        fmt::format("{}{}-{}{}", temporary_prefix(target), ::getpid(), counter++, kTemporarySuffix);
    temporary_ = (target.parent_path() / name).string();
    const int number = ::openat(file_.folder, temporary_.c_str(),
                                O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kNewFileMode);
    if (number < 0 && errno != EEXIST) throw_write_error(file_.path, errno);
    descriptor_ = Descriptor(number);
  }
  if (S_ISREG(old.st_mode)) ::fchmod(descriptor_.get(), old.st_mode & 0777U);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlinkat(file_.folder, temporary_.c_str(), 0);
}

void AtomicFile::write(std::string_view bytes) {
  if (const int error = write_all(descriptor_.get(), bytes)) throw_write_error(file_.path, error);
}

void AtomicFile::commit(Durability durability) {
  if (temporary_.empty()) return;
  if (durability == Durability::kSync) sync_descriptor(descriptor_.get(), file_.path);
  // A network file system may report a full disk only on closing.
  if ((::close(descriptor_.release()) != 0 && errno != EINTR) ||
      ::renameat(file_.folder, temporary_.c_str(), file_.folder, file_.name.c_str()) != 0) {
    throw_write_error(file_.path, errno);
  }
  temporary_.clear();
}

void write_file(const Location& file, std::string_view bytes, Durability durability) {
  AtomicFile replacement(file);
  replacement.write(bytes);
  replacement.commit(durability);
}

void create_folder(const std::string& path) {
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (!error) return;
  throw WriteError(fmt::format("cannot create the folder {}: {}{}", path, error.message(),
                               advice_for(error.value())));
}

bool is_temporary_of(std::string_view target, std::string_view name) {
  return name.starts_with(temporary_prefix(target)) && name.ends_with(kTemporarySuffix);
}

LogFile::LogFile(const Location& file, std::uint64_t size)
    : path_(file.path),
      size_(size),
      descriptor_(::openat(file.folder, file.name.c_str(),
                           O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, kNewFileMode)) {
  if (descriptor_.get() < 0 || ::ftruncate(descriptor_.get(), static_cast<off_t>(size_)) != 0) {
    throw_write_error(path_, errno);
  }
}

void LogFile::append(std::string_view record) {
  if (const int error = write_all(descriptor_.get(), record)) {
    // If this fails too, resuming cuts the partial record off.
    [[maybe_unused]] const int result = ::ftruncate(descriptor_.get(), static_cast<off_t>(size_));
    throw_write_error(path_, error);
  }
  size_ += record.size();
}

void LogFile::sync() { sync_descriptor(descriptor_.get(), path_); }

ByteSource ByteSource::open(const Location& file) {
  const std::string& path = file.path;
  ByteSource source({}, path);
  // O_NONBLOCK, so that a pipe without a writer is refused and not waited for.
  source.descriptor_ =
      Descriptor(::openat(file.folder, file.name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (source.descriptor_.get() < 0 || ::fstat(source.descriptor_.get(), &status) != 0) {
    throw FileError(fmt::format("cannot read {}: {}", path, describe(errno)));
  }
  if (!S_ISREG(status.st_mode)) {
    throw FileError(fmt::format("cannot read {}: it is {}", path,
                                S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"));
  }
  source.size_ = static_cast<std::uint64_t>(status.st_size);
  return source;
}

void ByteSource::read(std::uint64_t offset, std::span<char> bytes) const {
  const auto ended_early = [this] { return FileError(fmt::format("{}: ends too early", name_)); };
  if (offset > size_ || bytes.size() > size_ - offset) throw ended_early();
  if (descriptor_.get() < 0) {
    memory_.copy(bytes.data(), bytes.size(), offset);
    return;
  }
  while (!bytes.empty()) {
    const ssize_t count =
        ::pread(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw FileError(fmt::format("cannot read {}: {}", name_, describe(errno)));
    if (count == 0) throw ended_early();
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

std::string read_file(const Location& file) {
  const ByteSource source = ByteSource::open(file);
  std::string bytes(source.size(), '\0');
  source.read(0, bytes);
  return bytes;
}

std::string read_if_present(const Location& file) {
  struct stat status {};
  ::fstatat(file.folder, file.name.c_str(), &status, 0);
  return S_ISREG(status.st_mode) ? read_file(file) : std::string();
}

}  // namespace alula
