#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "alula/errors.h"
#include "alula/random.h"
#include "alula/tasks.h"
#include "tasks/env_buffers.h"

namespace alula {

/// An environment that has been reset, with its buffers and access to its listed state.
struct Rig {
  std::unique_ptr<Env> env;
  EnvBuffers out;

  explicit Rig(std::unique_ptr<Env> made, std::uint64_t seed = 1)
      : env(std::move(made)), out(*env) {
    out.reset(*env, seed);
  }
  Rig(const std::string& task, int count, const Parameters& parameters = {}, std::uint64_t seed = 1,
      TaskMode mode = TaskMode::kEvaluation)
      : Rig(make_task(task, count, parameters, mode), seed) {}

  /// Gives every agent of every instance the same action.
  void step(const std::vector<float>& action) {
    std::vector<float> actions;
    for (int i = 0; i < env->size() * env->spec().agents; ++i) {
      actions.insert(actions.end(), action.begin(), action.end());
    }
    out.step(*env, actions);
  }

  /// All that the first `rows` instances give under random actions that depend on the seed alone.
  std::vector<float> trace(int steps, int rows, std::uint64_t seed = 0) {
    const EnvSpec& spec = env->spec();
    std::vector<float> values;
    for (int step = 0; step < steps; ++step) {
      Random random(seed, "actions", step);
      std::vector<float> actions(env->size() * spec.action_low.size() * spec.agents);
      for (float& action : actions) action = random.uniform(-1, 1);
      out.step(*env, actions);
      for (int i = 0; i < rows; ++i) record(i, values);
    }
    return values;
  }

  template <class T = float>
  T& at(const std::string& name, std::size_t row, std::size_t col = 0) {
    return element<T>(find(name), row, col);
  }

  /// One float of every instance's state.
  std::vector<double> listed(const std::string& name, std::size_t col = 0) {
    const detail::StateArray array = find(name);
    std::vector<double> values(array.rows);
    for (std::size_t row = 0; row < array.rows; ++row)
      values[row] = element<float>(array, row, col);
    return values;
  }

  /// As a checkpoint does, its range checks included.
  void restore_from(Rig& other) {
    StateList from;
    StateList to;
    other.env->list_state(from);
    env->list_state(to);
    ASSERT_EQ(from.arrays().size(), to.arrays().size());
    for (std::size_t i = 0; i < from.arrays().size(); ++i)
      restore(from.arrays()[i], to.arrays()[i]);
  }

 private:
  detail::StateArray find(const std::string& name) {
    StateList state;
    env->list_state(state);
    for (const detail::StateArray& array : state.arrays()) {
      if (array.name == name) return array;
    }
    throw std::out_of_range("no such state: " + name);
  }

  template <class T>
  static T& element(const detail::StateArray& array, std::size_t row, std::size_t col) {
    if (array.type != detail::element_type<T>() || row >= array.rows || col >= array.cols) {
      throw std::out_of_range("no such element of " + array.name);
    }
    return *reinterpret_cast<T*>(array.data + row * array.row_stride + col * array.col_stride);
  }

  void record(int i, std::vector<float>& values) const {
    const auto append = [&](const std::vector<float>& rows) {
      const std::size_t size = rows.size() / env->size();
      for (std::size_t k = 0; k < size; ++k) {
        const float value = rows[i * size + k];
        values.push_back(value == value ? value : -123);  // so that absent metrics compare equal
      }
    };
    for (const auto* rows : {&out.observation, &out.privileged, &out.reward}) append(*rows);
    values.push_back(static_cast<float>(out.terminated[i] + 2 * out.truncated[i]));
    if (!out.has_ended(i)) return;
    for (const auto* rows : {&out.final_observation, &out.final_privileged, &out.metrics}) {
      append(*rows);
    }
  }

  static void restore(const detail::StateArray& from, const detail::StateArray& to) {
    using enum detail::ElementType;
    ASSERT_EQ(std::tie(from.name, from.rows, from.cols), std::tie(to.name, to.rows, to.cols));
    const bool is_wide = to.type == kF64 || to.type == kU64 || to.type == kI64;
    const std::size_t size = is_wide ? 8 : (to.type == kU8 ? 1 : 4);
    for (std::size_t i = 0; i < to.rows * to.cols; ++i) {
      const std::size_t row = i / to.cols;
      const std::size_t col = i % to.cols;
      std::byte* target = to.data + row * to.row_stride + col * to.col_stride;
      std::memcpy(target, from.data + row * from.row_stride + col * from.col_stride, size);
      if (to.type != kI32) continue;
      const std::int32_t value = *reinterpret_cast<const std::int32_t*>(target);
      ASSERT_TRUE(value >= to.low && value <= to.high) << to.name;
    }
  }
};

/// Matches a function that throws ConfigError with that text.
inline auto is_refused(const std::string& text) {
  return testing::ThrowsMessage<ConfigError>(testing::HasSubstr(text));
}

}  // namespace alula
