#include "formats/safetensors_header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <tuple>

#include "alula/errors.h"
#include "formats/json_text.h"
#include "formats/value.h"

namespace alula {
namespace {

using detail::ElementType;
using Json = nlohmann::json;
using Event = Json::parse_event_t;

constexpr std::string_view kMetadataKey = "__metadata__";
constexpr std::size_t kMaxDimensions = 2;
constexpr std::size_t kTensorFields = 3;  // dtype, shape and data_offsets

struct TypeInfo {
  std::string_view name;
  std::size_t size;
};

/// In the order of ElementType.
constexpr std::array<TypeInfo, 7> kTypes = {
    {{"U8", 1}, {"I32", 4}, {"U32", 4}, {"I64", 8}, {"U64", 8}, {"F32", 4}, {"F64", 8}}};

const TypeInfo& info_of(ElementType type) { return kTypes.at(static_cast<std::size_t>(type)); }

[[noreturn]] void refuse(std::string_view entry, std::string_view problem) {
  throw FileError(fmt::format("the header's entry {} {}", in_quotes(entry), problem));
}

TensorEntry to_tensor(const std::string& name, Json& entry) {
  const Json& dtype = entry["dtype"];
  const Json& shape = entry["shape"];
  const Json& offsets = entry["data_offsets"];
  if (!dtype.is_string() || !shape.is_array() || offsets.size() != 2) {
    refuse(name, "lacks a dtype, a shape or two data_offsets");
  }
  const auto& type_name = dtype.get_ref<const std::string&>();
  const auto type = std::ranges::find(kTypes, type_name, &TypeInfo::name) - kTypes.begin();
  if (type == std::ssize(kTypes)) refuse(name, "has the unsupported type " + in_quotes(type_name));
  TensorEntry tensor{static_cast<ElementType>(type), shape, offsets[0], offsets[1]};
  std::uint64_t size = size_of(tensor.type);
  bool overflows = false;
  for (const std::uint64_t extent : tensor.shape) {
    overflows |= __builtin_mul_overflow(size, extent, &size);
  }
  if (overflows || tensor.begin > tensor.end || tensor.end - tensor.begin != size) {
    refuse(name, "has a shape that does not fit its offsets");
  }
  return tensor;
}

/// Whether a header can have this token there. Entries are at depth 1, and their fields at 2.
bool is_allowed(int depth, Event event, const Json& value, bool is_metadata) {
  if (event == Event::object_start) return depth <= 1;
  if (event == Event::array_start) return depth == 2 && !is_metadata;
  if (event != Event::value) return true;
  return (depth == 2 && value.is_string()) || (depth == 3 && value.is_number_unsigned());
}

}  // namespace

std::size_t size_of(ElementType type) { return info_of(type).size; }

std::string describe_tensor(ElementType type, const std::vector<std::uint64_t>& shape) {
  return fmt::format("{} [{}]", info_of(type).name, fmt::join(shape, ", "));
}

std::string format_header(const SafetensorsHeader& header) {
  std::string json = fmt::format(R"({{"{}":{{)", kMetadataKey);
  for (const auto& [key, value] : header.metadata) {
    json += (json.back() == '{' ? "" : ",") + json_string(key) + ':' + json_string(value);
  }
  json += '}';
  for (const auto& [name, tensor] : header.tensors) {
    json += fmt::format(R"(,{}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                        json_string(name), info_of(tensor.type).name, fmt::join(tensor.shape, ","),
                        tensor.begin, tensor.end);
  }
  json += '}';
  json.append((8 - json.size() % 8) % 8, ' ');
  return json;
}

void parse_header(std::string_view json, SafetensorsHeader& header) {
  constexpr std::string_view kNotAllowed = "holds a value that safetensors does not allow there";
  std::string name;
  std::string field;
  std::size_t fields = 0;
  std::size_t numbers = 0;
  // This stops at the first token that a header cannot have, and drops each entry once it is taken,
  // so that neither nesting nor long arrays cost any memory.
  const auto take = [&](int depth, Event event, Json& value) {
    const bool is_metadata = name == kMetadataKey;
    if (!is_allowed(depth, event, value, is_metadata)) refuse(name, kNotAllowed);
    if (event == Event::key && depth == 1) {
      value.get_to(name);
      fields = 0;
    } else if (event == Event::key) {
      value.get_to(field);
      numbers = 0;
      if (is_metadata ? header.metadata.size() == kMaxMetadataEntries : ++fields > kTensorFields) {
        refuse(name, "has too many keys");
      }
    } else if (event == Event::value && is_metadata) {
      if (!header.metadata.emplace(field, value.get<std::string>()).second)
        refuse(name, "repeats " + in_quotes(field));
    } else if (event == Event::value && ++numbers > kMaxDimensions) {
      refuse(name, "has too many numbers in " + in_quotes(field));
    } else if (event == Event::object_end && depth == 1) {
      if (!is_metadata && !header.tensors.emplace(name, to_tensor(name, value)).second)
        refuse(name, "appears twice");
      return false;
    }
    return true;
  };
  try {
    std::ignore = Json::parse(json.begin(), json.end(), take);
  } catch (const Json::parse_error& error) {
    throw FileError(fmt::format("the header is not JSON at its byte {}", error.byte));
  } catch (const Json::out_of_range&) {  // a number such as 1e999
    refuse(name, kNotAllowed);
  }
}

}  // namespace alula
