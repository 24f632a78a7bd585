#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.h"

// What the readers of binary logs share.
namespace alula::flight::log_reading {

/// Shows a file piece by piece, to a reader that moves forward.
class ByteWindow {
 public:
  static constexpr std::size_t kReach = 1 << 18;

  explicit ByteWindow(const ByteSource& source) : source_(source) {}

  /// The bytes from `offset` to `end`, or at least kReach of them. Valid until the next call.
  std::string_view from(std::uint64_t offset, std::uint64_t end);

 private:
  const ByteSource& source_;
  std::uint64_t start_ = 0;
  std::string bytes_;
};

/// A type of number in a file.
struct NumberType {
  char letter;            // in Python's struct module
  std::string_view name;  // in C
  std::size_t size;
  double (*load)(const char* bytes);
};

/// Null if there is none.
const NumberType* number_type(char letter);
const NumberType* number_type(std::string_view name);

/// What a reader stepped over.
struct Damage {
  std::uint64_t stretches = 0;
  std::uint64_t bytes = 0;
  bool is_cut_short = false;

  void add_to(std::vector<std::string>& notes) const;
};

}  // namespace alula::flight::log_reading
