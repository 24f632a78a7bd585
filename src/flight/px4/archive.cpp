// policy.tar: a ustar archive with the members of PX4's own, in their order.

#include <fmt/format.h>

#include <initializer_list>
#include <string_view>

#include "deploy/c_parts.h"
#include "flight/px4/network.h"
#include "flight/px4/raptor.h"
#include "formats/bytes.h"
#include "os/file.h"

namespace alula::raptor {
namespace {

/// Like PX4's, it has no empty blocks at its end.
class Archive {
 public:
  void add(const std::string& name, std::string_view content) {
    constexpr std::size_t kBlock = 512;
    constexpr std::size_t kChecksumAt = 148;
    std::string header(kBlock, '\0');
    const auto put = [&](std::size_t at, std::string_view text) {
      header.replace(at, text.size(), text);
    };
    put(0, name);
    put(100, "0000644");                               // mode
    put(108, "0000000");                               // owner
    put(116, "0000000");                               // group
    put(124, fmt::format("{:011o}", content.size()));  // size
    put(136, "00000000000");                           // time
    put(kChecksumAt, "        ");
    put(156, "0");  // a regular file
    put(257, "ustar");
    put(263, "00");
    unsigned checksum = 0;
    for (const char byte : header) checksum += static_cast<unsigned char>(byte);
    put(kChecksumAt, fmt::format("{:06o}", checksum) + '\0');

    bytes_.append(header).append(content);
    bytes_.resize((bytes_.size() + kBlock - 1) / kBlock * kBlock);
  }

  void add_tensor(const std::string& folder, std::span<const float> values,
                  std::initializer_list<int> shape) {
    std::string meta = fmt::format("type: tensor\ndtype: float32\nnum_dims: {}\n", shape.size());
    int axis = 0;
    for (const int size : shape) meta += fmt::format("dim_{}: {}\n", axis++, size);
    std::string data;
    for (const float value : values) append_little_endian(data, value);
    add(folder + "/meta", meta);
    add(folder + "/data", data);
  }

  void add_parameters(int layer, const std::string& name, const Tensor& tensor) {
    const std::string folder = fmt::format("actor/layers/{}/{}/parameters", layer, name);
    const auto size = static_cast<int>(tensor.values.size());
    tensor.cols == 0 ? add_tensor(folder, tensor.values, {size})
                     : add_tensor(folder, tensor.values, {size / tensor.cols, tensor.cols});
  }

  void add_dense(int layer, const Dense& dense, const std::string& part = "") {
    add_parameters(layer, "weights" + part, dense.weights);
    add_parameters(layer, "biases" + part, dense.biases);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// What `mc_raptor status` prints, by which a pilot can tell one policy from another.
std::string checkpoint_name(const PolicyData& data) {
  std::vector<float> weights;
  for (const auto& [name, tensor] : data.weights) {
    weights.insert(weights.end(), tensor.values.begin(), tensor.values.end());
  }
  return fmt::format("alula-weights-{:#010x}", checksum_of(weights));
}

}  // namespace

std::vector<std::string> export_file(const Policy& policy, const std::string& path) {
  const Network network = network_of(policy.data());
  const Example example = make_example(network);

  Archive archive;
  archive.add("actor/meta", fmt::format("checkpoint_name: {}\ntype: sequential\n",
                                        checkpoint_name(policy.data())));
  archive.add_dense(0, network.encoder);
  archive.add("actor/layers/0/meta", "activation_function: RELU\ntype: dense\n");
  archive.add_dense(1, network.gru_input, "_input");
  archive.add_dense(1, network.gru_hidden, "_hidden");
  archive.add_parameters(1, "initial_hidden_state", network.first_memory);
  archive.add("actor/layers/1/meta", "type: gru\n");
  archive.add_dense(2, network.output);
  archive.add("actor/layers/2/meta", "activation_function: IDENTITY\ntype: dense\n");
  archive.add_tensor("example/input", example.inputs, {kExampleSteps, kExampleSequences, kInputs});
  archive.add_tensor("example/output", example.outputs,
                     {kExampleSteps, kExampleSequences, kOutputs});
  write_file(path, archive.bytes());
  return {path};
}

}  // namespace alula::raptor
