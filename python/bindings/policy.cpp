#include "alula/policy.h"

#include <algorithm>

#include "alula/errors.h"
#include "alula/export.h"
#include "bindings.h"
#include "ops/cpu/cpu_device.h"
#include "policy/policy_data.h"
#include "policy/policy_file.h"

namespace alula::python {
namespace {

/// Runs a policy on memory that the caller keeps, so that it has no state of its own.
class Actor {
 public:
  explicit Actor(const Policy& policy) : policy_(policy), one_row_(policy) {}

  /// Without a seed for the noise, it gives the best actions.
  void act(const Array<const float>& observation, const Array<float>& action,
           const std::optional<Array<float>>& memory, std::optional<std::uint64_t> seed) {
    const Step step{span_of(observation), span_of(action),
                    memory ? span_of(*memory) : std::span<float>(), !seed};
    const std::size_t rows = action.size() / static_cast<std::size_t>(policy_.action_size());
    if (rows == 0) return;
    Random random(seed.value_or(0));
    // One row takes less time than giving up the GIL, which then also guards one_row_.
    if (rows == 1) return run(step, one_row_, random);
    const nb::gil_scoped_release no_gil;
    PolicyState state(policy_, static_cast<int>(rows));
    run(step, state, random);
  }

 private:
  struct Step {
    std::span<const float> observation;
    std::span<float> action;
    std::span<float> memory;
    bool deterministic;
  };

  void run(const Step& step, PolicyState& state, Random& random) const {
    if (step.memory.size() != state.memory().size()) throw ConfigError("state has the wrong size");
    if (!all_finite(step.memory)) throw ConfigError("'state' must be finite");
    std::ranges::copy(step.memory, state.memory().begin());
    if (step.deterministic) {
      policy_.act(step.observation, step.action, state);
    } else {
      policy_.sample(step.observation, step.action, state, random);
    }
    std::ranges::copy(state.memory(), step.memory.begin());
  }

  Policy policy_;
  PolicyState one_row_;
};

void set_activation(PolicyData& data, const std::string& name) {
  const std::optional<Activation> activation = find_activation(name);
  if (!activation) {
    std::string known;
    for (const std::string_view each : kActivationNames) known.append(" ").append(each);
    throw ConfigError("unknown activation '" + name + "'; the choices are:" + known);
  }
  data.activation = *activation;
}

/// Each one's name, values and columns.
std::vector<nb::tuple> arrays_of(const PolicyData& data) {
  std::vector<nb::tuple> arrays;
  for (const auto& [name, values, cols] : data.arrays()) {
    arrays.push_back(nb::make_tuple(name, std::vector(values.begin(), values.end()), cols));
  }
  return arrays;
}

void bind_data(nb::module_& module) {
  using Squash = Distribution::Squash;
  nb::enum_<Squash>(module, "Squash").value("tanh", Squash::kTanh).value("clip", Squash::kClip);

  nb::class_<PolicyData>(module, "PolicyData")
      .def(nb::init<>())
      .def_ro("observation_mean", &PolicyData::observation_mean)
      .def_rw("observation_clip", &PolicyData::observation_clip)
      .def_rw("previous_action", &PolicyData::previous_action)
      .def_prop_rw(
          "squash", [](const PolicyData& data) { return data.distribution.squash; },
          [](PolicyData& data, Squash squash) { data.distribution.squash = squash; })
      .def("put",
           [](PolicyData& data, const std::string& name, const Array<const float>& values,
              int cols) {
             data.put(name, {{values.data(), values.data() + values.size()}, cols});
           })
      .def("arrays", arrays_of)
      .def_ro("action_low", &PolicyData::action_low)
      .def_ro("action_high", &PolicyData::action_high)
      .def_ro("sees_privileged", &PolicyData::sees_privileged)
      .def_ro("task", &PolicyData::task)
      .def_ro("is_built_in_task", &PolicyData::is_built_in_task)
      .def_ro("env", &PolicyData::env)
      .def_ro("algorithm", &PolicyData::algorithm)
      .def_ro("seed", &PolicyData::seed)
      .def_ro("steps", &PolicyData::steps)
      .def_ro("metadata", &PolicyData::metadata)
      .def_prop_ro("observation_size", &PolicyData::observation_size)
      .def_prop_ro("action_size", &PolicyData::action_size)
      .def_prop_ro("memory_size", &PolicyData::memory_size)
      .def_prop_ro("activation",
                   [](const PolicyData& data) { return std::string(name_of(data.activation)); })
      .def("set_activation", set_activation);
}

std::vector<nb::bytes> write_c(const Policy& policy, const nb::bytes& folder,
                               const std::string& name) {
  std::vector<nb::bytes> files;
  for (const std::string& file : export_c(policy, string_of(folder), name).files) {
    files.push_back(bytes_of(file));
  }
  return files;
}

}  // namespace

void bind_policy(nb::module_& module) {
  bind_data(module);

  nb::class_<Policy>(module, "Policy")
      .def_static("from_data", [](const PolicyData& data) { return Policy(data); })
      .def_static("load", [](const nb::bytes& path) { return Policy::load(string_of(path)); })
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes) { return policy_from_bytes(string_of(bytes), "the policy"); })
      .def_prop_ro("data", &Policy::data)
      .def("to_bytes", [](const Policy& policy) { return bytes_of(policy_to_bytes(policy)); })
      .def("save",
           [](const Policy& policy, const nb::bytes& path) { policy.save(string_of(path)); })
      .def("export_c", write_c)
      .def("export_onnx", [](const Policy& policy, const nb::bytes& path) {
        export_onnx(policy, string_of(path));
      });

  nb::class_<Actor>(module, "Actor")
      .def(nb::init<const Policy&>())
      .def("act", &Actor::act, nb::arg().noconvert(), nb::arg().noconvert(),
           nb::arg().noconvert().none(), nb::arg().none());
}

}  // namespace alula::python
