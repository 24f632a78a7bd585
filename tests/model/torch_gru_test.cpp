// Against tests/reference/gru.json, which gru.py beside it writes.

#include <fstream>
#include <nlohmann/json.hpp>

#include "model/network.h"
#include "model/network_shape.h"
#include "support/devices.h"
#include "support/guarded_matrix.h"
#include "support/own_resources.h"

namespace alula::test {
namespace {

/// Calls visit(name, elements) with each array as files hold it, which is PyTorch's layout.
template <class Visit>
void for_each_array(const Model& model, float* buffer, const Visit& visit) {
  StateList state;
  model.list_state(state, "", buffer);
  for (const detail::StateArray& array : state.arrays()) {
    std::vector<float*> elements;
    for (std::size_t r = 0; r < array.rows; ++r) {
      for (std::size_t c = 0; c < array.cols; ++c) {
        std::byte* element = array.data + r * array.row_stride + c * array.col_stride;
        elements.push_back(reinterpret_cast<float*>(element));
      }
    }
    visit(array.name, elements);
  }
}

void expect_pytorch_gru(Device& device) {
  std::ifstream file(ALULA_TESTS_DIR "/reference/gru.json");
  const auto fixture = nlohmann::json::parse(file);
  const auto floats = [](const nlohmann::json& array) { return array.get<std::vector<float>>(); };
  const auto doubles = [](const nlohmann::json& array) { return array.get<std::vector<double>>(); };

  OwnResources resources(device);
  const NetworkShape shape{.inputs = fixture.at("inputs").get<int>(),
                           .gru = fixture.at("gru").get<std::vector<int>>(),
                           .outputs = fixture.at("outputs").get<int>()};
  const Network network(model_of(shape, resources.objects), resources);
  ASSERT_EQ(blocks_of(network.model()).size(), fixture.at("parameters").size());
  for_each_array(network.model(), network.parameters().data(), [&](auto& name, auto& elements) {
    const std::vector<float> values = floats(fixture.at("parameters").at(name));
    ASSERT_EQ(values.size(), elements.size());
    for (std::size_t i = 0; i < values.size(); ++i) *elements[i] = values[i];
  });

  const auto starts = fixture.at("starts").get<std::vector<std::uint8_t>>();
  const int rows = static_cast<int>(starts.size());
  const int steps = fixture.at("steps").get<int>();
  const auto matrix = [&](const char* name, int row_count) {
    return GuardedMatrix(as_row(floats(fixture.at(name))).reshaped(row_count), 0);
  };
  const GuardedMatrix input = matrix("input", rows);
  const GuardedMatrix memory = matrix("memory", rows / steps);
  Workspace workspace(network.model(), rows / steps, steps, Workspace::Use::kBackward, resources);
  const ConstMatrix output = network.forward({input, steps, starts, memory}, workspace);
  EXPECT_TRUE(is_close(output, doubles(fixture.at("output")), 1e-6));
  network.copy_memory(workspace, memory);
  EXPECT_TRUE(is_close(memory, doubles(fixture.at("final_memory")), 1e-6));

  std::vector<float> gradients(network.model().size());
  network.backward(matrix("d_output", rows), workspace, gradients);
  for_each_array(network.model(), gradients.data(), [&](auto& name, auto& elements) {
    std::vector<float> values;
    for (const float* element : elements) values.push_back(*element);
    EXPECT_TRUE(is_close(as_row(values), doubles(fixture.at("gradients").at(name)), 2e-6)) << name;
  });
}

TEST(Gru, OutputsAndGradientsMatchPyTorch) { on_each_device(expect_pytorch_gru); }

}  // namespace
}  // namespace alula::test
