#include "alula/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "alula/errors.h"
#include "kernels/elementwise.h"
#include "kernels/target.h"
#include "nn/action_bounds.h"
#include "nn/squashed_gaussian.h"
#include "policy/actor_arrays.h"

namespace alula {

struct Policy::Impl {
  explicit Impl(PolicyData arrays)
      : data(std::move(arrays)),
        observation_size(data.observation_size()),
        previous_action_size(data.previous_action ? data.action_size() : 0),
        encoder(observation_size, !data.observation_mean.empty(), previous_action_size),
        actor(shape_of(data)),
        bounds(data.action_low, data.action_high) {
    load_normalizer(data, encoder);
    load_weights(data, actor);
  }

  /// Draws from the distribution if `random` is not null.
  void step(std::span<const float> observation, std::span<float> action, PolicyState::Impl& state,
            Random* random) const;
  void check(std::span<const float> observation, std::span<float> action,
             const PolicyState::Impl& state) const;
  void add_noise(ConstMatrix output, Matrix mean, Random& random) const;

  PolicyData data;
  int observation_size;
  int previous_action_size;
  InputEncoder encoder;
  Network actor;
  ActionBounds bounds;
};

struct PolicyState::Impl {
  Impl(const Policy::Impl& policy, int rows)
      : shape(policy.actor.shape()),
        workspace(policy.actor, rows, 1, Workspace::Use::kForward),
        input(rows, policy.encoder.size()),
        unit_action(rows, policy.data.action_size()),
        memory(rows, policy.data.memory_size()),
        starts(rows) {}

  NetworkShape shape;
  Workspace workspace;
  MatrixBuffer input;
  MatrixBuffer unit_action;
  MatrixBuffer memory;  // laid out as PolicyData says
  Buffer<std::uint8_t> starts;
};

void Policy::Impl::check(std::span<const float> observation, std::span<float> action,
                         const PolicyState::Impl& state) const {
  const std::size_t rows = state.input.rows();
  if (state.shape != actor.shape() || state.unit_action.cols() != data.action_size() ||
      state.memory.cols() != data.memory_size()) {
    throw ConfigError("this PolicyState was made for a policy of another shape");
  }
  if (observation.size() != rows * observation_size || action.size() != rows * data.action_size()) {
    throw ConfigError(fmt::format(
        "for {} row(s) the policy takes {} observation and {} action elements, not {} and {}", rows,
        rows * observation_size, rows * data.action_size(), observation.size(), action.size()));
  }
  if (kernels::all_finite(observation)) return;
  const auto bad = std::find_if_not(observation.begin(), observation.end(),
                                    [](float x) { return std::isfinite(x); });
  const auto at = bad - observation.begin();
  throw ConfigError(fmt::format("element {} of observation {} is {}", at % observation_size,
                                at / observation_size, *bad));
}

void Policy::Impl::step(std::span<const float> observation, std::span<float> action,
                        PolicyState::Impl& state, Random* random) const {
  check(observation, action, state);
  const Matrix memory = state.memory.view();
  const Matrix unit = state.unit_action.view();
  Matrix previous_action;
  Matrix gru_states;
  if (actor.is_recurrent()) {
    previous_action = memory.col_range(1, previous_action_size);
    gru_states = memory.col_range(1 + previous_action_size, actor.memory_size());
    for (int r = 0; r < memory.rows; ++r) state.starts[r] = memory(r, 0) == 0 ? 1 : 0;
  }

  const ConstMatrix input = encoder.encode({observation.data(), unit.rows, observation_size},
                                           previous_action, state.input.view());
  const ConstMatrix output = actor.forward({input, 1, state.starts, gru_states}, state.workspace);
  copy(output.col_range(0, unit.cols), unit);
  if (random != nullptr) add_noise(output, unit, *random);
  if (std::any_of(unit.data, unit.data + unit.size(), [](float x) { return std::isnan(x); })) {
    throw ConfigError("the observation or memory is so large that the policy overflows");
  }
  if (data.squash == Squash::kTanh) kernels::activate(Activation::kTanh, unit, unit);
  for (float& element : unit.flat()) element = clip_to_unit(element);
  bounds.to_env(unit, {action.data(), unit.rows, unit.cols});

  if (!actor.is_recurrent()) return;
  fill(memory.col_range(0, 1), 1);
  copy(unit.col_range(0, previous_action_size), previous_action);
  state.workspace.copy_memory(gru_states);
}

void Policy::Impl::add_noise(ConstMatrix output, Matrix mean, Random& random) const {
  const bool has_log_std_output = output.cols > mean.cols;
  if (!has_log_std_output && data.log_std.empty()) return;
  for (int r = 0; r < mean.rows; ++r) {
    for (int c = 0; c < mean.cols; ++c) {
      const float log_std = has_log_std_output
                                ? std::clamp(output(r, mean.cols + c), SquashedGaussian::kMinLogStd,
                                             SquashedGaussian::kMaxLogStd)
                                : data.log_std[c];
      mean(r, c) += std::exp(log_std) * random.normal();
    }
  }
}

Policy::Policy(PolicyData data) {
  check_policy_data(data);
  kernels::use_simd_target_from_environment();
  impl_ = std::make_shared<const Impl>(std::move(data));
}

const PolicyData& Policy::data() const { return impl_->data; }
int Policy::observation_size() const { return impl_->observation_size; }
int Policy::action_size() const { return impl_->data.action_size(); }
bool Policy::is_recurrent() const { return impl_->actor.is_recurrent(); }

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
  impl_ = std::make_unique<Impl>(*policy.impl_, rows);
}

PolicyState::PolicyState(PolicyState&& other) noexcept = default;
PolicyState& PolicyState::operator=(PolicyState&& other) noexcept = default;
PolicyState::~PolicyState() = default;

void PolicyState::reset() { fill(impl_->memory.view(), 0); }

void PolicyState::reset(int row) {
  const Matrix memory = impl_->memory.view();
  if (row < 0 || row >= memory.rows) {
    throw ConfigError(fmt::format("a PolicyState of {} row(s) has no row {}", memory.rows, row));
  }
  fill(memory.row_range(row, 1), 0);
}

std::span<float> PolicyState::memory() { return impl_->memory.flat(); }

}  // namespace alula
