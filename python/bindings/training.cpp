// Training and evaluation: the long calls, which give up the GIL.

#include <algorithm>

#include "alula/tasks.h"
#include "bindings.h"

namespace alula::python {
namespace {

/// `task` is a Batch, or the name of a built-in task that takes `parameters`.
std::unique_ptr<Env> evaluation_env(const Policy& policy, nb::handle task,
                                    const Parameters& parameters, int episodes) {
  constexpr int kMostInstances = 128;
  if (!nb::isinstance<nb::str>(task)) return make_python_env(task);
  const auto name = nb::cast<std::string>(task);
  const detail::PolicyFacts facts = detail::facts_of(policy);
  return facts.is_built_in_task && facts.task == name
             ? detail::make_task_of(policy, episodes, parameters, {})
             : make_task(name, std::min(episodes, kMostInstances), parameters);
}

Evaluation evaluate_on(const Policy& policy, nb::handle task, const Parameters& parameters,
                       int episodes, std::uint64_t seed, const nb::callable& on_beat) {
  const std::unique_ptr<Env> env = evaluation_env(policy, task, parameters, episodes);
  Evaluation result;
  with_heartbeat(on_beat, [&](const auto& should_stop) {
    const nb::gil_scoped_release no_gil;
    result = detail::evaluate_or_stop(policy, *env, episodes, seed, should_stop);
  });
  return result;
}

/// From (batch, evaluation batch, teacher), each of which may be None.
RunParts parts_of(const nb::tuple& given) {
  RunParts parts{.env = make_python_env(given[0]), .teacher = make_python_teacher(given[2])};
  if (const nb::handle batch = given[1]; !batch.is_none()) {
    parts.make_evaluation_env = [batch] { return make_python_env(batch); };
  }
  return parts;
}

/// From its arrays in their order, or from none.
detail::Demonstrations demonstrations_of(const nb::tuple& arrays) {
  if (arrays.size() == 0) return {};
  const auto view = [&]<class T>(T /*type*/, int index) {
    return span_of(nb::cast<Array<const T>>(arrays[index], /*convert=*/false));
  };
  const std::uint8_t flag = 0;
  return {view(0.0F, 0), view(0.0F, 1), view(0.0F, 2), view(0.0F, 3), view(flag, 4), view(flag, 5)};
}

Run start(const Config& config, const nb::tuple& given, const nb::tuple& demonstrations) {
  RunParts parts = parts_of(given);
  return {detail::make_trainer(config, std::move(parts.env), std::move(parts.teacher),
                               demonstrations_of(demonstrations)),
          parts};
}

void keep_in(Run& self, const nb::bytes& folder, bool overwrites) {
  self.keep_in(string_of(folder), overwrites);
}

void change(Run& self, const Config& changes, nb::handle batch) {
  self.change(changes, make_python_env(batch));
}

Run load(const nb::bytes& path, bool is_folder, const Config& changes, const nb::tuple& given) {
  const std::optional<std::int64_t> steps = detail::total_on_opening(changes);
  RunParts parts = parts_of(given);
  if (is_folder) return Run::resume(string_of(path), steps, std::move(parts));
  Trainer trainer = Trainer::load(string_of(path), std::move(parts.env), std::move(parts.teacher));
  if (steps) detail::set_new_total(trainer, *steps);
  return {std::move(trainer), parts};
}

/// An exception passes by the run's own save. Returns what went wrong, if anything did.
std::string save_after_exception(Run& self) {
  try {
    const nb::gil_scoped_release no_gil;
    self.save();
    return {};
  } catch (const std::exception& error) {
    return std::string("The run could not be saved: ") + error.what();
  }
}

/// `on_metrics(step, metrics)` returns whether to go on; `on_beat(step)` may raise to stop.
void learn(Run& self, std::optional<std::int64_t> steps, const nb::callable& on_metrics,
           const nb::callable& on_beat) {
  const auto beat = [&] { on_beat(self.trainer().steps()); };
  const auto report = [&](std::int64_t step, const Metrics& metrics) {
    const nb::gil_scoped_acquire gil;
    return nb::cast<bool>(on_metrics(step, metrics));
  };
  with_heartbeat(beat, [&](const auto& should_stop) {
    try {
      const nb::gil_scoped_release no_gil;
      steps ? self.advance(*steps, {report, should_stop}) : self.train({report, should_stop});
    } catch (const nb::python_error& error) {
      const std::string failure = save_after_exception(self);
      if (!failure.empty()) error.value().attr("add_note")(text_of(failure));
      throw;
    } catch (const ConfigError&) {
      save_after_exception(self);
      throw;
    }
  });
}

void save(Run& self, const nb::bytes& path) {
  const std::string file = string_of(path);
  const nb::gil_scoped_release no_gil;
  self.trainer().save(file);
}

}  // namespace

void bind_training(nb::module_& module) {
  nb::class_<Evaluation>(module, "Evaluation")
      .def_ro("returns", &Evaluation::returns)
      .def_ro("lengths", &Evaluation::lengths)
      .def_ro("mean_return", &Evaluation::mean_return)
      .def_ro("std_return", &Evaluation::std_return)
      .def_ro("mean_length", &Evaluation::mean_length)
      .def_ro("terminated_share", &Evaluation::terminated_share)
      .def_ro("metrics", &Evaluation::metrics);
  module.def("evaluate", evaluate_on);
  module.def("crash_warning", detail::crash_warning, nb::call_guard<nb::gil_scoped_release>());

  using detail::CheckpointSummary;
  nb::class_<CheckpointSummary>(module, "CheckpointSummary")
      .def_ro("config", &CheckpointSummary::config)
      .def_ro("is_built_in_task", &CheckpointSummary::is_built_in_task)
      .def_ro("metadata", &CheckpointSummary::metadata)
      .def_ro("changed_parameters", &CheckpointSummary::changed_parameters);
  module.def("read_checkpoint_summary", [](const nb::bytes& path) {
    return detail::read_checkpoint_summary(string_of(path));
  });
  module.def("holds_run", [](const nb::bytes& folder) { return Run::exists(string_of(folder)); });

  // The package sees to it that one thread uses it at a time.
  nb::class_<Run>(module, "Training")
      .def_static("start", start)
      .def("keep_in", keep_in)
      .def("change", change, nb::arg(), nb::arg().none())
      .def_static("load", load)
      .def("learn", learn, nb::arg().none(), nb::arg(), nb::arg())
      .def("save", save)
      .def("spec", [](Run& self) { return detail::spec_of(self.trainer()); })
      .def("critic_takes_action",
           [](Run& self) { return detail::critic_takes_action(self.trainer()); })
      .def("goal_after",
           [](Run& self, std::int64_t steps) { return detail::goal_after(self.trainer(), steps); })
      .def("set_total_steps",
           [](Run& self, std::int64_t steps) { detail::set_total_steps(self.trainer(), steps); })
      .def("steps", [](Run& self) { return self.trainer().steps(); })
      .def("config", [](Run& self) { return self.trainer().config(); })
      .def("policy", [](Run& self) { return self.trainer().policy(); })
      .def("result_warning",
           [](Run& self) { return detail::remarks_of(self.trainer()).result_warning; })
      .def("setup_warning",
           [](Run& self) { return detail::remarks_of(self.trainer()).setup_warning; })
      .def("value",
           [](Run& self, const Array<const float>& observation, const Array<const float>& action) {
             return self.trainer().value(span_of(observation), span_of(action));
           })
      .def("set_env_parameter",
           [](Run& self, const std::string& key, const Parameter& value) {
             self.trainer().set_env_parameter(key, value);
           })
      .def("restart_episodes", [](Run& self) { self.trainer().restart_episodes(); });
}

}  // namespace alula::python
