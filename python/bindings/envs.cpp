#include <memory>

#include "alula/tasks.h"
#include "bindings.h"
#include "formats/safetensors.h"
#include "shared_buffers.h"
#include "tasks/registry.h"

namespace alula::python {
namespace {

constexpr FileFormat kTaskStateFormat{"task", 1};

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
    env_->reset(seed, buffers_.output());
  }

  void step() {
    buffers_.clear_flags();
    env_->step(buffers_.actions(), buffers_.output());
  }

  void set_parameter(const std::string& key, const Parameter& value) {
    env_->set_parameter(key, value);
  }

  nb::bytes state() {
    std::string bytes;
    write_safetensors(kTaskStateFormat, {}, listed_state(),
                      [&bytes](std::string_view piece) { bytes += piece; });
    return bytes_of(bytes);
  }

  void restore(const nb::bytes& state) {
    const SafetensorsReader file(ByteSource({state.c_str(), state.size()}, "the pickled task"),
                                 kTaskStateFormat);
    for (const detail::StateArray& array : listed_state()) file.read_into(array);
  }

 private:
  std::vector<detail::StateArray> listed_state() {
    StateList state;
    env_->list_state(state);
    return state.arrays();
  }

  std::unique_ptr<Env> env_;
  nb::object arrays_;
  SharedBuffers buffers_;
};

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

std::vector<std::string> task_names() {
  std::vector<std::string> names;
  for (const Task& task : all_tasks()) names.emplace_back(task.name);
  return names;
}

}  // namespace

void bind_envs(nb::module_& module) {
  nb::class_<EnvSpec>(module, "EnvSpec")
      .def(nb::init<>())
      .def_rw("observation_size", &EnvSpec::observation_size)
      .def_rw("privileged_size", &EnvSpec::privileged_size)
      .def_rw("agents", &EnvSpec::agents)
      .def_rw("action_low", &EnvSpec::action_low)
      .def_rw("action_high", &EnvSpec::action_high)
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

  module.def("task_names", task_names);
}

}  // namespace alula::python
