#include "formats/safetensors_header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "formats/json_text.h"
#include "formats/value.h"

namespace alula {
namespace {

using detail::ElementType;
using Json = nlohmann::json;

constexpr std::string_view kMetadataKey = "__metadata__";

struct TypeInfo {
  std::string_view name;
  std::size_t size;
};

/// In the order of ElementType.
constexpr std::array<TypeInfo, 7> kTypes = {
    {{"U8", 1}, {"I32", 4}, {"U32", 4}, {"I64", 8}, {"U64", 8}, {"F32", 4}, {"F64", 8}}};

const TypeInfo& info_of(ElementType type) { return kTypes.at(static_cast<std::size_t>(type)); }

bool shape_matches_offsets(const TensorEntry& tensor) {
  std::uint64_t size = size_of(tensor.type);
  for (const std::uint64_t extent : tensor.shape) {
    if (__builtin_mul_overflow(size, extent, &size)) return false;
  }
  return tensor.begin <= tensor.end && tensor.end - tensor.begin == size;
}

/// Takes the JSON token by token and stops at the first that a header cannot have, so that neither
/// nesting nor long arrays cost any memory.
class HeaderParser final : public Json::json_sax_t {
 public:
  explicit HeaderParser(SafetensorsHeader& header) : header_(header) {}

  const std::string& problem() const { return problem_; }

  bool start_object(std::size_t /*size*/) override {
    if (place_ == Place::kOutside) return enter(Place::kTop);
    if (place_ != Place::kTop) return unexpected();
    draft_ = {};
    return enter(name_ == kMetadataKey ? Place::kMetadata : Place::kTensor);
  }

  bool end_object() override {
    if (place_ == Place::kTensor && !finish_tensor()) return false;
    return enter(place_ == Place::kTop ? Place::kOutside : Place::kTop);
  }

  bool key(std::string& text) override {
    (place_ == Place::kTop ? name_ : field_) = std::move(text);
    return true;
  }

  bool string(std::string& text) override {
    if (place_ == Place::kMetadata) return add_metadata(std::move(text));
    if (place_ != Place::kTensor || field_ != "dtype" || draft_.type) return unexpected();
    for (std::size_t i = 0; i < kTypes.size(); ++i) {
      if (kTypes[i].name == text) draft_.type = static_cast<ElementType>(i);
    }
    return draft_.type || fail("has the unsupported type " + in_quotes(text));
  }

  bool start_array(std::size_t /*size*/) override {
    if (place_ != Place::kTensor || (field_ != "shape" && field_ != "data_offsets")) {
      return unexpected();
    }
    std::optional<Numbers>& numbers = field_ == "shape" ? draft_.shape : draft_.offsets;
    if (numbers) return unexpected();
    numbers_ = &numbers.emplace();
    return enter(Place::kNumbers);
  }

  bool end_array() override { return enter(Place::kTensor); }

  bool number_unsigned(std::uint64_t number) override {
    if (place_ != Place::kNumbers) return unexpected();
    if (numbers_->size() == kMaxDimensions) return fail("has too many numbers in its " + field_);
    numbers_->push_back(number);
    return true;
  }

  bool null() override { return unexpected(); }
  bool boolean(bool /*value*/) override { return unexpected(); }
  bool number_integer(std::int64_t /*number*/) override { return unexpected(); }
  bool number_float(double /*number*/, const std::string& /*text*/) override {
    return unexpected();
  }
  bool binary(Json::binary_t& /*bytes*/) override { return unexpected(); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    problem_ = fmt::format("the header is not JSON at its byte {}", position);
    return false;
  }

 private:
  enum class Place { kOutside, kTop, kMetadata, kTensor, kNumbers };
  using Numbers = std::vector<std::uint64_t>;

  struct Draft {
    std::optional<ElementType> type;
    std::optional<Numbers> shape;
    std::optional<Numbers> offsets;
  };

  bool enter(Place place) {
    place_ = place;
    return true;
  }

  bool fail(std::string_view what) {
    problem_ = fmt::format("the header's entry {} {}", in_quotes(name_), what);
    return false;
  }

  bool unexpected() { return fail("holds a value that safetensors does not allow there"); }

  bool add_metadata(std::string text) {
    if (header_.metadata.size() == kMaxMetadataEntries) return fail("has too many keys");
    return header_.metadata.emplace(field_, std::move(text)).second ||
           fail("repeats " + in_quotes(field_));
  }

  bool finish_tensor() {
    if (!draft_.type || !draft_.shape || !draft_.offsets || draft_.offsets->size() != 2) {
      return fail("lacks a dtype, a shape or two data_offsets");
    }
    TensorEntry tensor{*draft_.type, *draft_.shape, draft_.offsets->at(0), draft_.offsets->at(1)};
    if (!shape_matches_offsets(tensor)) return fail("has a shape that does not fit its offsets");
    return header_.tensors.emplace(name_, std::move(tensor)).second || fail("appears twice");
  }

  SafetensorsHeader& header_;
  Place place_ = Place::kOutside;
  std::string name_;
  std::string field_;
  Draft draft_;
  Numbers* numbers_ = nullptr;
  std::string problem_;
};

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

std::optional<std::string> parse_header(std::string_view json, SafetensorsHeader& header) {
  HeaderParser parser(header);
  if (Json::sax_parse(json.begin(), json.end(), &parser)) return std::nullopt;
  return parser.problem();
}

}  // namespace alula
