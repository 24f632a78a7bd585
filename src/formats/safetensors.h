#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "alula/state.h"
#include "formats/safetensors_header.h"
#include "os/file.h"

// Alula's files: safetensors with a kind, a version and a checksum. See docs/formats.md.

namespace alula {

struct FileFormat {
  std::string_view kind;
  int version;  // the one written, and the newest read
};

inline constexpr FileFormat kPolicyFormat{"policy", 1};
inline constexpr FileFormat kCheckpointFormat{"checkpoint", 1};

using ByteSink = std::function<void(std::string_view bytes)>;

/// Hands `sink` the file in large pieces, without a copy of the arrays. Equal arrays and metadata
/// give equal bytes. Throws ConfigError for a repeated name or a header that could not be read
/// back.
void write_safetensors(const FileFormat& format, const Metadata& metadata,
                       std::span<const detail::StateArray> arrays, const ByteSink& sink);

/// Lists values that are only to be written.
template <class T>
void add_constant(StateList& state, std::string_view name, std::span<const T> values) {
  state.add(name, std::span<T>(const_cast<T*>(values.data()), values.size()));
}

/// A file whose layout, kind, version and checksum are good. Everything throws FileError.
class SafetensorsReader {
 public:
  SafetensorsReader(ByteSource source, const FileFormat& format);

  const std::string& name() const { return source_.name(); }
  std::uint64_t data_size() const { return source_.size() - data_offset_; }

  const Metadata& metadata() const { return header_.metadata; }
  const std::string& text(std::string_view key) const;
  std::int64_t integer(std::string_view key) const;
  double number(std::string_view key) const;
  bool flag(std::string_view key) const;

  const TensorEntries& tensors() const { return header_.tensors; }
  bool has(std::string_view tensor_name) const { return tensors().contains(tensor_name); }

  /// The tensor of that name, which must have this type and this many dimensions.
  const TensorEntry& tensor(std::string_view tensor_name, detail::ElementType type,
                            std::size_t dimensions) const;

  /// Fills the array from the tensor of its name, which must fit its type, shape and range.
  void read_into(const detail::StateArray& array) const;

  std::vector<float> read_floats(std::string_view tensor_name, std::size_t dimensions = 1) const;
  std::string read_bytes(std::string_view tensor_name) const;

  /// Throws "NAME: what".
  [[noreturn]] void fail(std::string_view what) const;
  [[noreturn]] void fail_on_value(std::string_view key) const;

 private:
  std::string read_header(const FileFormat& format);
  void check_format(const FileFormat& format) const;
  void check_layout() const;
  void check_checksum(std::string json) const;
  void check_range(const detail::StateArray& array, std::span<const char> bytes) const;

  ByteSource source_;
  SafetensorsHeader header_;
  std::uint64_t data_offset_ = 0;
};

}  // namespace alula
