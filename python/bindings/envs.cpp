// Each language's environments, as the other sees them.

#include <algorithm>

#include "alula/tasks.h"
#include "bindings.h"

namespace alula::python {
namespace {

/// The NumPy arrays of an alula._buffers.Buffers, through which each language sees the other's Env.
struct SharedBuffers {
  /// Throws ConfigError unless the arrays have the sizes of `count` instances of `spec`.
  SharedBuffers(nb::handle buffers, const EnvSpec& spec, int count) {
    const auto rows = static_cast<std::size_t>(count);
    const std::size_t agents = rows * static_cast<std::size_t>(spec.agents);
    const std::size_t observed = agents * static_cast<std::size_t>(spec.observation_size);
    const std::size_t privileged = rows * static_cast<std::size_t>(spec.privileged_size);
    actions = view<float>(buffers, "actions", agents * spec.action_low.size());
    own_reward = view<float>(buffers, "own_reward", rows);
    output = {.observation = view<float>(buffers, "observation", observed),
              .privileged = view<float>(buffers, "privileged", privileged),
              .active = view<std::uint8_t>(buffers, "active", agents),
              .reward = view<float>(buffers, "reward", rows),
              .terminated = view<std::uint8_t>(buffers, "terminated", rows),
              .truncated = view<std::uint8_t>(buffers, "truncated", rows),
              .final_observation = view<float>(buffers, "final_observation", observed),
              .final_privileged = view<float>(buffers, "final_privileged", privileged),
              .metrics = view<float>(buffers, "metrics", rows * spec.metrics.size()),
              .skipped = view<std::uint8_t>(buffers, "skipped", rows)};
  }

  /// Sets the flags as an Env expects to find them.
  void clear_flags() const {
    std::ranges::fill(output.active, 1);
    for (const auto flags : {output.terminated, output.truncated, output.skipped}) {
      std::ranges::fill(flags, 0);
    }
  }

  template <class T>
  std::span<T> view(nb::handle buffers, const char* name, std::size_t size) {
    const auto array = nb::cast<Array<T>>(buffers.attr(name), /*convert=*/false);
    if (array.size() != size) throw ConfigError(std::string(name) + " has the wrong size");
    owners.emplace_back(array);
    return span_of(array);
  }

  std::vector<nb::ndarray<>> owners;
  std::span<float> actions;
  std::span<float> own_reward;
  EnvOutput output;
};

/// Instances of a built-in task that Python steps.
class NativeTask {
 public:
  NativeTask(const std::string& name, int count, const Parameters& parameters,
             const nb::callable& make_buffers)
      : env_(make_task(name, count, parameters)),
        arrays_(make_buffers(EnvSpec(env_->spec()), count)),
        buffers_(arrays_, env_->spec(), count) {}

  EnvSpec spec() const { return env_->spec(); }
  nb::object arrays() const { return arrays_; }

  void reset(std::uint64_t seed) {
    buffers_.clear_flags();
    env_->reset(seed, buffers_.output);
  }

  void step() {
    buffers_.clear_flags();
    env_->step(buffers_.actions, buffers_.output);
  }

  void set_parameter(const std::string& key, const Parameter& value) {
    env_->set_parameter(key, value);
  }

  nb::bytes state() { return bytes_of(detail::save_state(*env_)); }
  void restore(const nb::bytes& state) { detail::restore_state(*env_, string_of(state)); }

 private:
  std::unique_ptr<Env> env_;
  nb::object arrays_;
  SharedBuffers buffers_;
};

/// Calling the reference gives the object. It may be dropped without the GIL.
std::shared_ptr<nb::weakref> weak_reference(nb::handle object) {
  return {new nb::weakref(object), [](const nb::weakref* reference) {
            const nb::gil_scoped_acquire gil;
            delete reference;
          }};
}

class PythonEnv final : public detail::GoalEnv {
 public:
  explicit PythonEnv(nb::handle batch)
      : batch_(weak_reference(batch)),
        spec_(nb::cast<EnvSpec>(batch.attr("spec"))),
        size_(nb::cast<int>(batch.attr("size"))),
        buffers_(batch.attr("buffers"), spec_, size_) {}

  const EnvSpec& spec() const override { return spec_; }
  int size() const override { return size_; }
  std::span<const float> own_rewards() const override { return buffers_.own_reward; }

  void reset(std::uint64_t seed, const EnvOutput& output) override {
    buffers_.clear_flags();
    call("reset", seed);
    copy_observations(output);
  }

  void step(std::span<const float> actions, const EnvOutput& output) override {
    std::ranges::copy(actions, buffers_.actions.begin());
    buffers_.clear_flags();
    call("step");
    copy_observations(output);
    const EnvOutput& written = buffers_.output;
    std::ranges::copy(written.reward, output.reward.begin());
    std::ranges::copy(written.terminated, output.terminated.begin());
    std::ranges::copy(written.truncated, output.truncated.begin());
    std::ranges::copy(written.final_observation, output.final_observation.begin());
    std::ranges::copy(written.final_privileged, output.final_privileged.begin());
    std::ranges::copy(written.metrics, output.metrics.begin());
    std::ranges::copy(written.skipped, output.skipped.begin());
  }

  void set_parameter(const std::string& key, const Parameter& value) override {
    call("set_parameter", key, value);
  }

  Place goal_place() const override {
    const nb::gil_scoped_acquire gil;
    const auto place = nb::cast<std::vector<int>>((*batch_)().attr("goal_place")());
    return {place.at(0), place.at(1), place.at(2)};
  }

  void sample_goals(int count) override { call("sample_goals", count); }

  std::vector<float> hindsight(int instance) override {
    const nb::gil_scoped_acquire gil;
    const auto steps = nb::cast<Array<const float>>((*batch_)().attr("hindsight")(instance));
    return {steps.data(), steps.data() + steps.size()};
  }

 private:
  void call(const char* method, const auto&... arguments) {
    const nb::gil_scoped_acquire gil;
    (*batch_)().attr(method)(arguments...);
  }

  void copy_observations(const EnvOutput& output) const {
    const EnvOutput& written = buffers_.output;
    std::ranges::copy(written.observation, output.observation.begin());
    std::ranges::copy(written.privileged, output.privileged.begin());
    std::ranges::copy(written.active, output.active.begin());
  }

  std::shared_ptr<nb::weakref> batch_;
  EnvSpec spec_;
  int size_;
  SharedBuffers buffers_;
};

template <class T>
nb::bytes copy_of(std::span<const T> values) {
  return nb::bytes(values.data(), values.size_bytes());
}

std::vector<std::string> metric_names(const EnvSpec& spec) {
  std::vector<std::string> names;
  names.reserve(spec.metrics.size());
  for (const MetricSpec& metric : spec.metrics) names.push_back(metric.name);
  return names;
}

void set_metric_names(EnvSpec& spec, const std::vector<std::string>& names) {
  spec.metrics.clear();
  for (const std::string& name : names) spec.metrics.push_back({.name = name});
}

}  // namespace

std::unique_ptr<Env> make_python_env(nb::handle batch) {
  if (batch.is_none()) return nullptr;
  return std::make_unique<PythonEnv>(batch);
}

Teacher make_python_teacher(nb::handle function) {
  if (function.is_none()) return {};
  return [teacher = weak_reference(function)](const TeacherInput& input, std::span<float> actions) {
    const nb::gil_scoped_acquire gil;
    const auto given = nb::cast<Array<const float>>((*teacher)()(
        copy_of(input.observation), copy_of(input.privileged), copy_of(input.episode_start)));
    if (given.size() != actions.size())
      throw ConfigError("the teacher gave too many or few actions");
    std::ranges::copy(span_of(given), actions.begin());
  };
}

void bind_envs(nb::module_& module) {
  nb::class_<EnvSpec>(module, "EnvSpec")
      .def(nb::init<>())
      .def_rw("observation_size", &EnvSpec::observation_size)
      .def_rw("privileged_size", &EnvSpec::privileged_size)
      .def_rw("agents", &EnvSpec::agents)
      .def_rw("action_low", &EnvSpec::action_low)
      .def_rw("action_high", &EnvSpec::action_high)
      .def_rw("discrete_actions", &EnvSpec::discrete_actions)
      .def_rw("observation_names", &EnvSpec::observation_names)
      .def_rw("privileged_names", &EnvSpec::privileged_names)
      .def_rw("metadata", &EnvSpec::metadata)
      .def_prop_rw("metrics", metric_names, set_metric_names);

  nb::class_<NativeTask>(module, "Task")
      .def(nb::init<const std::string&, int, const Parameters&, const nb::callable&>())
      .def_prop_ro("spec", &NativeTask::spec)
      .def_prop_ro("buffers", &NativeTask::arrays)
      .def("state", &NativeTask::state)
      .def("restore", &NativeTask::restore)
      .def("reset", &NativeTask::reset)
      .def("step", &NativeTask::step)
      .def("set_parameter", &NativeTask::set_parameter);

  module.def("task_names", detail::task_names);
}

}  // namespace alula::python
