#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "alula/differentiable.h"
#include "alula/env.h"
#include "alula/random.h"

namespace alula {

/// What one step of one instance gave.
struct StepResult {
  float reward = 0;
  bool terminated = false;  ///< The task itself ended the episode: nothing more can be earned.
  bool truncated = false;   ///< The episode was cut short. `time_limit` sets this for you.
};

namespace detail {

template <class T>
concept HasSpec = requires(T task) {
  { task.spec() } -> std::convertible_to<EnvSpec>;
};
template <class T>
concept HasReset = requires(T task, Random random) {
  task.reset(random);
};
template <class T>
concept HasStep = requires(T task, std::span<const float> action, Random random) {
  { task.step(action, random) } -> std::same_as<StepResult>;
};
template <class T>
concept HasObserve = requires(T task, std::span<float> row) {
  task.observe(row);
};
template <class T>
concept HasNoisyObserve = requires(T task, std::span<float> row, Random random) {
  task.observe(row, random);
};

template <class T>
concept HasPrivileged = requires(T task, std::span<float> row) {
  task.observe_privileged(row);
};
template <class T>
concept HasTimeLimit = requires(T task) {
  { task.time_limit() } -> std::convertible_to<int>;
};
template <class T>
concept HasMetrics = requires(T task, std::span<float> row) {
  task.metrics(row);
};
template <class T>
concept HasActive = requires(T task) {
  { task.is_active(0) } -> std::convertible_to<bool>;
};
template <class T>
concept HasSetParameter = requires(T task, const std::string key, const Parameter value) {
  task.set_parameter(key, value);
};
template <class T>
concept HasListState = requires(T task, StateList state) {
  task.list_state(state);
};

template <class T>
concept IsDifferentiable = !HasStep<T> && requires {
  typename T::template State<float>;
};

/// One message per mistake. An optional member with the wrong signature is not passed over.
template <class T>
constexpr bool check_task() {
  static_assert(std::copyable<T>, "make_env copies the task, so it must be copyable");
  static_assert(HasSpec<T>, "the task needs: alula::EnvSpec spec() const");
  static_assert(HasReset<T>, "the task needs: void reset(alula::Random&)");
  static_assert(HasStep<T>,
                "the task needs: alula::StepResult step(std::span<const float>, alula::Random&)");
  static_assert(HasObserve<T> || HasNoisyObserve<T>,
                "the task needs: void observe(std::span<float>) const");
  static_assert(
      HasPrivileged<T> || !requires { &T::observe_privileged; },
      "declare it as: void observe_privileged(std::span<float>) const");
  static_assert(
      HasTimeLimit<T> || !requires { &T::time_limit; }, "declare it as: int time_limit() const");
  static_assert(
      HasMetrics<T> || !requires { &T::metrics; },
      "declare it as: void metrics(std::span<float>) const");
  static_assert(
      HasActive<T> || !requires { &T::is_active; },
      "declare it as: bool is_active(int agent) const");
  static_assert(
      HasSetParameter<T> || !requires { &T::set_parameter; },
      "declare it as: void set_parameter(const std::string&, const alula::Parameter&)");
  static_assert(
      HasListState<T> || !requires { &T::list_state; },
      "declare it as: void list_state(alula::StateList&)");
  return std::copyable<T> && HasSpec<T> && HasReset<T> && HasStep<T> &&
         (HasObserve<T> || HasNoisyObserve<T>);
}

/// Throws ConfigError unless the count is positive and the spec agrees with the task's members.
void check_batch(const EnvSpec& spec, int count, bool has_privileged, bool has_metrics);

/// Throws ConfigError if the parameter `key` has changed what buffers and networks were built for.
void require_same_spec(const EnvSpec& before, const EnvSpec& after, const std::string& key);

/// Widens the arrays from `first` on, which list the first of `objects`, to one row per object.
/// If any of them lies outside that object, it drops them all and returns false.
bool widen_state(StateList& state, std::size_t first, std::span<const std::byte> objects,
                 std::size_t object_size);

template <class T>
class BatchEnv final : public Env {
 public:
  BatchEnv(T prototype, int count) : prototype_(std::move(prototype)), spec_(prototype_.spec()) {
    check_batch(spec_, count, HasPrivileged<T>, HasMetrics<T>);
    agents_ = static_cast<std::size_t>(spec_.agents);
    observation_size_ = agents_ * static_cast<std::size_t>(spec_.observation_size);
    privileged_size_ = static_cast<std::size_t>(spec_.privileged_size);
    instances_.assign(static_cast<std::size_t>(count), Instance{prototype_});
  }

  const EnvSpec& spec() const override { return spec_; }
  int size() const override { return static_cast<int>(instances_.size()); }

  void reset(std::uint64_t seed, const EnvOutput& output) override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      instances_[i].task = prototype_;
      instances_[i].random = Random(seed, "env", i);
      begin_episode(instances_[i]);
      write_next(i, output);
    }
  }

  void step(std::span<const float> actions, const EnvOutput& output) override {
    const std::size_t action_size = agents_ * spec_.action_low.size();
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      Instance& instance = instances_[i];
      StepResult result = instance.task.step(row(actions, i, action_size), instance.random);
      if constexpr (HasTimeLimit<T>) {
        if (++instance.steps >= instance.task.time_limit()) result.truncated = true;
      }
      output.reward[i] = result.reward;
      if (result.terminated || result.truncated) [[unlikely]] {
        write_end(i, result, output);
        begin_episode(instance);
      }
      write_next(i, output);
    }
  }

  void set_parameter(const std::string& key, const Parameter& value) override {
    if constexpr (HasSetParameter<T>) {
      T changed = prototype_;  // a refusal must leave nothing half changed
      changed.set_parameter(key, value);
      require_same_spec(spec_, changed.spec(), key);
      prototype_ = std::move(changed);
      for (Instance& instance : instances_) instance.task.set_parameter(key, value);
    } else {
      Env::set_parameter(key, value);
    }
  }

  void list_state(StateList& state) override {
    if constexpr (HasListState<T>) {
      const std::size_t first = state.arrays().size();
      instances_.front().list_state(state);
      if (widen_state(state, first, std::as_bytes(std::span(instances_)), sizeof(Instance))) return;
      // State on the heap has no common stride.
      for (std::size_t i = 0; i < instances_.size(); ++i)
        state.add(std::to_string(i), instances_[i]);
    }
  }

 private:
  struct Instance {
    T task;
    Random random{};
    std::int32_t steps = 0;

    void list_state(StateList& state) requires HasListState<T> {
      task.list_state(state);
      state.add("episode.random", random);
      state.add("episode.steps", steps);
      state.require_range(0, std::numeric_limits<std::int32_t>::max() - 1);
    }
  };

  template <class Number>
  static std::span<Number> row(std::span<Number> rows, std::size_t index, std::size_t size) {
    return rows.subspan(index * size, size);
  }

  static void begin_episode(Instance& instance) {
    instance.steps = 0;
    instance.task.reset(instance.random);
  }

  void observe(std::size_t i, std::span<float> observations, std::span<float> privileged) {
    Instance& instance = instances_[i];
    if constexpr (HasNoisyObserve<T>) {
      instance.task.observe(row(observations, i, observation_size_), instance.random);
    } else {
      instance.task.observe(row(observations, i, observation_size_));
    }
    if constexpr (HasPrivileged<T>) {
      if (!privileged.empty())
        instance.task.observe_privileged(row(privileged, i, privileged_size_));
    }
  }

  void write_next(std::size_t i, const EnvOutput& output) {
    observe(i, output.observation, output.privileged);
    if constexpr (HasActive<T>) {
      for (std::size_t agent = 0; agent < agents_; ++agent) {
        output.active[i * agents_ + agent] = instances_[i].task.is_active(static_cast<int>(agent));
      }
    }
  }

  void write_end(std::size_t i, const StepResult& result, const EnvOutput& output) {
    output.terminated[i] = result.terminated;
    output.truncated[i] = result.truncated;
    observe(i, output.final_observation, output.final_privileged);
    if constexpr (HasMetrics<T>) {
      instances_[i].task.metrics(row(output.metrics, i, spec_.metrics.size()));
    }
  }

  T prototype_;
  EnvSpec spec_;
  std::size_t agents_ = 1;
  std::size_t observation_size_ = 0;  // of all agents together
  std::size_t privileged_size_ = 0;
  std::vector<Instance> instances_;
};

}  // namespace detail

/// `count` copies of `prototype` as one Env, each with a random stream of its own. It needs:
///
///     EnvSpec spec() const;
///     void reset(Random& random);                       // begins an episode
///     StepResult step(std::span<const float> action, Random& random);
///     void observe(std::span<float> observation) const; // for sensor noise, also take a Random&
///
/// and may have:
///
///     int time_limit() const;                           // steps until an episode is truncated
///     void observe_privileged(std::span<float>) const;  // with EnvSpec::privileged_size
///     void metrics(std::span<float> figures) const;     // with EnvSpec::metrics; at episode ends
///     bool is_active(int agent) const;                  // whether it takes part in the next step
///     void list_state(StateList& state);                // all that changes, for exact resume
///     void set_parameter(const std::string& key, const Parameter& value);  // or ConfigError
///
/// With several agents, `action` and `observation` hold one row per agent.
///
/// A task that `apg` can differentiate keeps its state apart, and computes with alula/math.h:
///
///     template <class T> struct State { ... };          // holds only T
///     EnvSpec spec() const;
///     void reset(State<float>&, Random&) const;         // for a curriculum, also take a float
///     template <class T> StepOf<T> step(State<T>&, std::span<const T> action) const;
///     template <class T> void observe(const State<T>&, std::span<T> observation) const;
///
/// The last two may also take an `auto& context`, for `context.normal()` and `context.steps`. It
/// may have `time_limit` and `set_parameter` as above, and:
///
///     template <class T> void observe_privileged(const State<T>&, std::span<T>) const;
///     void metrics(const State<float>&, std::span<float> figures) const;
template <class T>
std::unique_ptr<Env> make_env(T prototype, int count) {
  if constexpr (detail::IsDifferentiable<T>) {
    return detail::make_simulation(std::make_unique<detail::EquationsOf<T>>(std::move(prototype)),
                                   count);
  } else if constexpr (detail::check_task<T>()) {
    return std::make_unique<detail::BatchEnv<T>>(std::move(prototype), count);
  } else {
    return nullptr;  // never compiled into a program: it keeps further errors from following
  }
}

}  // namespace alula
