#pragma once

#include <fcntl.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace alula {

/// An open file descriptor, or -1. Closes it.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// Where a file is: at a path, or in an open Folder, wherever that has been moved since.
struct Location {
  template <std::convertible_to<std::string> Path>
  Location(const Path& given) : path(given), name(path) {}  // NOLINT(*-explicit-*)
  Location(std::string shown, int open_folder, std::string_view name_in_it)
      : path(std::move(shown)), folder(open_folder), name(name_in_it) {}

  std::string path;  // for messages
  int folder = AT_FDCWD;
  std::string name;  // counted from `folder`
};

/// Whether to wait for the disk. A file outlives a killed process either way, and a power cut only
/// with kSync.
enum class Durability { kSync, kCached };

/// Replaces a file all at once: readers see the old one until `commit`, and for good if it is never
/// called. A path's missing folders are made. Everything throws WriteError, with the cause.
class AtomicFile {
 public:
  explicit AtomicFile(Location file);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Appends, without buffering: pass large pieces.
  void write(std::string_view bytes);

  void commit(Durability durability = Durability::kSync);

 private:
  Location file_;
  std::string temporary_;  // empty once committed, and for a device or pipe
  Descriptor descriptor_;
};

/// Replaces a file atomically, or throws WriteError.
void write_file(const Location& file, std::string_view bytes,
                Durability durability = Durability::kSync);

/// Creates a folder and its parents where they are missing, or throws WriteError.
void create_folder(const std::string& path);

/// Whether `name` is one that an AtomicFile for `target` has until it is committed.
bool is_temporary_of(std::string_view target, std::string_view name);

/// A file that grows by whole records. Everything throws WriteError.
class LogFile {
 public:
  /// Keeps the first `size` bytes, creating the file if need be.
  LogFile(const Location& file, std::uint64_t size);

  /// Adds all of `record` or nothing.
  void append(std::string_view record);

  void sync();

 private:
  std::string path_;
  std::uint64_t size_;
  Descriptor descriptor_;
};

/// Bytes to read at any offset, from a regular file or from memory. Everything throws FileError.
class ByteSource {
 public:
  static ByteSource open(const Location& file);

  /// `bytes` must outlive the source. `name` stands for them in errors.
  ByteSource(std::string_view bytes, std::string name)
      : name_(std::move(name)), memory_(bytes), size_(bytes.size()) {}

  const std::string& name() const { return name_; }
  std::uint64_t size() const { return size_; }
  void read(std::uint64_t offset, std::span<char> bytes) const;

 private:
  std::string name_;
  std::string_view memory_;
  std::uint64_t size_;
  Descriptor descriptor_;
};

/// All of a regular file, or throws FileError.
std::string read_file(const Location& file);

/// As `read_file`, but empty unless a regular file is there.
std::string read_if_present(const Location& file);

/// Throws "cannot write PATH: CAUSE" as a WriteError, for an errno value.
[[noreturn]] void throw_write_error(const std::string& path, int error);

}  // namespace alula
