#include "os/open_folder.h"

#include <dirent.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "alula/errors.h"

namespace alula {
namespace {

constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

bool is_same_file(const Descriptor& descriptor, const struct stat& named) {
  struct stat held {};
  return ::fstat(descriptor.get(), &held) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

}  // namespace

OpenFolder::OpenFolder(std::string path)
    : path_(std::move(path)), folder_(::open(path_.c_str(), kFolderFlags)) {
  if (folder_.get() < 0) throw_write_error(path_, errno);
}

OpenFolder::~OpenFolder() {
  // Closing is not enough: processes forked since, such as an environment's workers, share the
  // lock.
  if (lock_.get() >= 0 && owner_ == ::getpid()) ::flock(lock_.get(), LOCK_UN);
}

bool OpenFolder::try_lock() {
  Descriptor lock(
      ::openat(folder_.get(), kLockFile, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (lock.get() < 0) throw_write_error(path_, errno);
  // Any other failure means a file system without locks, as on some clusters. Work there anyway.
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  lock_ = std::move(lock);
  owner_ = ::getpid();
  return true;
}

bool OpenFolder::has_lost_lock() const {
  struct stat named {};
  return lock_.get() >= 0 && ::fstatat(folder_.get(), kLockFile, &named, 0) == 0 &&
         !is_same_file(lock_, named);
}

Location OpenFolder::file(std::string_view name) const {
  if (has_lost_lock()) {
    throw WriteError("cannot write " + path_ + ": it was emptied, and another process took it");
  }
  return {path_ + (path_.ends_with('/') ? "" : "/") + std::string(name), folder_.get(), name};
}

bool OpenFolder::is_in_place() const {
  struct stat named {};
  return ::stat(path_.c_str(), &named) == 0 && is_same_file(folder_, named) && !has_lost_lock();
}

void OpenFolder::move_to(const std::string& path) {
  if (std::rename(path_.c_str(), path.c_str()) != 0) throw_write_error(path, errno);
  path_ = path;
}

bool OpenFolder::add_folder(std::string_view name) const {
  const Location inner = file(name);
  if (::mkdirat(inner.folder, inner.name.c_str(), 0777) == 0) return true;
  if (errno != EEXIST) throw_write_error(inner.path, errno);
  return false;
}

void OpenFolder::remove(std::string_view name) const {
  ::unlinkat(folder_.get(), file(name).name.c_str(), 0);
}

void OpenFolder::remove_temporaries_of(std::string_view name) const {
  DIR* const listing = ::fdopendir(::openat(folder_.get(), ".", kFolderFlags));
  if (listing == nullptr) return;
  while (const dirent* entry = ::readdir(listing)) {
    if (is_temporary_of(name, entry->d_name)) ::unlinkat(folder_.get(), entry->d_name, 0);
  }
  ::closedir(listing);
}

}  // namespace alula
