#include "model/network.h"

#include "model/plain_network.h"
#include "os/parallel.h"
#include "support/devices.h"
#include "support/own_resources.h"

namespace alula::test {
namespace {

constexpr double kTolerance = 2e-5;

/// Biases, gains and initial states are all far from their neutral values.
Network random_network(const NetworkShape& shape, Random& random, Resources& resources) {
  Network network(model_of(shape, resources.objects), resources);
  for (const Block& block : blocks_of(network.model())) {
    const float bound = std::min(1.0F, 2 / std::sqrt(static_cast<float>(block.rows)));
    for (float& value : network.block(block).flat()) value = random.uniform(-bound, bound);
  }
  return network;
}

struct Batch {
  int sequences = 3;
  int steps = 1;
  bool has_starts = false;
  bool has_memory = false;
};

/// A network with random data for it. The workspace is larger than the batch needs.
struct Bench {
  Bench(const NetworkShape& shape, const Batch& batch, Device& device = cpu_device())
      : resources(device),
        rows(batch.sequences * batch.steps),
        network(random_network(shape, random, resources)),
        input(rows, shape.inputs, 2, random, 2),
        side(rows, shape.side_inputs, 1, random),
        memory(batch.has_memory ? batch.sequences : 0, network.model().memory_size(), 1, random),
        d_output(rows, shape.outputs, 0, random),
        starts(batch.has_starts ? rows : 0),
        sequences{input, batch.steps, starts, memory},
        workspace(network.model(), batch.sequences + 1, batch.steps + 1, Workspace::Use::kBackward,
                  resources) {
    // The first sequence starts at once and at its last step, the second twice running.
    for (const int row :
         {0, rows - batch.sequences, batch.sequences + 1, 2 * batch.sequences + 1}) {
      if (batch.has_starts) starts.at(row) = 1;
    }
  }

  ConstMatrix forward() { return network.forward(sequences, workspace, side); }

  /// Of the first rows' outputs times d_output. Stale values in the buffer must not matter.
  std::vector<float> gradients(int trained_rows) {
    std::vector<float> result(network.model().size());
    for (const Block& block : blocks_of(network.model())) {
      fill(block.in(result.data()), 99);
    }
    forward();
    network.backward(GuardedMatrix(d_output.view().top(trained_rows), 0), workspace, result);
    return result;
  }

  OwnResources resources;
  Random random{1};
  int rows;
  Network network;
  GuardedMatrix input;
  GuardedMatrix side;
  GuardedMatrix memory;
  GuardedMatrix d_output;
  std::vector<std::uint8_t> starts;
  Sequences sequences;
  Workspace workspace;
};

void expect_true_gradients(const NetworkShape& shape, const Batch& batch, int trained_steps) {
  Bench bench(shape, batch);
  PlainNetwork plain(bench.network, shape);
  const int trained_rows = trained_steps * batch.sequences;
  const Vector side = to_doubles(bench.side);
  const Vector weights = to_doubles(bench.d_output.view().top(trained_rows));
  const auto loss = [&] { return dot(weights, plain.forward(bench.sequences, side)); };
  Vector expected(plain.parameters.size());  // the gaps between blocks stay zero
  for (const Block& block : blocks_of(bench.network.model())) {
    for (double& value : block.in(expected.data()).flat()) {
      value = derivative(plain.parameters[&value - expected.data()], loss);
    }
  }
  on_each_device([&](Device& device) {
    Bench ours(shape, batch, device);
    EXPECT_TRUE(is_close(ours.forward(), plain.forward(bench.sequences, side), kTolerance));
    EXPECT_TRUE(is_close(as_row(ours.gradients(trained_rows)), expected, kTolerance));
  });
}

void expect_true_gradients(const NetworkShape& shape, const Batch& batch) {
  expect_true_gradients(shape, batch, batch.steps);
}

/// Calls body(shape) with each activation, with and without layer norm.
template <class Body>
void for_each_kind_of_layer(NetworkShape shape, const Body& body) {
  for (const Activation f : kActivations) {
    for (const bool layer_norm : {false, true}) {
      SCOPED_TRACE(testing::Message() << name_of(f) << (layer_norm ? " with layer norm" : ""));
      shape.activation = f;
      shape.layer_norm = layer_norm;
      body(shape);
    }
  }
}

TEST(NetworkGradients, DenseLayers) {
  for_each_kind_of_layer({.inputs = 3, .hidden = {8, 9}, .outputs = 2},
                         [](const NetworkShape& shape) { expect_true_gradients(shape, {}); });
}

TEST(NetworkGradients, OneLayerAndOneRow) {
  expect_true_gradients({.inputs = 1, .outputs = 1}, {.sequences = 1});
  expect_true_gradients({.inputs = 2, .side_inputs = 3, .outputs = 7}, {});
  expect_true_gradients({.inputs = 2, .hidden = {3, 2, 5}, .outputs = 9}, {.sequences = 1});
}

TEST(NetworkGradients, AnEncoderJoinedBySideInputs) {
  for_each_kind_of_layer(
      {.inputs = 2, .encoder = {4, 5}, .side_inputs = 2, .hidden = {4}, .outputs = 1},
      [](const NetworkShape& shape) { expect_true_gradients(shape, {}); });
}

TEST(NetworkGradients, GruStacksWithAndWithoutResetsAndMemory) {
  for (const bool has_starts : {false, true}) {
    for (const bool has_memory : {false, true}) {
      SCOPED_TRACE(testing::Message() << "starts " << has_starts << ", memory " << has_memory);
      const Batch batch{3, 4, has_starts, has_memory};
      expect_true_gradients({.inputs = 2, .gru = {1}, .outputs = 1}, batch);
      expect_true_gradients({.inputs = 2, .gru = {3, 2, 3}, .outputs = 2}, batch);
    }
  }
  expect_true_gradients({.inputs = 1, .gru = {9}, .outputs = 1}, {.sequences = 1, .steps = 6});
}

const NetworkShape kWholeCritic{
    .inputs = 2, .encoder = {4}, .gru = {3}, .side_inputs = 2, .hidden = {4}, .outputs = 1};

TEST(NetworkGradients, AWholeRecurrentCritic) {
  for_each_kind_of_layer(kWholeCritic, [](const NetworkShape& shape) {
    expect_true_gradients(shape, {2, 3, true, true});
  });
}

TEST(NetworkGradients, OverTheFirstStepsOnly) {
  NetworkShape shape = kWholeCritic;
  shape.gru = {3, 2};
  shape.activation = Activation::kGelu;
  shape.layer_norm = true;
  for (const int steps : {1, 3}) expect_true_gradients(shape, {3, 4, true, true}, steps);
  expect_true_gradients({.inputs = 2, .hidden = {5}, .outputs = 2}, {3, 2}, 1);
}

TEST(NetworkGradients, IgnoreWhatLiesInPadding) {
  Bench bench(kWholeCritic, {3, 4, true, false});
  const int padding = 4;  // a start of its own, and the next row of its sequence is one too
  bench.d_output(padding, 0) = 0;
  const std::vector<float> clean = bench.gradients(bench.rows);
  bench.input(padding, 0) = 1e6F;
  bench.side(padding, 1) = -1e6F;
  EXPECT_EQ(bench.gradients(bench.rows), clean);
}

void expect_true_side_gradients(const NetworkShape& shape) {
  constexpr Batch kBatch{2, 3, true, false};
  const Bench bench(shape, kBatch);
  const PlainNetwork plain(bench.network, shape);
  Vector side = to_doubles(bench.side);
  const Vector all = gradient(
      side, [&] { return dot(plain.forward(bench.sequences, side), to_doubles(bench.d_output)); });
  for (const std::vector<int>& rows : {std::vector<int>{0, 1, 2, 3, 4, 5}, {0, 2, 3}, {5}, {}}) {
    Vector expected;
    for (const int row : rows) {
      for (int c = 0; c < shape.side_inputs; ++c)
        expected.push_back(all[row * shape.side_inputs + c]);
    }
    on_each_device([&](Device& device) {
      Bench ours(shape, kBatch, device);
      ours.forward();
      auto count = static_cast<int>(rows.size());
      std::array<int, 6> listed{};
      std::ranges::copy(rows, listed.begin());
      for (int k = 0; k < count; ++k) {
        std::copy_n(&bench.d_output(rows[k], 0), shape.outputs, &ours.d_output(k, 0));
      }
      EXPECT_TRUE(is_close(
          ours.network.side_gradient({listed.data(), &count}, ours.d_output, ours.workspace),
          expected, kTolerance));
    });
  }
}

TEST(NetworkGradients, OfSideInputsOnAnySubsetOfRows) {
  for_each_kind_of_layer(kWholeCritic, expect_true_side_gradients);
  for_each_kind_of_layer({.inputs = 3, .side_inputs = 1, .hidden = {16, 9}, .outputs = 1},
                         expect_true_side_gradients);
  expect_true_side_gradients({.inputs = 3, .side_inputs = 9, .hidden = {2}, .outputs = 5});
  expect_true_side_gradients({.inputs = 3, .side_inputs = 2, .outputs = 1});
}

const NetworkShape kWide{.inputs = 7,
                         .encoder = {64},
                         .gru = {64, 33},
                         .side_inputs = 3,
                         .hidden = {130, 64},
                         .outputs = 2,
                         .activation = Activation::kElu,
                         .layer_norm = true};

TEST(NetworkGradients, OfAWideNetworkAlongRandomDirections) {
  Bench bench(kWide, {5, 3, true, true});
  PlainNetwork plain(bench.network, kWide);
  const Vector origin = plain.parameters;
  const Vector gradients = to_doubles(as_row(bench.gradients(bench.rows)));
  for (int repeat = 0; repeat < 3; ++repeat) {
    const Vector direction =
        to_doubles(as_row(random_network(kWide, bench.random, bench.resources).parameters()));
    double distance = 0;
    const double expected = derivative(distance, [&] {
      for (std::size_t i = 0; i < origin.size(); ++i) {
        plain.parameters[i] = origin[i] + distance * direction[i];
      }
      return dot(to_doubles(bench.d_output),
                 plain.forward(bench.sequences, to_doubles(bench.side)));
    });
    EXPECT_NEAR(dot(gradients, direction), expected, 2e-4);
  }
}

TEST(Network, SingleStepsGiveTheBitsOfTheWholeSequence) {
  constexpr int kSequences = 5;
  on_each_device([](Device& device) {
    Bench bench(kWide, {kSequences, 6, true, true}, device);
    const ConstMatrix whole = bench.forward();
    const GuardedMatrix final_memory(kSequences, bench.network.model().memory_size());
    bench.network.copy_memory(bench.workspace, final_memory);

    Workspace single(bench.network.model(), kSequences, 1, Workspace::Use::kForward,
                     bench.resources);
    for (int first = 0; first < bench.rows; first += kSequences) {
      const auto step = [&](ConstMatrix all) { return all.row_range(first, kSequences); };
      const Sequences one{step(bench.input), 1, {&bench.starts[first], kSequences}, bench.memory};
      EXPECT_TRUE(has_same_bits(bench.network.forward(one, single, step(bench.side)), step(whole)));
      bench.network.copy_memory(single, bench.memory);
    }
    EXPECT_TRUE(has_same_bits(bench.memory, final_memory));
  });
}

TEST(Network, AnyNumberOfThreadsGivesTheSameGradients) {
  Bench bench(kWide, {37, 4, true, true});
  const std::vector<float> serial = bench.gradients(bench.rows);
  for (const int threads : {2, 3, 5, 8}) {
    ThreadPool pool(threads);
    const ThreadPool::Scope scope(pool);
    EXPECT_TRUE(has_same_bits(as_row(bench.gradients(bench.rows)), as_row(serial))) << threads;
  }
}

TEST(Network, StartsAsPyTorchWould) {
  OwnResources resources;
  Network network(model_of(kWide, resources.objects), resources);
  network.initialize(Random(1));
  const auto block = [&](const char* name) {
    const Matrix values = network.block(find_block(network.model(), name));
    EXPECT_FALSE(values.empty()) << name;
    return values;
  };
  const auto largest = [&](const char* name) {
    float result = 0;
    for (const float value : block(name).flat()) result = std::max(result, std::fabs(value));
    return result;
  };
  for (const auto& [name, fan_in] : {std::pair{"encoder.0.weight", 7},
                                     {"encoder.0.bias", 7},
                                     {"gru.1.weight_ih", 33},
                                     {"gru.1.bias_hh", 33},
                                     {"hidden.0.weight", 36},
                                     {"output.weight", 64}}) {
    EXPECT_NEAR(largest(name) * std::sqrt(fan_in), 0.95, 0.050001) << name;
  }
  EXPECT_EQ(largest("gru.0.initial_state"), 0);
  EXPECT_EQ(largest("hidden.1.norm.bias"), 0);
  EXPECT_EQ(to_doubles(block("hidden.1.norm.weight")), Vector(64, 1));
}

TEST(Network, CountsItsParameters) {
  OwnResources resources;
  const Model model = model_of(kWholeCritic, resources.objects, Block::vector("log_std", 2));
  int count = 0;
  for (const Block& block : blocks_of(model)) count += block.rows * block.cols;
  EXPECT_EQ(count, (2 * 4 + 4) + (4 * 9 + 3 * 9 + 9 + 9 + 3) + (5 * 4 + 4) + 5 + 2);
}

TEST(Network, ACopyTracksItsSource) {
  Random random(2);
  OwnResources resources;
  const Network source = random_network(kWholeCritic, random, resources);
  Network target(source.model(), resources);
  target.assign(source);
  Vector expected = to_doubles(as_row(source.parameters()));
  for (double& value : expected) value *= 0.75 + 0.25 * 3;
  for (float& value : source.parameters()) value *= 3;
  target.track(source, 0.25);
  EXPECT_TRUE(is_close(as_row(target.parameters()), expected, 3e-7));
}

}  // namespace
}  // namespace alula::test
