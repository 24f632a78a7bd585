#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/protobuf.h"

namespace alula {

/// Builds an ONNX model of one graph. A value is known by its name.
class OnnxGraph {
 public:
  using Shape = std::vector<std::int64_t>;

  struct Attribute {
    std::string_view name;
    std::int64_t value;
  };

  /// Declares a float input of shape batch × size.
  std::string input(const std::string& name, int size);

  /// Gives out `value`, of shape batch × size, under `name`.
  void output(const std::string& name, const std::string& value, int size);

  std::string floats(std::span<const float> values, const Shape& shape);
  std::string vector(std::span<const float> values) { return floats(values, {std::ssize(values)}); }
  std::string scalar(float value) { return floats({&value, 1}, {}); }

  /// A list of one int64, as operators take their axes and indices.
  std::string index(std::int64_t value);

  /// Adds an operator and returns its output.
  std::string node(std::string_view type, const std::vector<std::string>& inputs,
                   const std::vector<Attribute>& attributes = {});

  /// The bytes of a .onnx file.
  std::string model(std::string_view description) const;

 private:
  std::string new_name(std::string_view kind);
  std::string tensor(int type, const Shape& shape, std::string_view bytes);

  ProtoMessage graph_;
  int names_ = 0;
};

}  // namespace alula
