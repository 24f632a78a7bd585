#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "flight/logs/binary.h"

// The ULog container, whatever its topics mean.
namespace alula::flight::log_reading {

struct UlogField {
  std::string name;
  std::string type_name;
  std::size_t count = 1;
  const NumberType* type = nullptr;  // null if it is another format
  std::size_t offset = 0;

  double load(const char* data, std::size_t index = 0) const {
    return type->load(data + offset + index * type->size);
  }
};

struct UlogFormat {
  std::string name;
  std::vector<UlogField> fields;
  std::size_t size = 0;
  std::size_t unpadded_size = 0;  // data may end here

  /// The field of that name, if it holds at least `count` numbers. Else null.
  const UlogField* numbers(std::string_view field_name, std::size_t count = 1) const;
};

struct UlogVisitor {
  /// For the first values and for changes alike, in their place among the data.
  std::function<void(std::string_view name, double value)> parameter;
  /// `data` holds every field but padding. Formats stay in place throughout a walk.
  std::function<void(const UlogFormat& format, int instance, const char* data)> data;
};

struct UlogLosses {
  Damage damage;
  std::size_t dropouts = 0;
  double dropout_seconds = 0;
};

/// Goes through a file from start to end, in a few MB of memory. Throws FileError.
UlogLosses walk_ulog(const ByteSource& source, const UlogVisitor& visitor);

}  // namespace alula::flight::log_reading
