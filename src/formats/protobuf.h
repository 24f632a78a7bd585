#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/bytes.h"

namespace alula {

/// One message in the Protocol Buffers wire format. For a repeated field, add it once per element.
class ProtoMessage {
 public:
  /// For int32, int64, uint32, bool and enum fields.
  ProtoMessage& add_int(int field, std::int64_t value) {
    append_tag(field, WireType::kVarint);
    append_varint(static_cast<std::uint64_t>(value));
    return *this;
  }

  ProtoMessage& add_float(int field, float value) {
    append_tag(field, WireType::kFixed32);
    append_little_endian(bytes_, value);
    return *this;
  }

  ProtoMessage& add_double(int field, double value) {
    append_tag(field, WireType::kFixed64);
    append_little_endian(bytes_, value);
    return *this;
  }

  /// For string and bytes fields, and packed arrays.
  ProtoMessage& add_bytes(int field, std::string_view value) {
    append_tag(field, WireType::kLengthDelimited);
    append_varint(value.size());
    bytes_.append(value);
    return *this;
  }

  ProtoMessage& add_message(int field, const ProtoMessage& message) {
    return add_bytes(field, message.bytes_);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  enum class WireType { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };

  void append_tag(int field, WireType type) {
    append_varint(static_cast<std::uint64_t>(field) << 3U | static_cast<std::uint64_t>(type));
  }

  void append_varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes_.push_back(static_cast<char>(value | 0x80U));
    bytes_.push_back(static_cast<char>(value));
  }

  std::string bytes_;
};

}  // namespace alula
