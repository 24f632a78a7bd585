#include "run/evaluation.h"

#include <algorithm>

#include "alula/tasks.h"
#include "bindings.h"
#include "heartbeat.h"
#include "policy/policy_data.h"
#include "python_env.h"

namespace alula::python {
namespace {

Evaluation evaluate_on(const Policy& policy, Env& env, int episodes, std::uint64_t seed,
                       const nb::callable& on_beat) {
  Heartbeat heartbeat([&] { on_beat(); });
  std::optional<Evaluation> result;
  {
    const nb::gil_scoped_release no_gil;
    result = evaluate_until(policy, env, episodes, seed, [&] { return heartbeat.should_stop(); });
  }
  heartbeat.rethrow();
  return result.value_or(Evaluation());
}

Evaluation evaluate_batch(const Policy& policy, nb::handle batch, int episodes, std::uint64_t seed,
                          const nb::callable& on_beat) {
  return evaluate_on(policy, *make_python_env(batch), episodes, seed, on_beat);
}

Evaluation evaluate_task(const Policy& policy, const std::string& task,
                         const Parameters& parameters, int episodes, std::uint64_t seed,
                         const nb::callable& on_beat) {
  constexpr int kMostInstances = 128;
  const bool is_its_own = policy.data().is_built_in_task && policy.data().task == task;
  const std::unique_ptr<Env> env =
      is_its_own ? make_evaluation_task(policy, episodes, parameters)
                 : make_task(task, std::min(episodes, kMostInstances), parameters);
  return evaluate_on(policy, *env, episodes, seed, on_beat);
}

}  // namespace

void bind_evaluation(nb::module_& module) {
  nb::class_<Evaluation>(module, "Evaluation")
      .def_ro("returns", &Evaluation::returns)
      .def_ro("lengths", &Evaluation::lengths)
      .def_ro("mean_return", &Evaluation::mean_return)
      .def_ro("std_return", &Evaluation::std_return)
      .def_ro("mean_length", &Evaluation::mean_length)
      .def_ro("terminated_share", &Evaluation::terminated_share)
      .def_ro("metrics", &Evaluation::metrics);
  module.def("evaluate_batch", evaluate_batch);
  module.def("evaluate_task", evaluate_task);
  module.def("crash_warning", crash_warning, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace alula::python
