#include "alula/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "alula/errors.h"
#include "ops/cpu/cpu_device.h"
#include "ops/cpu/target.h"
#include "policy/action_bounds.h"
#include "policy/actor_arrays.h"
#include "policy/backend.h"

namespace alula {
namespace {

/// Those of the data, but with the log std's outputs.
std::vector<Layer> acting_layers(const PolicyData& data) {
  std::vector<Layer> layers = data.layers;
  layers.back().outputs = data.distribution.outputs(data.unit_size());
  return layers;
}

struct Actor {
  Actor(const PolicyData& data, const Model& model, Resources& resources)
      : encoder(data.observation_size(), !data.observation_mean.empty(),
                data.previous_action_size(), resources),
        network(model, resources) {}

  InputEncoder encoder;
  Network network;
};

struct Scratch {
  Scratch(const PolicyData& data, const Model& model, int rows, Resources& resources)
      : workspace(model, rows, 1, Workspace::Use::kForward, resources),
        input(resources.memory.matrix(rows, data.layers.front().inputs)),
        noise(resources.memory.matrix(rows, data.unit_size())),
        draw(rows, data.unit_size(), resources.memory),
        memory(resources.memory.matrix(rows, data.memory_size())),
        starts(resources.memory.array<std::uint8_t>(rows)) {}

  Workspace workspace;
  Matrix input;
  Matrix noise;
  Draw draw;
  Matrix memory;  // laid out as PolicyData says
  std::span<std::uint8_t> starts;
};

}  // namespace

struct Policy::Impl {
  explicit Impl(PolicyData arrays)
      : data(std::move(arrays)),
        layers(acting_layers(data)),
        model(layers, data.distribution.parameters(data.unit_size())),
        actor(allocation.build<Actor>(data, model)),
        bounds(data),
        distribution{data.distribution.squash,
                     data.distribution.spread,
                     {bounds.ends().data(), static_cast<int>(bounds.ends().size())}} {
    load_normalizer(data, actor.encoder);
    load_weights(data, device, actor.network);
  }

  /// Draws from the distribution if `random` is not null.
  void step(std::span<const float> observation, std::span<float> action, PolicyState::Impl& state,
            Random* random) const;
  void check(std::span<const float> observation, std::span<float> action,
             const PolicyState::Impl& state) const;

  PolicyData data;
  std::vector<Layer> layers;
  Model model;
  Device& device = cpu_device();
  Allocation allocation{kCacheLine};
  Actor actor;
  ActionBounds bounds;
  Distribution distribution;
};

struct PolicyState::Impl {
  Impl(std::shared_ptr<const Policy::Impl> made_for, int rows)
      : policy(std::move(made_for)),
        allocation(policy->layers.size() * sizeof(Pass) + 3 * kCacheLine),
        scratch(allocation.build<Scratch>(policy->data, policy->model, rows)) {}

  std::shared_ptr<const Policy::Impl> policy;
  Allocation allocation;
  Scratch scratch;
};

void Policy::Impl::check(std::span<const float> observation, std::span<float> action,
                         const PolicyState::Impl& state) const {
  const Impl& other = *state.policy;
  if (&other != this && (other.layers != layers || other.data.unit_size() != data.unit_size() ||
                         other.data.previous_action != data.previous_action)) {
    throw ConfigError("this PolicyState was made for a policy of another shape");
  }
  const std::size_t rows = state.scratch.input.rows;
  const int size = data.observation_size();
  if (observation.size() != rows * size || action.size() != rows * data.action_size()) {
    throw ConfigError(fmt::format(
        "for {} row(s) the policy takes {} observation and {} action elements, not {} and {}", rows,
        rows * size, rows * data.action_size(), observation.size(), action.size()));
  }
  if (all_finite(observation)) return;
  const auto bad = std::find_if_not(observation.begin(), observation.end(),
                                    [](float x) { return std::isfinite(x); });
  const auto at = bad - observation.begin();
  throw ConfigError(fmt::format("element {} of observation {} is {}", at % size, at / size, *bad));
}

void Policy::Impl::step(std::span<const float> observation, std::span<float> action,
                        PolicyState::Impl& state, Random* random) const {
  check(observation, action, state);
  auto& [workspace, encoded, noise, draw, memory, starts] = state.scratch;
  const Network& network = actor.network;
  Matrix previous_action;
  Matrix layer_memory;
  if (network.is_recurrent()) {
    previous_action = memory.col_range(1, data.previous_action_size());
    layer_memory = memory.col_range(1 + previous_action.cols, model.memory_size());
    for (int r = 0; r < memory.rows; ++r) starts[r] = memory(r, 0) == 0 ? 1 : 0;
  }

  const Matrix unit = draw.action;
  const ConstMatrix input = actor.encoder.encode(
      {observation.data(), unit.rows, data.observation_size()}, previous_action, encoded);
  const ConstMatrix output = network.forward({input, 1, starts, layer_memory}, workspace);
  if (random == nullptr || !distribution.has_noise()) {
    distribution.mode(device, output, unit);
  } else {
    for (float& element : noise.flat()) element = random->normal();
    distribution.draw(device, output, network.block(model.free()).data, noise, draw);
  }
  if (std::any_of(unit.data, unit.data + unit.size(), [](float x) { return std::isnan(x); })) {
    throw ConfigError("the observation or memory is so large that the policy overflows");
  }
  bounds.to_env(unit, {action.data(), unit.rows, bounds.size()});

  if (!network.is_recurrent()) return;
  fill(memory.col_range(0, 1), 1);
  copy(unit.col_range(0, previous_action.cols), previous_action);
  network.copy_memory(workspace, layer_memory);
}

Policy::Policy(PolicyData data) {
  complete_policy_data(data);
  use_simd_target_from_environment();
  impl_ = std::make_shared<const Impl>(std::move(data));
}

const PolicyData& Policy::data() const { return impl_->data; }
int Policy::observation_size() const { return impl_->data.observation_size(); }
int Policy::action_size() const { return impl_->data.action_size(); }
bool Policy::is_recurrent() const { return impl_->actor.network.is_recurrent(); }

void Policy::act(std::span<const float> observation, std::span<float> action,
                 PolicyState& state) const {
  impl_->step(observation, action, *state.impl_, nullptr);
}

void Policy::sample(std::span<const float> observation, std::span<float> action, PolicyState& state,
                    Random& random) const {
  impl_->step(observation, action, *state.impl_, &random);
}

PolicyState::PolicyState(const Policy& policy, int rows) {
  if (rows < 1) throw ConfigError(fmt::format("a PolicyState needs at least 1 row, not {}", rows));
  impl_ = std::make_unique<Impl>(policy.impl_, rows);
}

PolicyState::PolicyState(PolicyState&& other) noexcept = default;
PolicyState& PolicyState::operator=(PolicyState&& other) noexcept = default;
PolicyState::~PolicyState() = default;

void PolicyState::reset() { fill(impl_->scratch.memory, 0); }

void PolicyState::reset(int row) {
  const Matrix memory = impl_->scratch.memory;
  if (row < 0 || row >= memory.rows) {
    throw ConfigError(fmt::format("a PolicyState of {} row(s) has no row {}", memory.rows, row));
  }
  fill(memory.row_range(row, 1), 0);
}

std::span<float> PolicyState::memory() { return impl_->scratch.memory.flat(); }

}  // namespace alula
