#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "alula/env.h"
#include "alula/errors.h"
#include "alula/math.h"
#include "alula/random.h"

namespace alula {

/// StepResult, for a task that is written over the number type T.
template <class T>
struct StepOf {
  T reward = 0;
  math::Flag<T> terminated = false;
  math::Flag<T> truncated = false;
};

namespace detail {

/// What a traced step or observation gets as its `context`.
struct Context {
  math::Traced steps;  ///< Of this episode so far; within `step`, that one included.

  /// A fresh draw from the standard normal distribution.
  math::Traced normal();

  // For Alula's own use.
  math::Traced seed;
  int draws = 0;
};

/// A differentiable task without its type. A state is its struct's numbers in a row.
class Equations {
 public:
  using Numbers = std::span<math::Traced>;
  using Given = std::span<const math::Traced>;

  virtual ~Equations() = default;

  virtual EnvSpec spec() const = 0;
  virtual std::size_t state_size() const = 0;
  virtual void reset(std::span<float> state, Random& random, float difficulty) const = 0;
  virtual StepOf<math::Traced> step(Numbers state, Given action, Context& context) const = 0;
  virtual void observe(Given state, Numbers observation, Context& context) const = 0;
  virtual void observe_privileged(Given state, Numbers privileged) const = 0;
  virtual void metrics(std::span<const float> state, std::span<float> figures) const = 0;
  virtual std::unique_ptr<Equations> with(const std::string& key, const Parameter& value) const = 0;

  bool has_privileged = false;
  bool has_metrics = false;
};

std::unique_ptr<Env> make_simulation(std::unique_ptr<Equations> equations, int count);

template <class Task>
class EquationsOf final : public Equations {
  using Plain = typename Task::template State<float>;
  using Traced = typename Task::template State<math::Traced>;
  static constexpr std::size_t kStateSize = sizeof(Plain) / sizeof(float);

  // One that takes a temporary too has its state by value, and its changes would be lost.
  template <class... Rest>
  static constexpr bool kResets = requires(const Task t, Plain s, Random random, Rest... rest) {
    t.reset(s, random, rest...);
    requires !requires { t.reset(std::move(s), random, rest...); };
  };
  template <class... Rest>
  static constexpr bool kSteps = requires(const Task t, Traced s, Given action, Rest... rest) {
    { t.step(s, action, rest...) } -> std::same_as<StepOf<math::Traced>>;
    requires !requires { t.step(std::move(s), action, rest...); };
  };
  template <class... Rest>
  static constexpr bool kObserves = requires(const Task t, const Traced s, Numbers o,
                                             Rest... rest) {
    t.observe(s, o, rest...);
  };
  static constexpr bool kHasPrivileged = requires(const Task t, const Traced s, Numbers o) {
    t.observe_privileged(s, o);
  };
  static constexpr bool kHasMetrics = requires(const Task t, const Plain s, std::span<float> o) {
    t.metrics(s, o);
  };
  static constexpr bool kHasTimeLimit = requires(const Task t) {
    { t.time_limit() } -> std::convertible_to<int>;
  };
  static constexpr bool kHasParameters = requires(Task t, const std::string k, const Parameter v) {
    t.set_parameter(k, v);
  };

  static_assert(std::copy_constructible<Task>, "make_env copies the task, so it must be copyable");
  static_assert(std::is_trivially_copyable_v<Plain> &&
                    sizeof(Traced) == kStateSize * sizeof(math::Traced),
                "State<T> may hold only T, and arrays and structs of it");
  // A padded bool is as large as a float, so flags show only with a class of that size as T.
  struct Narrow {
    float value;
  };
  static_assert(sizeof(typename Task::template State<Narrow>) == sizeof(Plain),
                "State<T> cannot hold a math::Flag<T>: keep math::select(flag, 1, 0) in a T");
  static_assert(kResets<> || kResets<float>,
                "the task needs: void reset(State<float>&, alula::Random&) const");
  static_assert(kSteps<> || kSteps<Context>,
                "the task needs: template <class T> alula::StepOf<T> step(State<T>&, "
                "std::span<const T>) const");
  static_assert(kObserves<> || kObserves<Context>,
                "the task needs: template <class T> void observe(const State<T>&, std::span<T>) "
                "const");
  static_assert(
      kHasTimeLimit || !requires { &Task::time_limit; }, "declare it as: int time_limit() const");
  static_assert(
      kHasParameters || !requires { &Task::set_parameter; },
      "declare it as: void set_parameter(const std::string&, const alula::Parameter&)");

 public:
  explicit EquationsOf(Task task) : task_(std::move(task)) {
    has_privileged = kHasPrivileged;
    has_metrics = kHasMetrics;
  }

  EnvSpec spec() const override { return task_.spec(); }
  std::size_t state_size() const override { return kStateSize; }

  void reset(std::span<float> numbers, Random& random, float difficulty) const override {
    Plain state{};
    if constexpr (kResets<float>) {
      task_.reset(state, random, difficulty);
    } else {
      task_.reset(state, random);
    }
    std::memcpy(numbers.data(), &state, sizeof(state));
  }

  StepOf<math::Traced> step(Numbers numbers, Given action, Context& context) const override {
    auto state = unpack<Traced>(numbers);
    StepOf<math::Traced> result;
    if constexpr (kSteps<Context>) {
      result = task_.step(state, action, context);
    } else {
      result = task_.step(state, action);
    }
    if constexpr (kHasTimeLimit) {
      result.truncated = result.truncated || context.steps >= task_.time_limit();
    }
    std::memcpy(static_cast<void*>(numbers.data()), &state, sizeof(state));
    return result;
  }

  void observe(Given numbers, Numbers observation, Context& context) const override {
    const auto state = unpack<Traced>(numbers);
    if constexpr (kObserves<Context>) {
      task_.observe(state, observation, context);
    } else {
      task_.observe(state, observation);
    }
  }

  void observe_privileged(Given numbers, Numbers privileged) const override {
    if constexpr (kHasPrivileged) task_.observe_privileged(unpack<Traced>(numbers), privileged);
  }

  void metrics(std::span<const float> numbers, std::span<float> figures) const override {
    if constexpr (kHasMetrics) task_.metrics(unpack<Plain>(numbers), figures);
  }

  std::unique_ptr<Equations> with(const std::string& key, const Parameter& value) const override {
    if constexpr (kHasParameters) {
      Task changed = task_;
      changed.set_parameter(key, value);
      return std::make_unique<EquationsOf>(std::move(changed));
    } else {
      throw ConfigError("this environment has no parameter '" + key + "'");
    }
  }

 private:
  template <class State, class Number>
  static State unpack(std::span<Number> numbers) {
    State state;
    std::memcpy(static_cast<void*>(&state), numbers.data(), sizeof(state));
    return state;
  }

  Task task_;
};

}  // namespace detail
}  // namespace alula
