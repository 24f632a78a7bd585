#pragma once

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

/// Whether to wait for the disk. A file outlives a killed process either way, and a power cut only
/// with kSync.
enum class Durability { kSync, kCached };

/// Replaces a file all at once: readers see the old one until `commit`, and for good if it is never
/// called. Everything throws WriteError, with the cause.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Appends, without buffering: pass large pieces.
  void write(std::string_view bytes);

  void commit(Durability durability = Durability::kSync);

 private:
  std::string path_;
  std::string target_;     // path_ with links followed
  std::string temporary_;  // empty once committed, and for a device or pipe
  Descriptor descriptor_;
};

/// Replaces a file atomically, or throws WriteError.
void write_file(const std::string& path, std::string_view bytes,
                Durability durability = Durability::kSync);

/// Creates a folder and its parents where they are missing, or throws WriteError.
void create_folder(const std::string& path);

/// Deletes what killed writers of the file `path` left behind. None may be at work.
void remove_stale_temporaries(const std::string& path);

/// A file that grows by whole records. Everything throws WriteError.
class LogFile {
 public:
  /// Keeps the first `size` bytes, creating the file if need be.
  LogFile(std::string path, std::uint64_t size);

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
  static ByteSource open(const std::string& path);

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
std::string read_file(const std::string& path);

/// Throws "cannot write PATH: CAUSE" as a WriteError, for an errno value.
[[noreturn]] void throw_write_error(const std::string& path, int error);

}  // namespace alula
