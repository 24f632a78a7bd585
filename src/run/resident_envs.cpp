#include "run/resident_envs.h"

#include <algorithm>

namespace alula {
namespace {

/// Calls take(arena) to measure, and again with a block of that size.
template <class Take>
Bytes block_for(const Backend& backend, const Take& take) {
  Arena measured;
  take(measured);
  const auto bytes = static_cast<std::size_t>(measured.bytes_needed());
  Bytes block = backend.allocate(bytes);
  Arena arena({block.get(), bytes});
  take(arena);
  return block;
}

/// Where a tape, or the state's gradient, has that number of that instance.
template <class T>
constexpr T& on_tape(MatrixView<T> tape, int rows, int block, int row, int env) {
  return tape.data[(static_cast<std::ptrdiff_t>(env / block) * rows + row) * block + env % block];
}

}  // namespace

ResidentEnvs::ResidentEnvs(Simulated& task, Backend backend, bool with_privileged)
    : task_(task),
      backend_(std::move(backend)),
      device_(*backend_.device),
      with_privileged_(with_privileged && task.spec().privileged_size > 0),
      host_results_(task.size()) {
  block_ = block_for(backend_, [&](Arena& memory) { take_memory(memory); });
  device_.upload(ActionBounds(task.spec()).ranges().data(), ranges_.size_bytes(), ranges_.data());
}

void ResidentEnvs::take_memory(Arena& memory) {
  const EnvSpec& spec = task_.spec();
  const int envs = task_.size();
  const ConstMatrix state = task_.state();
  state_ = {memory.matrix(state.rows, static_cast<int>(state.stride)).data, state.rows, envs,
            state.stride};
  for (View* view : {&now_, &next_, &successors_}) {
    *view = {memory.matrix(envs, spec.observation_size),
             memory.matrix(envs, with_privileged_ ? spec.privileged_size : 0)};
  }
  action_ = memory.matrix(envs, static_cast<int>(spec.action_low.size()));
  previous_action_ = memory.matrix(envs, action_.cols);
  ranges_ = memory.array<ActionBounds::Range>(action_.cols);
  results_ = memory.array<Result>(envs);
  ended_ = memory.array<int>(envs);
  ended_states_ = memory.matrix(envs, state.rows);
}

void ResidentEnvs::refresh_code() {
  const std::shared_ptr<const Simulated::Programs> programs = task_.programs();
  if (programs == programs_) return;
  code_block_ = block_for(backend_, [&](Arena& memory) {
    int slots = 1;
    const auto send = [&]<class T>(const std::vector<T>& values) {
      const std::span<T> copy = memory.array<T>(values.size());
      if (!copy.empty()) device_.upload(values.data(), copy.size_bytes(), copy.data());
      return copy;
    };
    const auto view_of = [&](const trace::Program& program) {
      trace::ProgramView view{{}, send(program.instructions), send(program.runs), {}};
      std::ranges::transform(program.loads, view.loads.begin(), send);
      std::ranges::transform(program.stores, view.stores.begin(), send);
      slots = std::max(slots, program.slots);
      return view;
    };
    code_ = {view_of(programs->step),
             view_of(with_privileged_ ? programs->observe_both : programs->observe),
             view_of(programs->backward), memory.matrix(slots, state_.cols)};
  });
  programs_ = programs;
}

void ResidentEnvs::upload(const EnvBuffers& shown, std::span<const float> previous_action) {
  refresh_code();
  const auto send = [&](const float* from, Matrix to) {
    if (!to.empty()) device_.upload(from, sizeof(float) * to.rows * to.stride, to.data);
  };
  send(task_.state().data, state_);
  send(shown.observation.data(), now_.observation);
  send(shown.privileged.data(), now_.privileged);
  send(previous_action.data(), previous_action_);
  is_ahead_ = false;
}

void ResidentEnvs::download(EnvBuffers& shown, std::span<float> previous_action) {
  if (!std::exchange(is_ahead_, false)) return;
  fetch(state_, task_.state().data);
  fetch(now_.observation, shown.observation.data());
  fetch(now_.privileged, shown.privileged.data());
  fetch(previous_action_, previous_action.data());
}

void ResidentEnvs::fetch(ConstMatrix from, float* to) {
  if (!from.empty()) device_.download(from.data, sizeof(float) * from.rows * from.stride, to);
}

/// A kernel's observe(env), which says whether all that it wrote is finite.
auto ResidentEnvs::observer(const View& into) const {
  return [into, program = code_.observe, slots = code_.slots, state = state_](int env) {
    bool is_finite = true;
    trace::run_instance(
        program, slots.data + env, slots.stride,
        [&](int /*port*/, int row) { return state(row, env); },
        [&](int /*port*/, int row, float value) {
          const int beyond = row - into.observation.cols;
          (beyond < 0 ? into.observation(env, row) : into.privileged(env, beyond)) = value;
          is_finite = is_finite && std::isfinite(value);
        });
    return is_finite;
  };
}

void ResidentEnvs::launch_step() {
  device_.for_each(state_.cols, [program = code_.step, slots = code_.slots, state = state_,
                                 action = action_, ranges = ranges_, results = results_,
                                 observe = observer(successors_)](int env) {
    Result result{};
    const auto load = [&](int port, int row) {
      if (port == trace::kState) return state(row, env);
      const ActionBounds::Range range = ranges[row];
      return std::min(std::max(range.centre + action(env, row) * range.radius, range.low),
                      range.high);
    };
    const auto store = [&](int port, int row, float value) {
      if (port == trace::kState) return void(state(row, env) = value);
      if (row == trace::kReward) result.reward = value;
      if (row == trace::kTerminated) result.is_terminated = value != 0;
      if (row == trace::kTruncated) result.is_truncated = value != 0;
    };
    trace::run_instance(program, slots.data + env, slots.stride, load, store);
    result.is_finite = observe(env) && std::isfinite(result.reward);
    for (int c = 0; c < action.cols; ++c) result.is_finite &= std::isfinite(action(env, c));
    results[env] = result;
  });
  device_.copy(successors_.observation, next_.observation);
  device_.copy(successors_.privileged, next_.privileged);
}

bool ResidentEnvs::step(EnvBuffers& output, std::span<float> failed_action) {
  refresh_code();
  is_ahead_ = true;
  launch_step();
  device_.download(results_.data(), results_.size_bytes(), host_results_.data());
  bool is_finite = true;
  host_ended_.clear();
  for (int env = 0; env < state_.cols; ++env) {
    const Result result = host_results_[env];
    output.reward[env] = result.reward;
    output.active[env] = 1;
    output.terminated[env] = result.is_terminated ? 1 : 0;
    output.truncated[env] = result.is_truncated ? 1 : 0;
    if (output.has_ended(env)) host_ended_.push_back(env);
    is_finite = is_finite && result.is_finite;
  }
  if (is_finite) {
    begin_episodes(output);
    return true;
  }
  fetch(action_, failed_action.data());
  fetch(successors_.observation, output.observation.data());
  fetch(successors_.privileged, output.privileged.data());
  return false;
}

void ResidentEnvs::begin_episodes(EnvBuffers& output) {
  if (host_ended_.empty()) return;
  const Matrix states = ended_states_.top(static_cast<int>(host_ended_.size()));
  device_.upload(host_ended_.data(), sizeof(int) * states.rows, ended_.data());
  device_.for_each(states.rows, states.cols,
                   [states, all = state_, ended = ended_](int k, int row) {
                     states(k, row) = all(row, ended[k]);
                   });
  host_states_.resize(states.size());
  fetch(states, host_states_.data());

  const std::size_t figures = task_.spec().metrics.size();
  for (int k = 0; k < states.rows; ++k) {
    const int env = host_ended_[k];
    task_.replace_episode(env, {&host_states_[k * states.stride], states.cols, 1},
                          std::span(output.metrics).subspan(env * figures, figures));
  }
  device_.upload(host_states_.data(), sizeof(float) * states.size(), states.data);
  device_.for_each(states.rows, states.cols,
                   [states, all = state_, ended = ended_](int k, int row) {
                     all(row, ended[k]) = states(k, row);
                   });
  device_.for_each(states.rows,
                   [ended = ended_, observe = observer(next_)](int k) { observe(ended[k]); });
}

void ResidentEnvs::commit() {
  std::swap(now_, next_);
  device_.for_each(
      action_.rows, action_.cols,
      [action = action_, previous = previous_action_, results = results_](int env, int c) {
        const bool has_ended = results[env].is_terminated || results[env].is_truncated;
        previous(env, c) = has_ended ? 0 : action(env, c);
      });
}

void ResidentEnvs::record(Matrix tape) {
  device_.for_each(state_.rows, state_.cols,
                   [tape, state = state_, block = task_.block()](int row, int env) {
                     on_tape(tape, state.rows, block, row, env) = state(row, env);
                   });
}

void ResidentEnvs::step_back(const Step& step) {
  device_.for_each(state_.cols, [step, program = code_.backward, slots = code_.slots,
                                 rows = state_.rows, block = task_.block()](int env) {
    const auto at = [&](auto tape, int row) -> auto& {
      return on_tape(tape, rows, block, row, env);
    };
    trace::step_instance_back(program, slots.data + env, slots.stride, step, env, at);
  });
}

}  // namespace alula
