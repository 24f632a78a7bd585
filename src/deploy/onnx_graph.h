#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "alula/version.h"
#include "formats/protobuf.h"

namespace alula::onnx {

// Old enough for embedded runtimes and converters, and new enough for every operator used.
constexpr int kIrVersion = 7;
constexpr int kOperatorSet = 13;

// Field numbers and enumerators of onnx.proto, each named after its message.
constexpr int kModelIrVersion = 1;
constexpr int kModelProducerName = 2;
constexpr int kModelProducerVersion = 3;
constexpr int kModelDocString = 6;
constexpr int kModelGraph = 7;
constexpr int kModelOpsetImport = 8;
constexpr int kOpsetVersion = 2;
constexpr int kGraphNode = 1;
constexpr int kGraphName = 2;
constexpr int kGraphInitializer = 5;
constexpr int kGraphInput = 11;
constexpr int kGraphOutput = 12;
constexpr int kNodeInput = 1;
constexpr int kNodeOutput = 2;
constexpr int kNodeOpType = 4;
constexpr int kNodeAttribute = 5;
constexpr int kAttributeName = 1;
constexpr int kAttributeInt = 3;
constexpr int kAttributeType = 20;
constexpr int kAttributeTypeInt = 2;
constexpr int kTensorDims = 1;
constexpr int kTensorDataType = 2;
constexpr int kTensorName = 8;
constexpr int kTensorRawData = 9;
constexpr int kDataTypeFloat = 1;
constexpr int kDataTypeInt64 = 7;
constexpr int kValueInfoName = 1;
constexpr int kValueInfoType = 2;
constexpr int kTypeTensor = 1;
constexpr int kTypeTensorElement = 1;
constexpr int kTypeTensorShape = 2;
constexpr int kShapeDim = 1;
constexpr int kDimValue = 1;
constexpr int kDimParam = 2;

/// Builds an ONNX model of one graph. A value is known by its name.
class Graph {
 public:
  using Shape = std::vector<std::int64_t>;

  struct Attribute {
    std::string_view name;
    std::int64_t value;
  };

  /// Declares a float input of shape batch × size.
  std::string input(const std::string& name, int size) {
    graph_.add_message(kGraphInput, batch_value_info(name, size));
    return name;
  }

  /// Gives out `value`, of shape batch × size, under `name`.
  void output(const std::string& name, const std::string& value, int size) {
    ProtoMessage rename;
    rename.add_bytes(kNodeInput, value).add_bytes(kNodeOutput, name);
    graph_.add_message(kGraphNode, rename.add_bytes(kNodeOpType, "Identity"));
    graph_.add_message(kGraphOutput, batch_value_info(name, size));
  }

  std::string floats(std::span<const float> values, const Shape& shape) {
    return tensor(kDataTypeFloat, shape, values.data(), values.size_bytes());
  }
  std::string vector(std::span<const float> values) { return floats(values, {std::ssize(values)}); }
  std::string scalar(float value) { return floats({&value, 1}, {}); }

  /// A list of one int64, as operators take their axes and indices.
  std::string index(std::int64_t value) {
    return tensor(kDataTypeInt64, {1}, &value, sizeof(value));
  }

  /// Adds an operator and returns its output.
  std::string node(std::string_view type, const std::vector<std::string>& inputs,
                   const std::vector<Attribute>& attributes = {}) {
    std::string name = new_name(type);
    ProtoMessage message;
    for (const std::string& value : inputs) message.add_bytes(kNodeInput, value);
    message.add_bytes(kNodeOutput, name).add_bytes(kNodeOpType, type);
    for (const Attribute& attribute : attributes) {
      message.add_message(kNodeAttribute, ProtoMessage()
                                              .add_bytes(kAttributeName, attribute.name)
                                              .add_int(kAttributeInt, attribute.value)
                                              .add_int(kAttributeType, kAttributeTypeInt));
    }
    graph_.add_message(kGraphNode, message);
    return name;
  }

  /// The bytes of a .onnx file.
  std::string model(std::string_view description) const {
    return ProtoMessage()
        .add_int(kModelIrVersion, kIrVersion)
        .add_bytes(kModelProducerName, "alula")
        .add_bytes(kModelProducerVersion, version())
        .add_bytes(kModelDocString, description)
        .add_message(kModelGraph, ProtoMessage(graph_).add_bytes(kGraphName, "policy"))
        .add_message(kModelOpsetImport, ProtoMessage().add_int(kOpsetVersion, kOperatorSet))
        .bytes();
  }

 private:
  static ProtoMessage batch_value_info(const std::string& name, int size) {
    ProtoMessage shape;
    shape.add_message(kShapeDim, ProtoMessage().add_bytes(kDimParam, "batch"));
    shape.add_message(kShapeDim, ProtoMessage().add_int(kDimValue, size));
    ProtoMessage tensor;
    tensor.add_int(kTypeTensorElement, kDataTypeFloat).add_message(kTypeTensorShape, shape);
    return ProtoMessage()
        .add_bytes(kValueInfoName, name)
        .add_message(kValueInfoType, ProtoMessage().add_message(kTypeTensor, tensor));
  }

  std::string new_name(std::string_view kind) {
    return std::string(kind) + '_' + std::to_string(names_++);
  }

  std::string tensor(int type, const Shape& shape, const void* data, std::size_t size) {
    std::string name = new_name("constant");
    ProtoMessage message;
    for (const std::int64_t extent : shape) message.add_int(kTensorDims, extent);
    message.add_int(kTensorDataType, type).add_bytes(kTensorName, name);
    message.add_bytes(kTensorRawData, {static_cast<const char*>(data), size});
    graph_.add_message(kGraphInitializer, message);
    return name;
  }

  ProtoMessage graph_;
  int names_ = 0;
};

}  // namespace alula::onnx
