#include "alula/config.h"

#include "bindings.h"
#include "config/assign.h"
#include "config/keys.h"
#include "config/layers.h"
#include "core/suggest.h"
#include "run/checkpoint.h"
#include "run/fine_tune.h"
#include "run/run_folder.h"
#include "tasks/registry.h"

namespace alula::python {
namespace {

/// The keys that are set, with the widths of layers as the integers that they are.
nb::dict keys_of(const Config& config) {
  nb::dict keys;
  for (const Key& key : all_keys()) {
    const std::optional<Value> value = key.get(config);
    if (!value) continue;
    const auto* widths = std::get_if<std::vector<double>>(&*value);
    keys[std::string(key.name).c_str()] =
        widths ? nb::cast(std::vector<int>(widths->begin(), widths->end())) : nb::cast(*value);
  }
  return keys;
}

Config resolved_for_gymnasium(const Config& config) {
  return resolve_for_own_env(with_gymnasium_preset(with_initial_architecture(config)));
}

}  // namespace

void bind_config(nb::module_& module) {
  nb::class_<Config>(module, "Config")
      .def(nb::init<>())
      .def_rw("env", &Config::env)
      .def("keys", keys_of)
      .def("set", [](Config& config, const std::string& name,
                     const Value& value) { set_value(config, name, value); })
      .def("resolved_for_gymnasium", resolved_for_gymnasium);

  nb::class_<CheckpointSummary>(module, "CheckpointSummary")
      .def_ro("config", &CheckpointSummary::config)
      .def_ro("is_built_in_task", &CheckpointSummary::is_built_in_task)
      .def_ro("metadata", &CheckpointSummary::metadata)
      .def_ro("changed_parameters", &CheckpointSummary::changed_parameters);
  module.def("read_checkpoint_summary",
             [](const nb::bytes& path) { return read_checkpoint_summary(string_of(path)); });
  module.def("holds_run", [](const nb::bytes& folder) { return holds_run(string_of(folder)); });

  module.def("overlay", overlay);
  module.def("did_you_mean", [](const std::string& word, const std::vector<std::string>& known) {
    return did_you_mean(word, known);
  });
}

}  // namespace alula::python
