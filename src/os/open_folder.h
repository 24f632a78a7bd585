#pragma once

#include <string>
#include <string_view>

#include "os/file.h"

namespace alula {

/// A folder that is held open, so that its files are never those of another that takes its path.
/// Everything throws WriteError.
class OpenFolder {
 public:
  explicit OpenFolder(std::string path);
  OpenFolder(OpenFolder&&) noexcept = default;
  OpenFolder& operator=(OpenFolder&&) noexcept = default;
  ~OpenFolder();

  /// Takes the sole right to write here, unless another has it. The system takes it back from a
  /// process that is killed.
  bool try_lock();

  /// Good while this object lives. Throws if another process has locked the folder anew, which it
  /// can once the folder has been emptied.
  Location file(std::string_view name) const;

  const std::string& path() const { return path_; }

  /// Whether `path()` still leads here.
  bool is_in_place() const;
  void move_to(const std::string& path);

  /// False if the name is taken.
  bool add_folder(std::string_view name) const;
  void remove(std::string_view name) const;

  /// Deletes what killed writers of that file left behind. None may be at work.
  void remove_temporaries_of(std::string_view name) const;

 private:
  bool has_lost_lock() const;

  std::string path_;
  Descriptor folder_;
  Descriptor lock_;
  int owner_ = 0;  // the process that locked it
};

inline constexpr const char* kLockFile = ".lock";

}  // namespace alula
