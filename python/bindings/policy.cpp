#include <algorithm>
#include <cmath>

#include "alula/export.h"
#include "bindings.h"

namespace alula::python {
namespace {

/// Runs a policy on memory that the caller keeps, so that it has no state of its own.
class Actor {
 public:
  explicit Actor(const Policy& policy) : policy_(policy), one_row_(policy) {}

  /// Without a seed for the noise, it gives the best actions.
  void act(const Array<const float>& observation, const Array<float>& action,
           const std::optional<Array<float>>& memory, std::optional<std::uint64_t> seed) {
    const std::size_t rows = action.size() / static_cast<std::size_t>(policy_.action_size());
    if (rows == 0) return;
    const std::span<float> kept = memory ? span_of(*memory) : std::span<float>();
    // One row takes less time than giving up the GIL, which then also guards one_row_.
    std::optional<nb::gil_scoped_release> no_gil;
    std::optional<PolicyState> many_rows;
    if (rows > 1) no_gil.emplace();
    PolicyState& state = rows > 1 ? many_rows.emplace(policy_, static_cast<int>(rows)) : one_row_;

    if (kept.size() != state.memory().size()) throw ConfigError("state has the wrong size");
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (!std::ranges::all_of(kept, is_finite)) throw ConfigError("'state' must be finite");
    std::ranges::copy(kept, state.memory().begin());
    Random random(seed.value_or(0));
    seed ? policy_.sample(span_of(observation), span_of(action), state, random)
         : policy_.act(span_of(observation), span_of(action), state);
    std::ranges::copy(state.memory(), kept.begin());
  }

 private:
  Policy policy_;
  PolicyState one_row_;
};

nb::list as_paths(const std::vector<std::string>& files) {
  nb::list paths;
  for (const std::string& file : files) paths.append(bytes_of(file));
  return paths;
}

}  // namespace

void bind_policy(nb::module_& module) {
  using detail::PolicyFacts;
  nb::class_<PolicyFacts>(module, "PolicyFacts")
      .def(nb::init<>())
      .def_rw("observation_count", &PolicyFacts::observation_count)
      .def_rw("activation", &PolicyFacts::activation)
      .def_rw("squash", &PolicyFacts::squash)
      .def_rw("observation_clip", &PolicyFacts::observation_clip)
      .def_rw("previous_action", &PolicyFacts::previous_action)
      .def_rw("memory_size", &PolicyFacts::memory_size)
      .def_rw("sees_privileged", &PolicyFacts::sees_privileged)
      .def_rw("task", &PolicyFacts::task)
      .def_rw("is_built_in_task", &PolicyFacts::is_built_in_task)
      .def_rw("env", &PolicyFacts::env)
      .def_rw("algorithm", &PolicyFacts::algorithm)
      .def_rw("seed", &PolicyFacts::seed)
      .def_rw("steps", &PolicyFacts::steps)
      .def_rw("metadata", &PolicyFacts::metadata);

  nb::class_<Policy>(module, "Policy")
      .def_static("from_arrays", detail::make_policy)
      .def_static("load", [](const nb::bytes& path) { return Policy::load(string_of(path)); })
      .def_static("from_bytes",
                  [](const nb::bytes& file) { return detail::unpickle(string_of(file)); })
      .def_prop_ro("data", detail::facts_of)
      .def_prop_ro("observation_size", &Policy::observation_size)
      .def_prop_ro("action_size", &Policy::action_size)
      .def("arrays", detail::arrays_of)
      .def("to_bytes", [](const Policy& policy) { return bytes_of(detail::pickle(policy)); })
      .def("save",
           [](const Policy& policy, const nb::bytes& path) { policy.save(string_of(path)); })
      .def("export_c",
           [](const Policy& policy, const nb::bytes& folder, const std::string& name) {
             return as_paths(export_c(policy, string_of(folder), name).files);
           })
      .def("export_as", [](const Policy& policy, const nb::bytes& path, const std::string& format) {
        return as_paths(export_as(policy, string_of(path), format));
      });

  nb::class_<Actor>(module, "Actor")
      .def(nb::init<const Policy&>())
      .def("act", &Actor::act, nb::arg().noconvert(), nb::arg().noconvert(),
           nb::arg().noconvert().none(), nb::arg().none());
}

}  // namespace alula::python
